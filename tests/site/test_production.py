"""What an operator relies on: safe settings, the compose file, backups and S3."""

import json
import logging
import re
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from django.core.management import call_command

from apps.site.logs import JsonFormatter
from tests.deployments import BIN, COMPOSE, ROOT, Composed, Embedded, Visitor, outside_environment
from tests.lab.controlplane import free_ports, wait_for
from tests.programs import find
from tests.services import Service


def manage(folder, *arguments):
    env = outside_environment() | {"VACANCY_DATA_DIR": str(folder)}
    return subprocess.run([BIN / "vacancy-manage", *arguments], env=env, capture_output=True, text=True)


def test_the_default_settings_pass_the_deployment_check_with_a_private_random_key(tmp_path):
    check = manage(tmp_path, "check", "--deploy", "--fail-level", "WARNING")
    assert check.returncode == 0, check.stderr
    key = tmp_path / "secret-key"
    assert len(key.read_text()) >= 50 and stat.S_IMODE(key.stat().st_mode) == 0o600


def test_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")


def test_pages_carry_a_content_security_policy_and_stay_out_of_search_engines(db, client):
    headers = client.get("/accounts/login/").headers
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert "script-src" not in headers["Content-Security-Policy"]
    assert "noindex" in headers["X-Robots-Tag"]


@pytest.mark.parametrize("prefix", ["s", "join", "welcome", "accounts/password/reset/key"])
def test_logs_are_json_without_the_secrets_in_urls(prefix):
    record = logging.makeLogRecord({"msg": "request", "fields": {"path": f"/{prefix}/1.{'k' * 40}/x"}})
    assert json.loads(JsonFormatter().format(record))["path"] == f"/{prefix}/[secret]/x"


def test_the_manual_lists_every_setting():
    source = (ROOT / "apps/site/settings.py").read_text()
    names = set(re.findall(r'env\.\w+\(\s*"([A-Z0-9_]+)"', source))
    manual = (ROOT / "docs/deployment.md").read_text()
    assert len(names) > 15 and [name for name in names if f"`VACANCY_{name}`" not in manual] == []


def test_the_image_runs_the_composed_web_command_as_a_user_other_than_root():
    image = (ROOT / "Dockerfile").read_text()
    assert json.loads(re.search(r"^CMD (.*)", image, re.MULTILINE)[1]) == COMPOSE["web"]["command"].split()
    assert re.search(r"^USER [1-9]", image, re.MULTILINE)


def test_the_lock_file_names_only_pypi():
    hosts = set(re.findall(r'"https?://([^/"]+)', (ROOT / "uv.lock").read_text()))
    assert hosts == {"pypi.org", "files.pythonhosted.org"}


@pytest.fixture
def bucket(tmp_path):
    """The folder behind a local S3 server's bucket, and the settings that reach it."""
    [port], folder = free_ports(1), tmp_path / "s3" / "vacancy"
    folder.mkdir(parents=True)
    command = [
        find("rclone"),
        "serve",
        "s3",
        "--addr",
        f"127.0.0.1:{port}",
        "--auth-key",
        "vacancy,throwaway",
        folder.parent,
    ]
    variables = {
        "VACANCY_S3_BUCKET": folder.name,
        "VACANCY_S3_ENDPOINT": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "vacancy",
        "AWS_SECRET_ACCESS_KEY": "throwaway",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with Service(command, tmp_path / "s3.log", port):
        yield folder, variables


def pages_of(deployment, visitor, paths):
    """Without what differs from one request or server to the next."""
    answers = [visitor.get(deployment.url + path) for path in paths]
    assert [answer.status_code for answer in answers] == [200] * len(paths)
    varying = rb'(csrf|csrfmiddlewaretoken" value)="\w+"|127.0.0.1:\d+|just now|\d+ min ago'
    return [line for answer in answers for line in re.sub(varying, b"", answer.content).splitlines()]


def files_in(folder: Path):
    return sorted(path.relative_to(folder).parts[0] for path in folder.rglob("*") if path.is_file())


def delete_during_pushes(deployment):
    """A cluster is deleted while its pushes are being accepted, stored and published."""
    for name in ("doomed-1", "doomed-2", "doomed-3"):
        push = partial(deployment.push, cluster=name)
        deployment.outcome(push("first").json()["id"])
        [(cluster_id,)] = deployment.query(f"select id from clusters_cluster where name = '{name}'")
        with ThreadPoolExecutor(3) as pool:
            pushes = pool.map(push, map(str, range(6)))
            deployment.outcome(next(pushes).json()["id"])
            deletion = deployment.owner.submit(
                f"{deployment.url}/clusters/{cluster_id}/delete/", confirm=name
            )
        assert deletion.status_code == 200
        assert {answer.status_code for answer in pushes} <= {202, 404}
        # A push that came after the deletion made a new cluster of that name.
        for (left,) in deployment.query(f"select id from clusters_cluster where name = '{name}'"):
            assert left != cluster_id
            deployment.owner.submit(f"{deployment.url}/clusters/{left}/delete/", confirm=name)


@pytest.mark.needs("redis-server", "postgres", "rclone")
def test_a_laptops_backup_serves_the_same_pages_from_postgresql_and_s3(tmp_path, bucket):
    backup, (objects, s3) = tmp_path / "backup.zip", bucket

    class Restored(Composed):
        def prepare_database(self):
            self.manage("restore", backup)

    with Embedded(tmp_path / "laptop") as laptop:
        snapshot = f"/snapshots/{laptop.outcome(laptop.push('first').json()['id'])['id']}/"
        paths = [snapshot + suffix for suffix in ("nodes/", "report.json", "download/")]
        paths.append(laptop.team_url.removeprefix(laptop.url))
        wait_for(lambda: not laptop.query("select id from jobs_job where snapshot_id is null"))
        before = pages_of(laptop, laptop.owner, paths)
        laptop.manage("backup", backup)
        assert "already has users" in manage(laptop.data, "restore", backup).stderr

    with Restored(tmp_path / "company", **s3) as company:
        assert pages_of(company, Visitor(company.sign_in_link()), paths) == before
        assert company.outcome(company.push("second").json()["id"])["state"] == "done"
        assert files_in(objects) == ["snapshots", "snapshots"]
        company.manage("backup", tmp_path / "again.zip")
        delete_during_pushes(company)
        wait_for(lambda: files_in(objects) == ["snapshots", "snapshots"])
        assert "deadlock" not in company.logs()
        company.owner.submit(f"{company.team_url}delete/", confirm="Platform")
        assert files_in(objects) == ["snapshots"]
        assert not files_in(company.data / "files")
    assert manage(tmp_path / "back", "restore", tmp_path / "again.zip").returncode == 0
    assert files_in(tmp_path / "back" / "files") == ["snapshots", "snapshots"]
