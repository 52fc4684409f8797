import gzip
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from apps.clusters.models import Snapshot
from apps.teams.models import ApiToken, Scope
from tests.corpus import INCIDENTS

STAGE = INCIDENTS / "limitrange-rollout/2-stuck"
BODY = (STAGE / "cluster.json.gz").read_bytes()
URL = "/api/v1/snapshots"


@pytest.fixture
def holder(team):
    def with_token(scope=Scope.BOTH, cluster=None):
        secret = ApiToken(team=team, name="ci", scope=scope, cluster=cluster).issue()
        return Client(headers={"Authorization": f"Bearer {secret}"})

    return with_token


def push(client, query="?cluster=staging", body=BODY, key=""):
    return client.post(URL + query, body, "application/gzip", headers={"Idempotency-Key": key})


def test_upload_status_and_report(holder):
    client = holder()
    accepted = push(client, "?cluster=staging&label=Résumé")
    assert accepted.status_code == 202
    status = client.get(f"{URL}/{accepted.json()['id']}").json()
    assert (status["state"], status["cluster"], status["label"]) == ("done", "staging", "Résumé")
    report = client.get(f"{URL}/{status['id']}/report").json()
    assert (report["cluster"]["nodes"], len(report["unplaced"])) == (5, 6)
    assert client.get(URL).json() == [status]


def test_a_form_of_several_files_makes_one_snapshot(holder):
    files = [SimpleUploadedFile(path.name, path.read_bytes()) for path in STAGE.iterdir()]
    holder().post(f"{URL}?cluster=staging", {"files": files})
    assert Snapshot.objects.get().report.cluster.resources["cpu"].used


def test_curls_default_content_type_is_read_as_a_file(holder):
    holder().post(f"{URL}?cluster=staging", gzip.decompress(BODY), "application/x-www-form-urlencoded")
    assert Snapshot.objects.get().nodes == 5


@pytest.mark.parametrize("key", ["", "capture-1"])
def test_a_repeated_push_makes_no_second_snapshot(holder, key, tmp_path):
    first, second = (push(holder(), key=key) for _ in range(2))
    assert (first.status_code, second.status_code) == (202, 200)
    assert first.json()["id"] == second.json()["id"] == str(Snapshot.objects.get().pk)
    assert not list(tmp_path.glob("files/uploads/*"))


def test_the_same_file_counts_once_for_each_cluster(holder):
    assert [push(holder(), f"?cluster={name}").status_code for name in "ab"] == [202, 202]


def test_a_push_that_failed_may_be_made_again(holder):
    client = holder()
    failed = push(client, body=b"{", key="same").json()["id"]
    assert client.get(f"{URL}/{failed}").json()["error"].startswith("snapshot")
    assert client.get(f"{URL}/{failed}/report").status_code == 409
    assert push(client, key="same").status_code == 202


def test_an_agent_reports_to_its_own_cluster_alone(holder, cluster_row):
    agent = holder(Scope.UPLOAD, cluster_row)
    assert push(agent, "?cluster=other").status_code == 403
    accepted = push(agent, "?source=agent").json()
    cluster_row.refresh_from_db()
    assert cluster_row.agent_seen_at and cluster_row.snapshots.get().is_automatic
    assert agent.get(f"{URL}/{accepted['id']}").status_code == 200
    assert agent.get(f"{URL}/{accepted['id']}/report").status_code == agent.get(URL).status_code == 403


def test_a_clusters_token_cannot_read_another_cluster(holder, team, snapshot):
    client = holder(cluster=team.clusters.create(name="other"))
    assert client.get(f"{URL}/{snapshot.pk}/report").status_code == 404
    assert client.get(URL).json() == []


def test_a_reading_token_cannot_upload(holder):
    assert push(holder(Scope.READ)).status_code == 403


@pytest.mark.parametrize(
    ("query", "body", "status", "words"),
    [
        ("", BODY, 400, "Name the cluster"),
        ("?cluster=a", b"", 400, "empty"),
        ("?cluster=a%00", BODY, 422, "cluster"),
        ("?cluster=" + "a" * 101, BODY, 422, "cluster"),
        ("?cluster=a", b" " * 200_001, 413, "limit of 0.2 MB"),
    ],
    ids=["no cluster", "no body", "control character", "long name", "too large"],
)
def test_a_bad_request_is_refused_with_its_reason(holder, team, settings, query, body, status, words):
    settings.MAX_UPLOAD_BYTES = 200_000
    refusal = push(holder(), query, body)
    assert refusal.status_code == status
    assert words in refusal.json()["detail"]
    assert not team.clusters.exists()


def test_a_token_is_shown_once_stored_hashed_and_revocable(team, owner, client_of):
    url, visitor = reverse("teams:tokens", args=[team.pk]), client_of(owner)
    secret = visitor.post(url, {"name": "ci", "scope": "read"}).context["secret"]
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert script.get(URL).status_code == 200
    assert secret not in visitor.get(url).text + json.dumps(list(ApiToken.objects.values()), default=str)
    visitor.post(reverse("teams:token_revoke", args=[ApiToken.objects.get().pk]))
    assert script.get(URL).status_code == 401


def test_a_token_cannot_be_made_for_another_teams_cluster(outsider, cluster_row, client_of):
    url = reverse("teams:tokens", args=[outsider.memberships.get().team_id])
    client_of(outsider).post(url, {"name": "ci", "scope": "read", "cluster": cluster_row.pk})
    assert not ApiToken.objects.exists()


def test_the_reference_renders_under_the_content_security_policy(visit):
    page = visit(None, "/api/v1/docs")
    page.wait_for_selector(".opblock")
    assert page.locator(".opblock").count() == 11
