import hashlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Thread

import pytest
import ryaml

from apps.capture import agent
from apps.capture.api import Api
from apps.capture.live import capture
from apps.capture.manifest import agent_manifest, listing_rules
from apps.capture.push import Server, Undelivered
from apps.capture.spool import Spool, own_spool
from apps.capture.triggers import Triggers
from tests.capture.servers import Scripted, kubeconfig
from tests.lab.controlplane import wait_for
from vacancy.cluster.errors import InvalidInput

NOON = datetime(2026, 3, 9, 12, tzinfo=UTC)
STORED = (202, {"url": "/snapshots/1/"})


def capture_times(pods_at, seconds, every=300, takes=1):
    """When an agent that polls each second starts a capture."""
    triggers, now, starts = Triggers(every), 0, []
    while now < seconds:
        triggers.observe(dict.fromkeys(pods_at(now), 0), now)
        if triggers.reason(now):
            starts.append(now)
            now += takes
            triggers.captured(starts[-1], now)
        now += 1
    return starts


def test_a_quiet_cluster_is_captured_on_schedule():
    assert capture_times(lambda _: [], 700) == [0, 300, 600]


def test_a_pod_is_captured_once_when_stuck_and_once_when_it_recovers():
    assert capture_times(lambda now: ["web"] * (100 <= now < 200), 290) == [0, 120, 200]


def test_a_pod_that_schedules_within_twenty_seconds_is_ignored():
    assert capture_times(lambda now: ["web"] * (100 <= now < 115), 290) == [0]


def test_a_brief_wait_that_a_capture_happened_to_show_is_followed_up():
    assert capture_times(lambda now: ["web"] * (now < 5), 290) == [0, 16]


@pytest.mark.parametrize(("takes", "period"), [(1, 16), (30, 300)])
def test_the_rest_between_captures_grows_with_the_time_they_take(takes, period):
    starts = capture_times(lambda now: [f"pod-{now}"], 1000, takes=takes)
    assert starts[:3] == [0, period, 2 * period]


def test_failures_back_off():
    triggers = Triggers(300)
    triggers.failed(0, 0)
    triggers.failed(15, 15)
    assert (triggers.reason(44), triggers.reason(45)) == ("", "on schedule")


def filled(folder, *contents, **bounds):
    spool = Spool(folder, **bounds)
    for minute, content in enumerate(contents):
        spool.add(NOON + timedelta(minutes=minute), content)
    return spool


@pytest.mark.parametrize("bound", [{"most_files": 2}, {"most_bytes": 2}])
def test_a_full_spool_drops_its_oldest_and_nothing_else(tmp_path, bound):
    (tmp_path / "notes.json.gz").write_text("mine")
    spool = filled(tmp_path, b"1", b"2", b"3", **bound)
    assert [path.read_bytes() for path in spool.files()] == [b"2", b"3"]
    assert (tmp_path / "notes.json.gz").exists()


@pytest.mark.parametrize(
    "outage",
    [None, (503, ""), (401, {"detail": "no"}), (400, ""), (200, "<html>"), (302, "", {"Location": "/in"})],
)
def test_snapshots_outlast_an_outage_and_are_sent_again_under_the_same_key(tmp_path, outage):
    spool, answers = filled(tmp_path, b"1", b"2"), [outage, STORED, STORED]
    with Scripted(lambda _: answers.pop(0)) as site:
        with pytest.raises(Undelivered):
            agent.deliver(spool, Server(site.url, "token"))
        agent.deliver(Spool(tmp_path), Server(site.url, "token"))
    sent = [(request.body, request.headers["Idempotency-Key"]) for request in site.requests]
    assert sent == [(body, hashlib.sha256(body).hexdigest()) for body in (b"1", b"1", b"2")]
    assert spool.files() == []


def test_a_snapshot_that_the_server_rejects_does_not_block_the_rest(tmp_path):
    spool, answers = filled(tmp_path, b"1", b"2"), [(413, {"detail": "too large"}), STORED]
    with Scripted(lambda _: answers.pop(0)) as site:
        agent.deliver(spool, Server(site.url, "token"))
    assert (answers, spool.files()) == ([], [])


@pytest.mark.parametrize("given", ["", "/", "/api/v1/snapshots"])
def test_the_endpoint_follows_from_the_servers_address(given):
    server = Server(f"https://example.com/vacancy{given}?cluster=a", "token", agent=True)
    assert server.url == "https://example.com/vacancy/api/v1/snapshots?cluster=a&source=agent"


@pytest.mark.parametrize(
    ("url", "token"), [("example.com", "t"), ("file:///x", "t"), ("https://example.com", "")]
)
def test_a_bad_destination_is_refused_before_any_capture(url, token):
    with pytest.raises(InvalidInput):
        Server(url, token)


def test_between_captures_the_agent_asks_only_for_unplaced_pods(tmp_path, monkeypatch):
    monkeypatch.setattr(agent, "POLL_SECONDS", 0.01)
    with Scripted(lambda _: (200, {"groups": []})) as cluster, Scripted(lambda _: STORED) as site:
        api = Api(kubeconfig(tmp_path / "config", cluster.url))
        running = agent.Agent(api, Spool(tmp_path / "spool"), every=3600)
        (thread := Thread(target=running.run, args=[Server(site.url, "token")], daemon=True)).start()
        wait_for(lambda: site.requests)
        cluster.requests.clear()
        wait_for(lambda: len(cluster.requests) > 3)
        running.stop()
        thread.join()
    asked = {(request.path, request.query["fieldSelector"]) for request in cluster.requests}
    assert asked - {("/api/v1/events", "reason=FailedCreate")} == {
        ("/api/v1/pods", "spec.nodeName=,status.phase=Pending")
    }


def test_the_shipped_manifest_is_current():
    shipped = Path(__file__).parents[2] / "deploy" / "agent.yaml"
    assert shipped.read_text() == agent_manifest("https://vacancy.example.com")


def test_the_servers_address_stays_one_argument_of_the_manifest():
    address = 'https://example.com/a,b]"\n$x'
    deployment = ryaml.loads_all(agent_manifest(address))[-1]
    assert deployment["spec"]["template"]["spec"]["containers"][0]["command"][-1] == address


def test_the_charts_rules_are_current():
    assert (Path(__file__).parents[2] / "deploy/chart/agent-rules.yaml").read_text() == listing_rules() + "\n"


def test_what_was_spooled_under_an_old_token_is_taken_over_once_its_agent_has_stopped(tmp_path):
    old = own_spool(tmp_path, "cluster server", "old")
    old.add(NOON, b"1")
    assert own_spool(tmp_path, "cluster server", "second agent").files() == []
    del old
    assert own_spool(tmp_path, "another server", "new").files() == []
    assert [path.read_bytes() for path in own_spool(tmp_path, "cluster server", "new").files()] == [b"1"]


def test_a_token_file_is_read_again_for_each_push(tmp_path):
    with Scripted(lambda _: STORED) as site:
        (tmp_path / "token").write_text("old\n")
        server = Server(site.url, tmp_path / "token")
        (tmp_path / "token").write_text("new\n")
        server.push(b"1")
    assert site.requests[0].headers["Authorization"] == "Bearer new"


@pytest.mark.parametrize(
    "command", [["sh", "-c", "echo SSO session expired >&2; exit 1"], ["no-such-plugin"]]
)
def test_a_failed_credential_plugin_is_named_and_nothing_is_asked_without_it(tmp_path, command):
    with Scripted(lambda _: (403, {})) as cluster:
        path = Path(kubeconfig(tmp_path / "config", cluster.url))
        config, version = json.loads(path.read_text()), "client.authentication.k8s.io/v1"
        config["users"][0]["user"] = {
            "exec": {"apiVersion": version, "command": command[0], "args": command[1:]}
        }
        path.write_text(json.dumps(config))
        with pytest.raises(
            InvalidInput, match=r"credential plugin failed.*(SSO session expired|no-such-plugin)"
        ):
            capture(str(path))
    assert cluster.requests == []
