from types import SimpleNamespace
from zipfile import ZipFile

import boto3
import pytest
from django.core.management import call_command
from moto.server import ThreadedMotoServer

from apps import disk
from apps.clusters.models import Snapshot
from apps.site import backups


def test_a_full_disk_fails_readiness_refuses_uploads_and_allows_deletion(
    snapshot, load, editor, client_of, client, settings, monkeypatch
):
    disk.keep_reserve()
    reserve = settings.DATA_DIR / "reserve"
    assert reserve.stat().st_size == disk.RESERVE_BYTES
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert client.get("/readyz").status_code == 503
    with pytest.raises(OSError, match="full"):
        load("limitrange-rollout/1-before")
    client_of(editor).post(f"/snapshots/{snapshot.pk}/delete/")
    assert not (Snapshot.objects.exists() or reserve.exists())


def test_a_snapshot_deleted_during_a_backup_is_left_out_of_it(load, snapshot, monkeypatch, tmp_path):
    doomed, write = load("limitrange-rollout/1-before"), backups._write_file

    def delete_then_write(*arguments):
        Snapshot.objects.exclude(pk=snapshot.pk).delete()
        return write(*arguments)

    monkeypatch.setattr(backups, "_write_file", delete_then_write)
    call_command("backup", tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert str(doomed.pk).encode() in archive.read("tables/clusters.snapshot.jsonl")
    call_command("flush", interactive=False)
    call_command("restore", tmp_path / "backup.zip")
    assert Snapshot.objects.get().load().captured_at == snapshot.captured_at


@pytest.fixture
def versioned_bucket(team, settings):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    place = {"endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "region_name": "us-east-1"}
    bucket = boto3.resource("s3", aws_access_key_id="a", aws_secret_access_key="b", **place).Bucket("vacancy")
    bucket.create()
    bucket.Versioning().enable()
    options = {"bucket_name": "vacancy", "access_key": "a", "secret_key": "b", **place}
    storage = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    settings.STORAGES = {**settings.STORAGES, "default": storage}
    yield bucket
    server.stop()


def test_nothing_outlives_deletion_in_a_versioned_bucket(versioned_bucket, load):
    snapshot = load("limitrange-rollout/2-stuck")
    assert [version.key for version in versioned_bucket.object_versions.all()] == [snapshot.stored_as]
    snapshot.delete()
    assert not list(versioned_bucket.object_versions.all())
