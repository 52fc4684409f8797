from contextlib import suppress
from itertools import permutations

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.demo.showcase import SHOWCASE, finish_incident
from apps.incidents import following
from apps.incidents.models import Incident, Policy, Status
from apps.jobs.models import Job, Result
from apps.jobs.runner import run_job
from apps.jobs.tasks import sweep_jobs
from tests.review.telling import HEALTHY, RECORDED, RECOVERED, STUCK, at, node, workload


def times(incident):
    return [f"{point.at:%H:%M}" for point in Incident.objects.get(pk=incident.pk).record.history.points]


def edit(client, incident, **fields):
    incident.refresh_from_db()
    data = {"title": incident.title, "severity": "sev3", "time_zone": "UTC"} | fields
    assert client.post(reverse("incidents:edit", args=[incident.pk]), data).status_code == 302
    incident.refresh_from_db()


def test_a_problem_opens_an_incident_once_it_outlasts_the_threshold(capture, cluster_row):
    for clock, manifests in (("08:00", HEALTHY), ("08:50", HEALTHY), ("09:05", STUCK)):
        capture(clock, manifests)
    assert not cluster_row.incidents.exists()
    capture("09:10", STUCK)
    capture("09:15", STUCK)
    incident = cluster_row.incidents.get()
    assert (incident.status, incident.started_at) == (Status.ONGOING, at("09:00"))
    assert incident.title == "web short of replicas after node b went away"
    assert times(incident) == ["08:50", "09:05", "09:10", "09:15"]


def test_pods_that_are_replaced_while_they_wait_still_outlast_it(capture, cluster_row):
    for clock in ("09:00", "09:06", "09:12"):
        capture(clock, [node("a"), workload(("a", ""), (None, clock))])
    assert cluster_row.incidents.get().started_at == at("09:00")


def test_a_team_can_open_incidents_only_by_hand(capture, team, editor, client_of, cluster_row):
    Policy.objects.create(team=team, open_after_minutes=None)
    snapshot = capture("10:00", STUCK)
    assert not cluster_row.incidents.exists()
    for _ in range(2):
        client_of(editor).post(
            reverse("incidents:open", args=[snapshot.pk]), {"problem": snapshot.report.problems[0].key}
        )
    assert cluster_row.incidents.get().opened_by == editor.email


def test_a_muted_problem_opens_nothing_until_it_is_unmuted(capture, editor, client_of, cluster_row):
    snapshot, client = capture("09:01", STUCK), client_of(editor)
    client.post(
        reverse("incidents:mute", args=[snapshot.pk]), {"problem": snapshot.report.problems[0].key, "days": 7}
    )
    capture("10:00", STUCK)
    assert not cluster_row.incidents.exists()
    client.post(reverse("incidents:unmute", args=[cluster_row.mutes.get().pk]))
    capture("10:05", STUCK)
    assert cluster_row.incidents.count() == 1


def test_many_problems_do_not_bury_the_team(load, cluster_row):
    assert load("one-of-each/1-stuck").problems == 7
    assert cluster_row.incidents.count() == 3


def test_it_ends_with_recovery_and_a_much_later_return_is_a_new_incident(incident, capture, cluster_row):
    capture("09:40", RECOVERED)
    spare = capture("10:00", RECOVERED)
    incident.refresh_from_db()
    assert (incident.status, incident.recovered_at) == (Status.RECOVERED, at("09:31"))
    assert list(incident.aftermath()) == [spare]
    capture("11:30", [node("a"), workload(("a", ""), (None, "11:00"))])
    assert [times(each) for each in cluster_row.incidents.all()] == [
        ["10:00", "11:30"],
        ["08:50", "09:10", "09:40"],
    ]


def test_it_can_be_extended_cut_back_and_closed(incident, capture, editor, client_of):
    capture("09:40", RECOVERED)
    capture("10:00", RECOVERED)
    edit(client_of(editor), incident, covers="all", title="Ours")
    capture("10:30", RECOVERED)
    assert times(incident)[-3:] == ["09:40", "10:00", "10:30"]
    edit(client_of(editor), incident, covers=at("10:00").isoformat(), closed="on")
    capture("11:00", RECOVERED)
    assert (times(incident)[-1], incident.status, incident.title) == ("10:00", Status.CLOSED, "Ours")


def test_one_that_is_closed_unsolved_does_not_open_again(incident, capture, editor, client_of, cluster_row):
    edit(client_of(editor), incident, closed="on")
    capture("09:30", STUCK)
    assert cluster_row.incidents.count() == 1
    assert times(incident) == ["08:50", "09:10"]


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_the_order_of_arrival_does_not_matter(capture, cluster_row, order):
    moments = [("09:12", STUCK), ("09:20", STUCK), ("09:40", RECOVERED)]
    for index in order:
        capture(*moments[index])
    capture("08:50", HEALTHY)
    incident = cluster_row.incidents.get()
    assert (times(incident), incident.recovered_at) == (["08:50", "09:12", "09:20", "09:40"], at("09:31"))


def test_deleting_a_mistaken_snapshot_takes_it_off_the_record(incident, capture):
    capture("09:40", RECOVERED).delete()
    incident.refresh_from_db()
    assert (incident.status, times(incident)) == (Status.ONGOING, ["08:50", "09:10"])


def test_deleting_its_only_failing_snapshot_deletes_it(incident, cluster_row):
    cluster_row.snapshots.first().delete()
    assert not cluster_row.incidents.exists()


def test_each_new_snapshot_costs_two_digests_however_many_came_before(incident, capture, monkeypatch):
    for minute in range(11, 16):
        capture(f"09:{minute}", STUCK)
    read, original = [], following.observation_of
    monkeypatch.setattr(
        following, "observation_of", lambda row: read.append(row.captured_at) or original(row)
    )
    capture("09:20", STUCK)
    assert read == [at("09:15"), at("09:20")]


def test_a_lost_message_is_sent_again(incident, capture, monkeypatch):
    recovered = capture("09:40", RECOVERED)
    with monkeypatch.context() as patch:
        patch.setattr(run_job, "apply_async", lambda *_, **__: None)
        recovered.delete()
    assert Incident.objects.get().status == Status.RECOVERED
    Job.objects.update(due_at=timezone.now())
    sweep_jobs()
    assert Incident.objects.get().status == Status.ONGOING


def test_a_rebuild_that_keeps_crashing_stops_and_shows_its_error(incident, monkeypatch, viewer, client_of):
    runs = []
    monkeypatch.setattr(following, "_resumed", lambda *_: runs.append(1) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        following.catch_up_soon(Incident.objects.all())
    for _ in range(6):
        Job.objects.update(due_at=timezone.now())
        with suppress(ZeroDivisionError):
            sweep_jobs()
    assert len(runs) == 3
    assert "ZeroDivisionError" in client_of(viewer).get(incident.get_absolute_url()).text


def test_a_snapshot_from_before_digests_is_analysed_again(capture, cluster_row):
    capture("08:50", HEALTHY)
    Result.objects.filter(name=following.DIGEST).delete()
    cluster_row.snapshots.update(analysed_at=at("08:50"))
    capture("09:10", STUCK)
    assert times(cluster_row.incidents.get()) == ["08:50", "09:10"]


def test_one_press_extends_it_over_the_whole_recorded_story(load, cluster_row, editor, client_of):
    for stage in RECORDED["idle-but-full"]:
        load(stage)
    incident, client = cluster_row.incidents.get(), client_of(editor)
    page = client.get(incident.get_absolute_url()).text
    assert incident.root_codes == ["volume-zone", "over-requested", "autoscaler-controller-missing"]
    assert "3 snapshots taken within a day of recovery" in page
    assert "Still open: Karpenter&#x27;s controller is not installed" in page
    client.post(reverse("incidents:extend", args=[incident.pk]))
    assert "named the wrong namespace" in client.get(reverse("postmortems:detail", args=[incident.pk])).text


def test_the_demo_opens_on_a_finished_incident(load, team, owner, client_of):
    showcase = team.clusters.create(name=SHOWCASE)
    for stage in RECORDED[SHOWCASE]:
        load(stage, cluster=showcase)
    assert "RECOVERED" in client_of(owner).get(finish_incident(team, owner)).text
    assert (
        "Karpenter started running"
        in showcase.incidents.get().publications.get().document.sections[0].markdown
    )
