"""The running product, with real workers: on its embedded default, and on Redis with PostgreSQL."""

import json
import os
import random
import resource
import signal
import sys
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
import redis
import requests

from tests.corpus import CANARY, INCIDENTS, STAGES
from tests.deployments import ROOT, Composed, Embedded
from tests.lab.controlplane import wait_for
from tests.lab.series import Series
from tests.receiver import Receiver

SOAK_UPLOADS = int(os.environ.get("VACANCY_TEST_SOAK", 16))
SOAK_BATCH = 8
ON_SERVERS = pytest.param(Composed, marks=pytest.mark.needs("redis-server", "postgres"), id="servers")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


@pytest.fixture(scope="module", params=[pytest.param(Embedded, id="embedded"), ON_SERVERS])
def running(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("running")
    faults = {"PYTHONPATH": f"{ROOT}/tests/site/faults:{ROOT}", "FAULTS": str(folder)}
    with request.param(
        folder,
        VACANCY_LEASE_SECONDS="4",
        VACANCY_METRICS_TOKEN="scrape",
        VACANCY_WEBHOOK_HOSTS="127.0.0.1",
        **faults,
    ) as deployment:
        yield deployment


def accepted(running, **options):
    answer = running.push(str(uuid4()), **options)
    assert answer.status_code == 202, answer.text
    return answer.json()["id"]


def reports(running):
    """Snapshot id -> how many reports it has."""
    rows = running.query(
        "select j.snapshot_id from jobs_job j join jobs_result r on r.job_id = j.id "
        "where j.function like '%analysis_run' and r.name = 'report'"
    )
    return Counter(str(UUID(str(snapshot_id))) for (snapshot_id,) in rows)


def assert_one_report(running, *snapshot_ids):
    assert [running.outcome(each)["error"] for each in snapshot_ids] == [""] * len(snapshot_ids)
    counts = reports(running)
    assert [counts[each] for each in snapshot_ids] == [1] * len(snapshot_ids)
    wait_for(lambda: not list(running.data.glob("files/uploads/*")))


class Held:
    """An upload whose analysis stops halfway until it is released."""

    def __init__(self, running):
        self._switch = running.folder / f"held-{uuid4()}"
        self._switch.touch()
        self.label = self._switch.name
        self.id = accepted(running, label=self.label)
        wait_for(self._switch.with_suffix(".reached").exists)

    def release(self):
        self._switch.unlink()


def test_a_person_uploads_waits_and_sees_the_pod_overshoot_every_node(running, new_page):
    page = new_page()
    page.goto(running.sign_in_link())
    page.goto(f"{running.team_url}upload/")
    page.set_input_files("[name=files]", sorted((INCIDENTS / "limitrange-rollout/2-stuck").iterdir()))
    page.fill("[name=cluster]", "shop")
    page.click("#send")
    page.wait_for_selector(".well")
    assert "needs 3 CPU and overshoots all 5 nodes" in page.inner_text(".tetris figcaption")
    assert page.locator(".well").count() == page.locator(".well", has_text="Short by").count() == 5


def test_twenty_uploads_at_once_each_get_one_report(running):
    stages = [str(stage.relative_to(INCIDENTS)) for stage in (STAGES * 2)[:20]]
    with ThreadPoolExecutor(20) as pool:
        ids = list(
            pool.map(lambda stage: accepted(running, stage=stage, cluster=stage.split("/")[0]), stages)
        )
    assert_one_report(running, *ids)


def test_one_push_sent_many_times_at_once_makes_one_snapshot(running):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(running.push, ["same"] * 6))
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [202]
    [snapshot_id] = {answer.json()["id"] for answer in answers}
    assert_one_report(running, snapshot_id)


def test_a_body_of_unknown_length_is_streamed(running):
    body = (INCIDENTS / "fragmentation/1-stuck/cluster.json.gz").read_bytes()
    answer = running.api("POST", "snapshots?cluster=piped", data=iter([body[:999], body[999:]]))
    assert_one_report(running, answer.json()["id"])


def test_the_canary_is_in_no_row_file_log_or_page(running):
    ids = [
        accepted(running, stage=stage)
        for stage in ("idle-but-full/5-access-denied", "helm-image-drift/1-upgraded")
    ]
    assert_one_report(running, *ids)
    suffixes = ("", "nodes/", "report.json", "download/")
    pages = [
        running.owner.get(f"{running.url}/snapshots/{each}/{suffix}") for each in ids for suffix in suffixes
    ]
    assert {page.status_code for page in pages} == {200}
    values = [
        value
        for table in running.tables()
        for row in running.query(f"select * from {table}")
        for value in row
    ]
    everything = [
        *(page.content for page in pages),
        *(value if isinstance(value, bytes) else str(value).encode() for value in values),
        *(path.read_bytes() for path in running.data.glob("files/**/*.gz")),
        running.logs().encode(),
    ]
    assert any(b"karpenter" in inflated(each) for each in everything)
    assert not [each[:80] for each in everything if CANARY.encode() in inflated(each)]
    assert not list(running.data.glob("scratch/*"))


def inflated(data):
    with suppress(zlib.error):
        return zlib.decompress(data, wbits=47)  # zlib or gzip
    return data


def test_a_worker_killed_mid_analysis_loses_nothing(running):
    held = Held(running)
    running.worker.kill()
    held.release()
    running.worker.start()
    assert_one_report(running, held.id)


def test_a_slow_analysis_keeps_its_lease_and_its_clusters_pushes_hold_no_other_up(running):
    held = Held(running)
    behind = [accepted(running, label=held.label) for _ in range(3)]
    other = running.outcome(accepted(running, cluster="another"))
    time.sleep(5)
    attempts = running.query(
        "select attempts from jobs_job where state = 'running' and function like '%analysis_run'"
    )
    held.release()
    assert (other["state"], attempts) == ("done", [(1,)])
    assert_one_report(running, held.id, *behind)


def test_a_snapshot_that_always_kills_its_worker_fails_visibly_and_can_be_retried(running):
    (running.folder / "poison").touch()
    snapshot_id = accepted(running, label="poison")
    assert "stopped 3 times" in running.outcome(snapshot_id)["error"]
    page = f"{running.url}/snapshots/{snapshot_id}/"
    assert "stopped 3 times" in running.owner.get(page).text
    (running.folder / "poison").unlink()
    running.owner.submit(f"{page}reanalyse/")
    assert_one_report(running, snapshot_id)


@linux_only
def test_a_snapshot_past_the_memory_cap_fails_with_the_reason(running):
    assert "8,192 MB of memory" in running.outcome(accepted(running, label="greedy"))["error"]


@linux_only
def test_a_full_disk_refuses_uploads_and_delays_accepted_ones(running):
    def limit_files_to(size):
        for pid in running.web.family() | running.worker.family():
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    held = Held(running)
    limit_files_to(0)
    try:
        held.release()
        refusal = running.push("while full")
        readiness = requests.get(f"{running.url}/readyz")
        time.sleep(1)
    finally:
        limit_files_to(resource.RLIM_INFINITY)
    assert (refusal.status_code, "disk is full" in refusal.text) == (507, True)
    assert (readiness.status_code, readiness.json()["disk"]) == (503, False)
    assert_one_report(running, held.id, running.push("while full").json()["id"])


def test_probes_and_metrics_answer(running):
    wait_for(lambda: all(requests.get(f"{running.url}/readyz").json().values()))
    assert requests.get(f"{running.url}/healthz", headers={"Host": "10.1.2.3"}).status_code == 200
    assert requests.get(f"{running.url}/metrics").status_code == 404
    metrics = requests.get(f"{running.url}/metrics", headers={"Authorization": "Bearer scrape"}).text
    assert "vacancy_workers_up 1.0" in metrics


@pytest.mark.parametrize("running", [ON_SERVERS], indirect=True)
def test_flushing_redis_loses_no_upload(running):
    running.worker.kill()
    snapshot_id = accepted(running)
    redis.from_url(running.redis.url).flushall()
    running.worker.start()
    assert_one_report(running, snapshot_id)


@pytest.mark.parametrize("running", [ON_SERVERS], indirect=True)
def test_while_redis_is_down_uploads_are_accepted_and_a_busy_worker_lives(running):
    held = Held(running)
    running.redis.kill()
    try:
        snapshot_id = accepted(running)
        readiness = requests.get(f"{running.url}/readyz")
    finally:
        running.redis.start()
        held.release()
    assert (readiness.status_code, readiness.json()["broker"]) == (200, False)
    assert_one_report(running, held.id, snapshot_id)
    assert running.worker.process.poll() is None


@pytest.mark.parametrize("running", [ON_SERVERS], indirect=True)
def test_the_database_restarts_mid_analysis(running):
    held = Held(running)
    running.postgres.kill()
    try:
        held.release()
        statuses = [requests.get(f"{running.url}/readyz").status_code, running.push("while down").status_code]
    finally:
        running.postgres.start()
    assert statuses == [503, 503]
    assert_one_report(running, held.id, running.push("while down").json()["id"])


def kill_one_process(running, dice):
    pool = [pid for pid, command in running.worker.family().items() if "celery" in command]
    with suppress(ProcessLookupError):
        os.kill(victim := dice.choice(pool), signal.SIGKILL)
    if victim == running.worker.process.pid:  # as the container's restart policy would
        running.worker.restart()


def strike(running, dice):
    """One random fault. Returns its name."""
    faults = {
        "process killed": lambda: kill_one_process(running, dice),
        "worker restarted": running.worker.restart,
    }
    if isinstance(running, Composed):
        faults |= {
            "web restarted": running.web.restart,
            "redis restarted": running.redis.restart,
            "redis flushed": redis.from_url(running.redis.url).flushall,
            "database restarted": running.postgres.restart,
        }
    name = dice.choice(sorted(faults))
    faults[name]()
    return name


def test_a_soak_under_random_faults_loses_and_duplicates_nothing(running):
    """Each client repeats its push until it is answered, as the agent does."""

    def push_until_answered(number):
        def attempt():
            answer = running.push(
                f"soak-{number}", "fragmentation/1-stuck", cluster="soak", label=f"soak {number}"
            )
            return answer.ok and answer.json()["id"]

        time.sleep(number % SOAK_BATCH / 10)
        return wait_for(attempt)

    dice, struck, ids = random.Random(SOAK_UPLOADS), Counter(), []
    with ThreadPoolExecutor(SOAK_BATCH) as pool:
        for first in range(0, SOAK_UPLOADS, SOAK_BATCH):
            pushes = pool.map(push_until_answered, range(SOAK_UPLOADS)[first : first + SOAK_BATCH])
            # Strike while these are being pushed and analysed.
            running.outcome(earliest := next(pushes))
            struck[strike(running, dice)] += 1
            ids += [earliest, *pushes]
    outcomes, counts = {each: running.outcome(each) for each in ids}, reports(running)
    rows = running.query("select label from clusters_snapshot where label like 'soak %'")
    retried = running.query("select count(*) from jobs_job where attempts > 1")
    print(Counter(outcome["state"] for outcome in outcomes.values()), struck, f"retried: {retried[0][0]}")
    assert sorted(int(label.split()[1]) for (label,) in rows) == list(range(SOAK_UPLOADS))
    assert all(
        (counts[each], bool(end["error"])) in ((1, False), (0, True)) for each, end in outcomes.items()
    )
    assert sum(counts[each] for each in ids) > SOAK_UPLOADS * 0.8


def test_each_series_pushed_at_once_gives_its_incidents_and_messages(running):
    """No push waits for a report, and `flap` comes in no order."""
    now = datetime.now(UTC)
    series = {
        "crowded": list(Series(now - timedelta(minutes=30)).crowded()),
        "cron": list(Series(now - timedelta(minutes=150)).cron(3)),
        "flap": random.Random(1).sample(list(Series(now - timedelta(minutes=95)).flap(4)), 8),
        "churn": list(Series(now - timedelta(minutes=70)).churn(8)),
        "skewed": list(Series(now - timedelta(minutes=30)).skewed()),
        "chronic": list(Series(now - timedelta(minutes=15)).chronic(range(0, 20, 5))),
    }
    with Receiver() as receiver:
        fields = {"address": receiver.url, "format": "json", "topics": ["incident", "full-node"]}
        running.owner.submit(f"{running.team_url}capacity/notifications/", **fields)
        for name, captures in series.items():
            for _, items in captures:
                running.api(
                    "POST", f"snapshots?cluster={name}&source=agent", json={"kind": "List", "items": items}
                )
        wait_for(lambda: not running.query("select id from jobs_job where state not in ('done', 'failed')"))
        [(channel,)] = running.query("select id from notifications_channel")
        running.owner.submit(f"{running.url}/channels/{UUID(str(channel))}/remove")
    messages = [json.loads(each.body) for each in receiver.received]
    opened = Counter(each["data"]["cluster"] for each in messages if each["type"] == "incident.opened")
    rows = running.query(
        "select c.name, i.severity, i.status, i.id from incidents_incident i "
        f"join clusters_cluster c on c.id = i.cluster_id where c.name in {tuple(series)}"
    )
    assert Counter(row[:3] for row in rows) == {
        ("crowded", "sev2", "ongoing"): 1,
        ("crowded", "sev4", "ongoing"): 3,
        ("cron", "sev3", "recovered"): 1,
        ("flap", "sev2", "recovered"): 1,
        ("skewed", "sev2", "ongoing"): 1,
        ("chronic", "sev4", "ongoing"): 1,
    }
    assert (opened["crowded"], opened["skewed"], opened["cron"], opened["chronic"]) == (4, 1, 1, 1)
    assert [each["type"] for each in messages if each["data"]["cluster"] == "churn"] == ["full-node.started"]
    [flap] = [UUID(str(row[3])) for row in rows if row[0] == "flap"]
    assert "struck 4 times" in running.owner.get(f"{running.url}/incidents/{flap}/").text
