import gzip
import os
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from apps.clusters.models import Snapshot
from apps.clusters.sweep import sweep_files
from apps.jobs.models import Result
from tests.corpus import INCIDENTS
from vacancy.review.report import ENGINE

CLUSTER = gzip.decompress((INCIDENTS / "limitrange-rollout/2-stuck/cluster.json.gz").read_bytes())
BAD_QUANTITY = b'{"kind": "Node", "apiVersion": "v1", "metadata": {"name": "a"}, "status": {"allocatable": {"cpu": "4 cores"}}}'  # noqa: E501


@pytest.fixture
def upload(team, editor, client_of):
    def send(*named, **fields):
        files = [SimpleUploadedFile(name, content) for name, content in named]
        url = reverse("clusters:upload", args=[team.pk])
        return client_of(editor).post(url, {"cluster": "staging", "files": files, **fields}, follow=True)

    return send


def files_in(folder):
    return [path for path in folder.glob("files/**/*") if path.is_file()]


def test_an_upload_ends_on_its_report_and_only_the_redacted_copy_stays(upload, team, tmp_path):
    page = upload(("cluster.json", CLUSTER), label="after the release")
    snapshot = Snapshot.objects.get(cluster__name="staging", label="after the release")
    assert page.request["PATH_INFO"] == reverse("snapshots:detail", args=[snapshot.pk])
    assert (snapshot.nodes, snapshot.unplaced) == (5, 6)
    assert snapshot.captured_at == snapshot.report.captured_at
    assert files_in(tmp_path) == [tmp_path / "files" / snapshot.stored_as]
    assert team.audit_entries.filter(action="snapshot.uploaded", actor="editor@example.com").exists()


def test_pasted_text_is_a_file_like_any_other(upload):
    upload(text=CLUSTER.decode())
    assert Snapshot.objects.get().nodes == 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (CLUSTER[:5000], "trunc|ends|cut"),
        (b'{"a": 1}', "Kubernetes"),
        (BAD_QUANTITY, "4 cores"),
    ],
    ids=["empty", "truncated", "not Kubernetes", "bad quantity"],
)
def test_bad_input_gets_a_page_that_names_the_file_and_the_cause(upload, content, cause, tmp_path):
    page = unescape(upload(("nœuds (1).json", content)).text)
    error = Snapshot.objects.get().analysis.error
    assert error in page
    assert error.startswith("nœuds (1).json") and any(word in error for word in cause.split("|"))
    assert not files_in(tmp_path)


@pytest.mark.parametrize("name", ["../../../x.json", "é" * 250, "a\\b:c*<d>.json", ". ."])
def test_no_file_name_matters(upload, name):
    upload((name, CLUSTER), (name, CLUSTER))
    assert Snapshot.objects.get().nodes == 5


def test_an_empty_form_creates_nothing(upload, team):
    assert "Choose at least one file" in upload().text
    assert not team.clusters.exists()


def test_uploads_past_a_limit_are_refused(upload, settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    assert "at most 2 files" in upload(*[("a.json", b"{}")] * 3).text
    settings.MAX_UPLOAD_BYTES = 1000
    assert upload(("cluster.json", CLUSTER)).status_code == 413
    assert not Snapshot.objects.exists()


def test_a_download_can_be_uploaded_again_for_the_same_report(snapshot, upload, viewer, client_of):
    download = client_of(viewer).get(reverse("clusters:download", args=[snapshot.pk])).getvalue()
    upload(("again", download))
    assert Snapshot.objects.get(cluster__name="staging").full_report() == snapshot.full_report()


def test_a_corrected_time_reaches_the_report_and_the_stored_file(snapshot, editor, client_of, tmp_path):
    url = reverse("clusters:snapshot_edit", args=[snapshot.pk])
    assert "in the past" in client_of(editor).post(url, {"captured_at": "2999-01-01T00:00"}).text
    client_of(editor).post(url, {"captured_at": "2025-03-04T05:06"})
    fresh = Snapshot.objects.get()
    moment = datetime(2025, 3, 4, 5, 6, tzinfo=UTC)
    assert fresh.captured_at == fresh.report.captured_at == fresh.load().captured_at == moment
    assert len(files_in(tmp_path)) == 1


def test_a_new_label_alone_runs_no_analysis(snapshot, editor, client_of):
    fields = {"label": "renamed", "captured_at": f"{snapshot.captured_at:%Y-%m-%dT%H:%M:%S}"}
    client_of(editor).post(reverse("clusters:snapshot_edit", args=[snapshot.pk]), fields)
    fresh = Snapshot.objects.get()
    assert (fresh.label, fresh.analysed_at, fresh.time_corrected) == ("renamed", snapshot.analysed_at, False)


def test_deleting_a_cluster_removes_its_files_and_is_audited(snapshot, team, owner, client_of, tmp_path):
    client_of(owner).post(reverse("clusters:delete", args=[snapshot.cluster_id]), {"confirm": "production"})
    assert not files_in(tmp_path) and not Result.objects.exists()
    assert "cluster.deleted" in client_of(owner).get(reverse("teams:audit", args=[team.pk])).text


def test_an_older_engines_report_is_readable_and_can_be_recomputed(snapshot, editor, client_of):
    Snapshot.objects.update(engine="0.0.1")
    assert "Vacancy 0.0.1 wrote this report" in client_of(editor).get(snapshot.get_absolute_url()).text
    client_of(editor).post(reverse("clusters:reanalyse", args=[snapshot.pk]))
    assert Snapshot.objects.get().engine == ENGINE


def test_a_result_that_no_longer_decodes_is_recomputed_when_asked_for(snapshot, viewer, client_of):
    Snapshot.objects.update(analysed_at=timezone.now() - timedelta(days=1))
    Result.objects.filter(name="report").update(data=Result.of(None, "report", {"cluster": "old"}).data)
    first, second = (client_of(viewer).get(snapshot.get_absolute_url()) for _ in range(2))
    assert (first.status_code, first["Refresh"], second.status_code) == (503, "2", 200)


def test_files_that_a_killed_process_left_are_removed_once_they_are_old(team, settings):
    old, new = (default_storage.save(f"uploads/{name}/0/cluster.json", ContentFile(b"{}")) for name in "ab")
    scratch = settings.SCRATCH_DIR / "left.upload"
    scratch.touch()
    for path in (default_storage.path(old), scratch):
        os.utime(path, (0, 0))
    sweep_files()
    assert (default_storage.exists(old), scratch.exists(), default_storage.exists(new)) == (
        False,
        False,
        True,
    )


def test_the_list_of_clusters_leads_to_an_upload_that_failed(upload, team, editor, client_of):
    upload(("nodes.json", BAD_QUANTITY))
    assert "Not analysed" in client_of(editor).get(team.get_absolute_url()).text
