"""What a fleet's captures open, and what they do not."""

import os
from datetime import timedelta
from operator import attrgetter
from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.incidents import following
from apps.incidents.models import Incident, Status
from apps.incidents.opening import incident_open
from apps.notifications.tasks import keep_watch
from apps.retention.thinning import thin
from tests.lab import objects as k

DAY = 24 * 60


def events(cluster):
    return list(
        cluster.notices.filter(event__startswith="incident.").order_by("pk").values_list("event", flat=True)
    )


def about(cluster, name):
    return [each for each in cluster.incidents.all() if any(ref.endswith(name) for ref in each.workloads)]


def test_forgotten_pods_do_not_crowd_out_an_outage(push, series, cluster_row, heard):
    messages = heard("incident")
    push(series.crowded())
    [outage] = about(cluster_row, "checkout")
    assert sorted(cluster_row.incidents.values_list("severity", flat=True)) == ["sev2", *["sev4"] * 3]
    assert outage.blocked_from == series.at(25)
    assert "SEV2 incident opened: checkout" in messages()[-1]


def test_a_service_without_endpoints_is_critical_and_no_limit_holds_it_back(push, series, cluster_row):
    names = [f"app-{number}" for number in range(5)]
    down = [
        each for name in names for each in series.workload(name, [None], -20, nodeSelector={"pool": name})
    ]
    services = [k.resource("v1", "Service", name, "shop", spec={"selector": {"app": name}}) for name in names]
    push([(0, [*series.calm(0), *down, *services])])
    assert list(cluster_row.incidents.values_list("severity", flat=True)) == ["sev1"] * 5


def test_an_outage_that_joins_an_old_problem_raises_it_and_is_told(push, series, cluster_row):
    def capture(minute, *more):
        return minute, [
            *series.calm(minute),
            *series.workload("old", [None], nodeSelector={"pool": "x"}),
            *more,
        ]

    checkout = series.workload("checkout", [None] * 5, 5, nodeSelector={"pool": "x"})
    push([capture(0), capture(10, *checkout), capture(20, *checkout), capture(25, *checkout)])
    assert min(each.severity for each in about(cluster_row, "checkout")) == "sev2"
    assert [each.subject[:16] for each in cluster_row.notices.order_by("pk")] == [
        "production: SEV4",
        "production: SEV2",
    ]


@pytest.mark.parametrize("every", [60, DAY])
def test_a_cron_jobs_runs_are_one_incident(push, series, cluster_row, every):
    push(series.cron(4, every))
    incident = cluster_row.incidents.get()
    assert (incident.workloads, incident.status) == (["CronJob/shop/report"], Status.RECOVERED)
    assert (len(incident.record.history.relapses), incident.severity) == (3, "sev3")


def test_a_mute_holds_for_a_cron_jobs_later_runs(push, series, cluster_row, editor, client_of):
    first, *rest = series.cron(4)
    [snapshot] = push([first])
    muting = {"problem": snapshot.report.problems[0].key, "days": 30}
    client_of(editor).post(reverse("incidents:mute", args=[snapshot.pk]), muting)
    push(rest)
    assert not cluster_row.incidents.get().record.history.relapses
    assert events(cluster_row) == ["incident.opened", "incident.recovered"]


def test_a_mute_of_one_run_passes_to_its_owner(push, series, cluster_row):
    cluster_row.mutes.create(workloads=["Job/shop/report-29000000"])
    push(series.cron(2))
    assert not cluster_row.incidents.exists()


def test_flapping_is_one_incident_with_four_messages(push, series, cluster_row, clock):
    push(series.flap(6))
    assert len(cluster_row.incidents.get().record.history.relapses) == 5
    for minute in (200, 220, 230):
        clock(series.at(minute))
        keep_watch()
    assert events(cluster_row) == [
        f"incident.{each}" for each in ("opened", "recovered", "relapsed", "recovered")
    ]


@pytest.mark.parametrize(("opened_after", "returns_at", "incidents"), [(1, 40, 1), (2, 40, 1), (1, 200, 2)])
def test_an_incident_opened_by_hand_takes_its_own_relapse(
    push, series, cluster_row, opened_after, returns_at, incidents
):
    def capture(minute, host, since):
        return minute, [
            *series.calm(minute),
            *series.workload("flappy", [host], since, cpu="1" if host else "20"),
        ]

    early = [capture(0, None, -2), capture(5, "a", 3)]
    young, *_ = push(early[:opened_after])
    incident = incident_open(young, young.report.problems[0], "Someone")
    push(early[opened_after:])
    push([capture(returns_at, None, returns_at - 12), capture(returns_at + 5, "a", returns_at + 2)])
    push([capture(1, None, -2)])  # a late one, which replays only the first outage
    assert cluster_row.incidents.count() == incidents
    incident = Incident.objects.get(pk=incident.pk)
    assert (incident.status, len(incident.record.history.relapses)) == (Status.RECOVERED, 2 - incidents)


def test_a_problem_that_waits_by_design_opens_nothing(push, series, cluster_row, team, manager):
    spare = series.workload("overprovisioning", [*"abc", None], -12, cpu="10", priority=-10)
    snapshots = push([(minute, [*series.calm(minute), *spare]) for minute in (0, 30)])
    assert [problem.expected for problem in snapshots[-1].report.problems] == [True]
    assert not cluster_row.incidents.exists() and not events(cluster_row)
    assert "Waiting by design" in manager.get(team.get_absolute_url()).text


def test_short_waits_open_nothing(push, series, cluster_row):
    push(series.blips())
    assert not cluster_row.incidents.exists()


def test_replacing_well_packed_nodes_is_told_once(push, series, heard):
    messages = heard("full-node")
    push(series.churn(12))
    assert len(messages()) == 1


def test_a_fast_clock_hides_no_outage(push, series, team, manager):
    snapshots = push(series.skewed())
    assert [each.captured_at for each in snapshots] == [series.at(minute) for minute in (0, 10, 20, 30)]
    assert "checkout" in manager.get(team.get_absolute_url()).text


def test_closing_silences_a_problem_until_it_comes_back(push, series, cluster_row, editor, client_of):
    first, *rest = series.flap(3)
    push([first])
    closed = cluster_row.incidents.get()
    fields = {"title": closed.title, "severity": closed.severity, "time_zone": "UTC", "closed": "on"}
    client_of(editor).post(reverse("incidents:edit", args=[closed.pk]), fields)
    assert events(cluster_row) == ["incident.opened", "incident.closed"]
    push(rest)
    assert [each.blocked_from for each in cluster_row.incidents.all()] == [series.at(30), series.at(0)]


def test_pods_that_are_placed_and_never_ready_do_not_keep_it_open(push, series, cluster_row):
    unready = series.workload("checkout", ["a"], 5)
    unready[-1]["status"]["conditions"][0]["status"] = "False"
    push([(0, [*series.calm(0), *series.workload("checkout", [None], -20, cpu="20")])])
    push([(minute, [*series.calm(minute), *unready]) for minute in (10, 60, 80)])
    assert cluster_row.incidents.get().status == Status.CLOSED
    assert events(cluster_row) == ["incident.opened", "incident.closed"]


def test_a_recovery_that_arrives_while_a_relapse_is_being_read_is_not_lost(
    push, series, cluster_row, monkeypatch
):
    *earlier, relapse, recovery = series.flap(2)
    push(earlier)
    arriving, draw = [recovery], following._boards
    monkeypatch.setattr(
        following, "_boards", lambda story: (push(arriving and [arriving.pop()]), draw(story))[1]
    )
    push([relapse])
    assert cluster_row.incidents.get().recovered_at == series.at(32)


def history_of(cluster):
    fields = attrgetter(
        "title", "severity", "status", "workloads", "started_at", "recovered_at", "last_snapshot_at"
    )
    return [
        (fields(each), each.record.history.outages, {point.at for point in each.record.history.points})
        for each in cluster.incidents.order_by("started_at", "title")
    ]


def random_series(series, dice):
    """Two workloads that wait and recover, with gaps on either side of the time that makes a relapse."""
    minute, since = 0, {}
    for _ in range(9):
        minute += dice.choice((5, 12, 40, 70))
        objects = series.calm(minute)
        for name in ("cart", "search"):
            was_stuck, at = since.get(name, (False, -100))
            if dice.random() < 0.45:
                was_stuck, at = since[name] = not was_stuck, minute - dice.choice((1, 4))
            spec = {"nodeSelector": {"pool": name}} if was_stuck else {}
            objects += series.workload(name, [None if was_stuck else "a"], at, **spec)
        yield minute, objects


@pytest.mark.parametrize("seed", range(int(os.environ.get("VACANCY_TEST_SHUFFLES", 4))))
def test_a_series_shuffled_and_repeated_gives_the_same_incidents(load, series, team, seed):
    dice = Random(seed)
    captures = [objects for _, objects in random_series(series, dice)]
    stray = [*series.calm(dice.randrange(300) + 0.5), *series.workload("cart", [None], 0, cpu="20")]
    ordered, shuffled = (team.clusters.create(name=name) for name in ("ordered", "shuffled"))
    for objects in captures:
        load(objects, cluster=ordered)
    captures += [stray, *dice.sample(captures, 2)]
    dice.shuffle(captures)
    snapshots = [load(objects, cluster=shuffled) for objects in captures]
    snapshots[captures.index(stray)].delete()
    assert history_of(shuffled) == history_of(ordered)


def test_a_late_snapshot_that_joins_two_incidents_keeps_the_one_with_notes(load, series, cluster_row):
    captures = [objects for _, objects in series.flap(5)]
    for objects in (*captures[:2], *captures[8:]):
        load(objects)
    later, _ = cluster_row.incidents.all()
    later.notes.create(text="Ours")
    for objects in captures[2:8]:
        load(objects)
    assert cluster_row.incidents.get() == later
    assert len(Incident.objects.get().record.history.relapses) == 4


def test_a_chronic_problem_keeps_its_changes_at_a_constant_cost(push, series, cluster_row):
    def cost(minute):
        with CaptureQueriesContext(connection) as queries:
            push(series.chronic([minute]))
        return len(queries)

    minutes = range(0, 5 * DAY, 4 * 60)
    push(series.chronic(minutes[:9]))
    early = cost(minutes[9])
    push(series.chronic(minutes[10:14]))
    worse = [
        *series.calm(minutes[14]),
        *series.workload("forgotten", [None] * 2, nodeSelector={"pool": "forgotten"}),
    ]
    push([(minutes[14], worse), *series.chronic(minutes[15:-3])])
    assert cost(minutes[-3]) <= early
    thin(series.at(5 * DAY) + timedelta(days=14))
    kept = [series.at(minutes[step]) for step in (0, 3, 9, 13, 14, 15, 21, 27)]
    assert list(cluster_row.snapshots.reverse().values_list("captured_at", flat=True)) == kept
    push(series.chronic([5 * DAY]))
    history = cluster_row.incidents.get().record.history
    first_day = map(series.at, minutes[:7])
    assert [point.at for point in history.points] == sorted({*first_day, *kept, series.at(5 * DAY)})
