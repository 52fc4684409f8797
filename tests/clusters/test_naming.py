"""A cluster's names, and uploads that belong to another."""

import gzip

import pytest
from django.core.files.base import ContentFile
from django.test import Client
from django.urls import reverse

from apps.clusters.models import Snapshot
from apps.teams.models import ApiToken, Scope
from tests import build
from tests.corpus import INCIDENTS
from tests.fixtures import files_of
from tests.history.made_up import one_node
from vacancy.cluster.workloads import Deployment
from vacancy.intake import stored


@pytest.fixture
def script(team):
    secret = ApiToken(team=team, name="ci", scope=Scope.BOTH).issue()
    return Client(headers={"Authorization": f"Bearer {secret}"})


def push(script, name, files=None):
    answer = script.post(f"/api/v1/snapshots?cluster={name}", {"files": files or files_of(one_node())})
    return Snapshot.objects.get(pk=answer.json()["id"])


def test_scripts_reach_a_cluster_by_any_case_and_by_its_former_name(script, team, editor, client_of):
    cluster = push(script, "Dbl").cluster
    assert push(script, "dbl").cluster == cluster
    assert "already has" in client_of(editor).post(team.get_absolute_url(), {"name": "DBL"}).text
    client_of(editor).post(reverse("clusters:edit", args=[cluster.pk]), {"name": "dublin"})
    assert push(script, "Dbl", files_of(one_node(cpu="8"))).cluster == cluster
    assert len(script.get("/api/v1/snapshots?cluster=dbl").json()) == 2
    assert [each.name for each in team.clusters.all()] == ["dublin"]


def test_a_failed_first_upload_leaves_no_cluster_in_the_list(script, team, editor, client_of):
    failed = push(script, "mistake", [ContentFile(b"not a snapshot", name="notes.txt")])
    assert failed.analysis.is_failed
    assert "mistake" not in client_of(editor).get(team.get_absolute_url()).text
    push(script, "mistake")
    assert "mistake" in client_of(editor).get(team.get_absolute_url()).text


def test_the_audit_log_names_a_snapshot_in_one_way(script, team, editor, client_of):
    snapshot = push(script, "production")
    script.get(f"/api/v1/snapshots/{snapshot.pk}/report")
    client_of(editor).post(reverse("retention:delete_snapshot", args=[snapshot.pk]))
    subjects = [entry.subject for entry in team.audit_entries.all()]
    assert subjects == [f"production, snapshot {snapshot.pk}"] * 3


@pytest.mark.parametrize("path", ["snapshots/12", "snapshots/00000000-0000-0000-0000-000000000000", "other"])
def test_an_unknown_id_is_refused_in_json(script, path):
    answer = script.get(f"/api/v1/{path}")
    assert answer.status_code == 404 and answer.json()["detail"]


def test_usage_uploaded_afterwards_joins_its_snapshot_until_it_is_deleted(
    load, cluster_row, editor, client_of
):
    folder, client = INCIDENTS / "copied-default/1-stuck", client_of(editor)
    host = load(folder / "cluster.json.gz")
    plan = reverse("rightsizing:plan", args=[host.pk])
    assert host.report.cluster.resources["cpu"].used is None
    assert client.get(plan).context["plan"].nodes.after == 38
    uploads = [load(folder / f"{name}.json.gz") for name in ("metrics", "usage-cpu", "usage-memory")]
    assert client.get(plan).context["plan"].nodes.after < 20
    assert Snapshot.objects.get(pk=host.pk).report.cluster.resources["cpu"].used
    assert list(cluster_row.snapshots.ready()) == [host]
    assert (
        client.get(reverse("clusters:progress", args=[uploads[0].pk]), follow=True).context["snapshot"]
        == host
    )
    uploads[0].delete()
    assert Snapshot.objects.get(pk=host.pk).report.cluster.resources["cpu"].used is None


def test_a_stored_snapshot_with_an_impossible_value_still_opens():
    text = gzip.decompress(stored.dump(build.cluster(one_node()).snapshot))
    assert b'"replicas":1' in text
    content = stored.load(gzip.compress(text.replace(b'"replicas":1', b'"replicas":3000000000')))
    assert not content.knows(Deployment) and any(gap.code == "impossible-object" for gap in content.gaps)
    assert len(list(content.objects())) > 2
