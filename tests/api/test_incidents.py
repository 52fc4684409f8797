"""Incidents and alerts, as scripts and a real Alertmanager meet them."""

import json
from datetime import timedelta

import pytest
import requests
from django.test import Client
from django.urls import reverse

from apps.clusters.models import Connection
from apps.incidents.alerts import alert_rows
from apps.incidents.models import Alert
from apps.incidents.sharing import link_issue
from apps.teams.members import left_behind
from apps.teams.models import ApiToken, Scope
from tests.lab.controlplane import free_ports, wait_for
from tests.programs import find
from tests.services import Service


@pytest.fixture
def incident(load, cluster_row):
    for stage in ("1-before", "2-stuck"):
        load(f"limitrange-rollout/{stage}")
    return cluster_row.incidents.get()


@pytest.fixture
def holder(team):
    def with_token(scope, cluster=None):
        secret = ApiToken(team=team, name="bot", scope=scope, cluster=cluster).issue()
        return Client(headers={"Authorization": f"Bearer {secret}"})

    return with_token


def test_clusters_come_with_their_present_problems(incident, team, load, holder):
    load("healthy-auto-mode/1-all-well", cluster=team.clusters.create(name="calm"))
    new = team.clusters.create(name="new")
    found = {each["name"]: each["problems"] for each in holder(Scope.READ).get("/api/v1/clusters").json()}
    [problem] = found.pop("production")
    assert found == {"calm": [], "new": None}
    assert problem["fix"]["proven"] and "rollout undo" in problem["fix"]["commands"][0]
    assert [each["name"] for each in holder(Scope.READ, new).get("/api/v1/clusters").json()] == ["new"]
    assert holder(Scope.READ, new).get(f"/api/v1/incidents/{incident.pk}").status_code == 404


def test_a_script_reads_notes_shares_and_exports_an_incident(incident, holder, client):
    bot = holder(Scope.RESPOND)
    [listed] = bot.get("/api/v1/incidents", {"status": "ongoing", "cluster": "Production"}).json()
    path = f"/api/v1/incidents/{listed['id']}"
    assert bot.post(f"{path}/notes", {"text": "Paged the shop team"}, "application/json").status_code == 201
    assert bot.post(f"{path}/notes", {"text": ""}, "application/json").status_code == 422
    detail = bot.get(path).json()
    assert "LimitRange" in detail["why"][0] and detail["fixes"][0]["proven"]
    assert "Paged the shop team" in [row["text"] for row in detail["timeline"]]
    shared = client.get(bot.post(f"{path}/links").json()["url"]).text
    assert "orders-api" in shared and "Paged" not in shared
    assert "Paged the shop team" in bot.get(f"{path}/postmortem").text
    assert bot.get(f"{path}/postmortem", {"format": "pdf"}).content.startswith(b"%PDF")


def test_a_link_that_a_token_made_is_listed_once_the_tokens_maker_has_left(incident, team, editor):
    token = ApiToken(team=team, name="bot", scope=Scope.RESPOND)
    token.issue(editor)
    link_issue(incident, timedelta(days=1), token)
    team.memberships.filter(user=editor).delete()
    assert set(left_behind(team)) == {token, incident.links.get()}


def test_earlier_tokens_gain_no_right_to_write_and_sharing_can_be_off(incident, team, holder):
    path = f"/api/v1/incidents/{incident.pk}"
    assert {
        holder(Scope.BOTH).post(f"{path}/{part}", {}, "application/json").status_code
        for part in ("notes", "links")
    } == {403}
    team.sharing_enabled = False
    team.save()
    assert "switched off" in holder(Scope.RESPOND).post(f"{path}/links").json()["detail"]


def alert(name, at, **labels):
    return {
        "labels": {"alertname": name, **labels},
        "startsAt": at.isoformat(),
        "annotations": {"a": "private"},
    }


@pytest.mark.needs("prometheus-alertmanager")
def test_a_real_alertmanagers_alert_is_in_the_timeline_and_the_draft(
    incident, team, site, owner, client_of, tmp_path
):
    secret, [port] = ApiToken(team=team, name="alerts", scope=Scope.UPLOAD).issue(), free_ports(1)
    hook = {
        "url": f"{site.url}/api/v1/alerts?cluster=production",
        "http_config": {"authorization": {"credentials": secret}},
    }
    config = {
        "route": {"receiver": "v", "group_wait": "0s"},
        "receivers": [{"name": "v", "webhook_configs": [hook]}],
    }
    (tmp_path / "config.yml").write_text(json.dumps(config))
    options = [
        f"--config.file={tmp_path}/config.yml",
        f"--storage.path={tmp_path}",
        "--cluster.listen-address=",
    ]
    command = [find("prometheus-alertmanager"), *options, f"--web.listen-address=127.0.0.1:{port}"]
    at = incident.started_at + timedelta(minutes=12)
    sent = [
        alert("KubePodNotReady", at, namespace="shop-prod", pod="orders-api-5d9f8-x2k4q"),
        alert("KubePodNotReady", at, namespace="shop-prod", pod="orders-api-5d9f8-b7c2d"),
        alert("AnotherTeams", at, namespace="billing"),
        alert("AnotherWorkloads", at, namespace="shop-prod", deployment="orders"),
        alert("Watchdog", at - timedelta(days=3)),
    ]
    with Service(command, tmp_path / "log", port):
        wait_for(lambda: requests.post(f"http://127.0.0.1:{port}/api/v2/alerts", json=sent).ok)
        wait_for(lambda: Alert.objects.count() == len(sent))
    member = client_of(owner)
    timeline = member.get(reverse("incidents:timeline", args=[incident.pk])).text
    assert "An alert fired: “KubePodNotReady”. It fired 2 times in all." in timeline
    assert "Another" not in timeline and "Watchdog" not in timeline
    draft = member.get(reverse("postmortems:export", args=[incident.pk, "md"])).text
    assert "12 min" in draft.partition("Detection")[2] and "The first alert fired at" in draft
    assert "Did an alert fire?" not in draft


def test_an_alert_joins_no_workload_with_a_shorter_name_and_no_incident_that_has_ended(incident):
    start, later = incident.started_at, incident.started_at + timedelta(days=2)
    for subject, at in (
        ("orders-api-5d9f8-x2k4q", start),
        ("orders-api-cache-0", start),
        ("orders-api", later),
    ):
        incident.cluster.alerts.create(name=subject, namespace="shop-prod", subject=subject, started_at=at)
    incident.recovered_at, incident.last_snapshot_at = None, start + timedelta(hours=1)
    assert [row.text for row in alert_rows(incident)] == ["orders-api-5d9f8-x2k4q"]


def test_a_new_alert_asks_for_one_capture_where_the_server_can_take_one(
    cluster_row, holder, monkeypatch, load
):
    content = load("fragmentation/1-stuck", cluster=cluster_row.team.clusters.create(name="other")).load()
    monkeypatch.setattr("apps.clusters.captures.capture", lambda *_: content)

    def send(name):
        body = {"alerts": [alert(name, content.captured_at)]}
        answer = holder(Scope.UPLOAD, cluster_row).post("/api/v1/alerts", body, "application/json")
        return answer.json()["capturing"]

    assert not send("Unconnected")
    Connection.objects.create(cluster=cluster_row)
    assert [send(name) for name in ("Unconnected", "New", "Storm")] == [False, True, False]
    assert cluster_row.snapshots.get().problems == 1
