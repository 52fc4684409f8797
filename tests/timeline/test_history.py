from datetime import timedelta

import pytest

from tests import build
from tests.lab import objects as k
from tests.review.telling import (
    HEALTHY,
    RECOVERED,
    STUCK,
    at,
    event,
    node,
    recorded,
    series_of,
    story_of,
    workload,
)
from vacancy.cluster import serial
from vacancy.cluster.voice import PAST
from vacancy.postmortem.briefing import brief
from vacancy.postmortem.summary import summary
from vacancy.postmortem.trigger import trigger
from vacancy.timeline.annotations import RowAnnotation
from vacancy.timeline.changes import RepeatedEvent
from vacancy.timeline.entry import When
from vacancy.timeline.history import IncidentHistory
from vacancy.timeline.people import NoteEntry, RemedyEntry, aftermath_of
from vacancy.timeline.plot import plot, window
from vacancy.timeline.recording import record, scope_of
from vacancy.timeline.thinning import thin


def marks(story):
    return [(row.mark, story.clock.cell(row.when), row.clause(PAST)) for row in story.rows if row.mark]


def test_the_four_marks_with_a_range_where_only_a_range_is_known():
    story = story_of(series_of({"08:50": HEALTHY, "09:10": STUCK, "09:40": RECOVERED}))
    assert marks(story) == [
        ("trigger", "08:50–09:10", "node b went away"),
        ("impact", "09:00", "web fell to 1 of 2 ready, with 1 pod Pending"),
        ("mitigation", "09:30", "node c joined in eu-west-1a"),
        ("recovery", "09:31", "web recovered, with 2 pods ready"),
    ]


def test_placed_pods_have_not_recovered_until_they_are_ready():
    starting = [node("a"), node("c", "09:30"), workload(("a", ""), ("c", "09:30", False))]
    story = story_of(series_of({"09:10": STUCK, "09:35": starting}))
    assert story.history.recovery is None
    assert brief(story).phase == "recovering"


def test_a_snapshot_without_pods_confirms_nothing():
    story = story_of(series_of({"09:10": STUCK, "09:40": [node("a"), node("c", "09:30")]}))
    assert story.history.recovery is None
    assert story.history.points[-1].pending is None
    assert "cannot confirm" in brief(story).impact


def test_a_workload_that_is_deleted_ends_within_a_range():
    story = story_of(series_of({"09:10": STUCK, "09:40": [node("a"), workload(("a", ""), name="other")]}))
    assert story.history.recovery == When(at("09:40"), after=at("09:10"))
    assert story.history.outages[0].ending == "gone"


def test_recovery_does_not_wait_for_a_pod_that_was_broken_beforehand():
    def cluster(*pods):
        return [node("a", cpu="8"), workload(("a", ""), ("a", "", False), *pods)]

    moments = {
        "08:50": [node("b"), *cluster(("b", ""))],
        "09:10": cluster((None, "09:00")),
        "09:40": [node("c", "09:30"), *cluster(("c", "09:31"))],
    }
    assert story_of(series_of(moments)).history.recovery == When(at("09:31"))


def test_going_down_later_is_not_backdated_to_the_first_impact():
    down = [node("d", cpu="1"), workload((None, "09:00"), (None, "09:15"))]
    story = story_of(series_of({"08:50": HEALTHY, "09:10": STUCK, "09:20": down}))
    short, gone = story.history.outages
    assert (short.harm, short.start) == ("short", When(at("09:00")))
    assert (gone.harm, gone.start) == ("down", When(at("09:20"), after=at("09:10")))


def test_events_collapse_are_counted_once_and_outlive_the_cluster_s_memory():
    def stuck(count, last, nodes):
        return [
            *STUCK,
            event("web-1", f"0/{nodes} nodes are available: Insufficient cpu.", "09:00", last, count),
        ]

    story = story_of(
        series_of({"09:10": stuck(3, "09:09", 1), "09:20": stuck(7, "09:19", 2), "11:00": RECOVERED})
    )
    (row,) = (row for row in story.rows if row.kind == "event")
    assert (row.when.at, row.until, row.times) == (at("09:00"), at("09:19"), 7)


def test_a_change_that_did_not_help_is_no_mitigation():
    tiny = node("tiny", "09:15", cpu="1")
    story = story_of(series_of({"09:10": STUCK, "09:18": [tiny, *STUCK], "09:40": [tiny, *RECOVERED]}))
    assert [row.objects for row in story.marked("mitigation")] == [["Node/c"]]


def test_an_unrelated_change_is_not_blamed():
    cordoned = node("elsewhere", cpu="1") | {"spec": {"unschedulable": True}}
    before = [node("a"), node("elsewhere", cpu="1"), workload(("a", ""))]
    story = story_of(series_of({"08:50": before, "09:10": [cordoned, *STUCK]}))
    assert story.trigger.sentence == "web was scaled from 1 to 2 replicas."


def test_a_pod_that_has_waited_for_months_is_not_part_of_a_new_incident():
    forgotten = workload((None, ""), name="forgotten", cpu="64")
    series = series_of({"08:50": [*HEALTHY, forgotten], "09:10": [*STUCK, forgotten]})
    assert scope_of(series.observations).workloads == {"Deployment/shop/web"}


@pytest.mark.parametrize(
    ("applied", "failed", "words"),
    [
        ("09:11", True, "The impact went on for another 20 minutes."),
        ("09:25", False, "cannot tell whether this is why"),
        ("09:35", False, "It came after the recovery."),
    ],
)
def test_no_remedy_is_said_to_have_worked(applied, failed, words):
    story = story_of(series_of({"09:10": STUCK, "09:40": RECOVERED}))
    aftermath = aftermath_of(at(applied), story.history, story.clock)
    assert (aftermath.failed, words in aftermath.words) == (failed, True)


def test_a_remedy_is_credited_only_if_it_came_last_and_the_snapshots_show_no_other_fix():
    tries = [RemedyEntry(id=n, when=When(at(f"09:2{n}")), text=f"Try {n}.") for n in (5, 8)]
    joined = story_of(series_of({"09:10": STUCK, "09:40": RECOVERED}), people=tries)
    assert [row.kind for row in joined.marked("mitigation")] == ["node-joined"]
    unexplained = [node("a"), workload(("a", ""), ("a", "09:31"))]
    story = story_of(series_of({"09:10": STUCK, "09:40": unexplained}), people=tries)
    assert [row.text for row in story.marked("mitigation")] == ["Try 8."]


def test_a_hidden_row_stays_hidden_when_a_snapshot_narrows_or_dates_it():
    moments = {"08:50": HEALTHY, "09:10": STUCK}
    hidden = {story_of(series_of(moments)).trigger.key: RowAnnotation("Ours.", hidden=True)}
    removal = event("b", "", "08:59", "08:59", reason="RemovingNode", kind="Node")
    for more in ({"08:55": HEALTHY}, {"09:10": [*STUCK, removal]}):
        story = story_of(series_of(moments | more), annotations=hidden)
        assert [(row.kind, row.annotation) for row in story.all_rows if row.hidden] == [
            ("node-left", "Ours.")
        ]


def test_the_same_change_at_another_time_has_its_own_annotation():
    def cluster(cordoned):
        return [*STUCK, node("spare", cpu="1") | {"spec": {"unschedulable": cordoned}}]

    series = series_of({f"09:{n}5": cluster(n % 2 == 1) for n in range(4)})
    first, _ = (row for row in story_of(series).rows if row.kind == "cordoned")
    story = story_of(series, annotations={first.key: RowAnnotation("", hidden=True)})
    assert [row.when for row in story.all_rows if row.hidden] == [first.when]


def test_a_spot_interruption_is_told_and_not_asked_about():
    notice = event("b", "Spot interruption warning", "08:58", "08:58", reason="SpotInterrupted", kind="Node")
    told = story_of(series_of({"08:50": HEALTHY, "09:10": [*STUCK, notice]}))
    assert "node b went away in a spot interruption" in summary(told)
    assert "To fill in" not in trigger(told)
    assert "To fill in" in trigger(story_of(series_of({"08:50": HEALTHY, "09:10": STUCK})))


def test_a_pod_autoscaler_s_rescale_is_told_and_not_asked_about():
    target = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    scaler = k.resource("autoscaling/v2", "HorizontalPodAutoscaler", "load", "shop", spec=target)
    said = "New size: 2; reason: cpu resource utilization (percentage of request) above target"
    rescale = event("load", said, "09:00", "09:00", reason="SuccessfulRescale", kind=scaler["kind"])
    before = [node("a"), workload(("a", "")), scaler]
    story = story_of(series_of({"08:50": before, "09:10": [*STUCK, scaler, rescale]}))
    assert (
        f"At 09:00, web was scaled from 1 to 2 replicas by its HorizontalPodAutoscaler load: “{said}”"
        in trigger(story)
    )
    assert "To fill in" not in trigger(story)


def test_a_late_note_does_not_flatten_the_figure():
    late = NoteEntry(id=1, when=When(at("09:00") + timedelta(days=3)), text="Reviewed.")
    story = story_of(series_of({"08:50": HEALTHY, "09:10": STUCK, "09:40": RECOVERED}), people=[late])
    assert window(story.history, story.rows) == (at("08:50"), at("09:40"))


def test_lines_break_where_no_snapshot_was_taken():
    history = series_of({"09:05": STUCK, "09:10": STUCK, "11:00": RECOVERED}).history()
    assert [[value for _, value in run] for run in plot(history.points).pending] == [[1, 1], [0]]


@pytest.mark.parametrize("name", ["idle-but-full", "quota-then-memory"])
def test_storing_the_history_between_snapshots_changes_nothing(name):
    series, previous = recorded(name), None
    history = IncidentHistory(scope=scope_of(series.observations))
    for seen in series.observations:
        record(history, previous, seen)
        history, previous = serial.from_json(serial.to_json(history), IncidentHistory), seen
    assert history == serial.from_json(serial.to_json(series.history()), IncidentHistory)


def test_simulated_pods_are_not_counted():
    """The search for remedies adds its own pods to the cluster's table."""
    stuck = recorded("limitrange-rollout").observations[1]
    assert stuck.digest.workloads["Deployment/shop-prod/orders-api"].unplaced == 6


def test_a_quota_of_another_namespace_stays_off_the_timeline():
    def quotas(limit):
        return [k.quota({"pods": limit}, namespace) for namespace in ("shop", "hr")]

    story = story_of(series_of({"08:50": [*HEALTHY, quotas("50")], "09:10": [*STUCK, quotas("60")]}))
    assert [row.objects for row in story.rows if row.kind == "setting"] == [["ResourceQuota/shop/compute"]]


def test_a_problem_with_many_workloads_keeps_its_root_causes():
    many = [workload((None, "09:00"), name=f"app-{n}") for n in range(100)]
    services = [k.service(f"app-{n}") for n in range(100)]
    story = story_of(series_of({"09:10": [*STUCK, *many, *services]}))
    assert len(story.history.outages) == 101
    assert {"service-without-endpoints", "insufficient-resource"} <= {
        cause.code for cause in story.peak.causes
    }
    assert len(story.peak.causes) < 40


@pytest.mark.parametrize(("early", "late"), [("api", "web"), ("web", "api")])
def test_an_impact_shared_by_two_workloads_is_dated_by_the_earlier(early, late):
    starts = {early: "09:00:05", late: "09:00:20"}
    workloads = [workload((None, since), name=name, cpu="9") for name, since in starts.items()]
    story = story_of(series_of({"09:10": [node("a"), *workloads]}))
    assert [row.when.at for row in story.marked("impact")] == [at("09:00:05")]


def test_a_status_update_from_old_data_says_so():
    briefing = brief(story_of(series_of({"09:10": STUCK})))
    assert "stale" not in briefing.status_update("prod", "09:10 UTC", at("09:20"))
    assert "stale" in briefing.status_update("prod", "09:10 UTC", at("09:30"))


def test_a_closed_incident_advises_nothing():
    update = brief(story_of(series_of({"09:10": STUCK})), closed=True).status_update("prod", "", at("23:00"))
    assert update.startswith("[CLOSED] prod: web ")
    assert "Next:" not in update and "stale" not in update


def test_relapses_are_counted_and_the_latest_is_dated():
    again = [node("a"), workload(("a", ""), (None, "09:50"))]
    story = story_of(series_of({"09:10": STUCK, "09:40": RECOVERED, "09:55": again}))
    assert brief(story).since == "It came back at 09:50 UTC. It has struck 2 times since 09:00."
    assert " 2 times, for at least 36 minutes in all" in summary(story)
    assert "It came back at 09:50." in summary(story)


def test_a_cron_job_whose_next_run_waits_has_not_gone_down():
    def run(*pods):
        made = workload(*pods)[2:]
        job = k.job("web-29973000")
        return [node("a", cpu="1"), *(build.owned(pod, job) for pod in made)]

    story = story_of(series_of({"08:50": run(("a", "")), "09:10": run((None, "09:00"))}))
    assert [(each.workload, each.harm) for each in story.history.outages] == [
        ("CronJob/shop/web", "unstarted")
    ]


def test_thinning_keeps_an_annotated_event():
    days = {f"09:{minute}": STUCK for minute in (10, 20, 30, 40, 50)}
    history = series_of(days).history()
    for point in history.points[1:]:
        point.at += timedelta(days=2)
    history.points[-1].at += timedelta(hours=12)
    rows = [
        RepeatedEvent(when=When(history.points[2].at), lane="nodes", series=key * 16, reason="Rebooted")
        for key in "ab"
    ]
    history.add(rows)
    thin(history, kept=[rows[0].key])
    assert [row.key in history.entries for row in rows] == [True, False]
