import re
from datetime import timedelta

import pytest
import ryaml
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from apps.clusters.captures import start_due_captures
from apps.clusters.models import Connection, Snapshot, Source
from apps.jobs.runner import run_job
from apps.teams.models import Team
from tests.lab import objects
from tests.lab.controlplane import ControlPlane


@pytest.fixture
def connect(cluster_row, tmp_path):
    def through(kubeconfig=tmp_path / "empty"):
        kubeconfig.touch()
        call_command("connect_cluster", "Platform", "production", "--kubeconfig", str(kubeconfig))

    return through


@pytest.mark.needs("kubernetes")
def test_capture_now_reads_a_real_cluster(connect, cluster_row, editor, client_of):
    with ControlPlane() as plane:
        plane.create(objects.node("worker-1"))
        connect(plane.kubeconfig)
        page = client_of(editor).post(reverse("clusters:capture", args=[cluster_row.pk]), follow=True)
    snapshot = Snapshot.objects.get()
    assert (snapshot.source, snapshot.nodes, snapshot.pods) == (Source.CAPTURE, 1, 0)
    assert page.request["PATH_INFO"] == reverse("snapshots:detail", args=[snapshot.pk])


def test_only_the_operator_can_connect_a_cluster(cluster_row, owner, client_of):
    fields = {"every_minutes": 5, "kubeconfig": "/etc/anything"}
    for name in ("clusters:capture", "clusters:schedule"):
        page = client_of(owner).post(reverse(name, args=[cluster_row.pk]), fields, follow=True)
        assert "has not connected this cluster" in page.text
    assert not Connection.objects.exists() and not Snapshot.objects.exists()


def test_a_team_is_never_guessed_from_a_shared_name(connect):
    Team.objects.create(name="Platform")
    with pytest.raises(CommandError, match="2 teams match"):
        connect()


def test_a_schedule_captures_once_an_interval_and_one_at_a_time(connect, monkeypatch):
    monkeypatch.setattr(run_job, "apply_async", lambda *_, **__: None)
    connect()
    start_due_captures()
    assert Connection.objects.get().due_at > timezone.now() + timedelta(minutes=14)
    Connection.objects.update(due_at=timezone.now())
    start_due_captures()
    assert Snapshot.objects.automatic().count() == 1


def test_an_editor_turns_the_schedule_off(connect, cluster_row, editor, client_of):
    connect()
    client_of(editor).post(reverse("clusters:schedule", args=[cluster_row.pk]), {"every_minutes": 0})
    start_due_captures()
    assert not Snapshot.objects.exists()


def test_a_cluster_out_of_reach_shows_only_its_latest_failure(connect, cluster_row, viewer, client_of):
    for _ in range(3):
        connect()
        start_due_captures()
    assert Snapshot.objects.get().analysis.is_failed
    assert "Failed" in client_of(viewer).get(cluster_row.get_absolute_url()).text


def test_the_cluster_list_shows_a_failing_capture_beside_the_last_report(connect, snapshot, team, manager):
    assert "Capture failing" not in manager.get(team.get_absolute_url()).text
    connect()
    start_due_captures()
    page = manager.get(team.get_absolute_url()).text
    assert "Capture failing" in page and "Open the report" in page


def test_the_agents_page_gives_a_manifest_and_a_token_that_reports(cluster_row, owner, client_of, settings):
    visitor = client_of(owner)
    manifest = visitor.get(reverse("clusters:manifest", args=[cluster_row.pk])).text
    assert "Deployment" in [document["kind"] for document in ryaml.loads_all(manifest)]
    assert settings.BASE_URL in manifest
    assert "has not reported" in visitor.get(cluster_row.get_absolute_url()).text

    secret = re.search(
        r"vacancy_[\w-]{43}", visitor.post(reverse("clusters:agent", args=[cluster_row.pk])).text
    )
    agent = Client(headers={"Authorization": f"Bearer {secret[0]}"})
    agent.post("/api/v1/snapshots?source=agent", objects.node("worker-1"), "application/json")
    assert "Last reported just now" in visitor.get(cluster_row.get_absolute_url()).text
