import pytest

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
from vacancy.postmortem.briefing import brief
from vacancy.timeline.attempts import outcome_of
from vacancy.timeline.chronicle import Chronicle
from vacancy.timeline.entry import When
from vacancy.timeline.plot import plot
from vacancy.timeline.recording import record, scope_of


def marks(story):
    return [(row.mark, story.clock.cell(row.when), row.text) for row in story.rows if row.mark]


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
    assert story.chronicle.recovery is None
    assert brief(story).phase == "recovering"


def test_a_snapshot_without_pods_confirms_nothing():
    story = story_of(series_of({"09:10": STUCK, "09:40": [node("a"), node("c", "09:30")]}))
    assert story.chronicle.recovery is None
    assert story.chronicle.points[-1].pending is None
    assert "cannot confirm" in brief(story).impact


def test_a_workload_that_is_deleted_ends_within_a_range():
    story = story_of(series_of({"09:10": STUCK, "09:40": [node("a"), workload(("a", ""), name="other")]}))
    assert story.chronicle.recovery == When(at("09:40"), after=at("09:10"))
    assert story.chronicle.outages[0].ending == "gone"


def test_recovery_does_not_wait_for_a_pod_that_was_broken_beforehand():
    def cluster(*pods):
        return [node("a", cpu="8"), workload(("a", ""), ("a", "", False), *pods)]

    moments = {
        "08:50": [node("b"), *cluster(("b", ""))],
        "09:10": cluster((None, "09:00")),
        "09:40": [node("c", "09:30"), *cluster(("c", "09:31"))],
    }
    assert story_of(series_of(moments)).chronicle.recovery == When(at("09:31"))


def test_going_down_later_is_not_backdated_to_the_first_impact():
    down = [node("d", cpu="1"), workload((None, "09:00"), (None, "09:15"))]
    story = story_of(series_of({"08:50": HEALTHY, "09:10": STUCK, "09:20": down}))
    short, gone = story.chronicle.outages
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
    assert story.trigger.text == "web was scaled from 1 to 2 replicas"


def test_a_pod_that_has_waited_for_months_is_not_part_of_a_new_incident():
    forgotten = workload((None, ""), name="forgotten", cpu="64")
    series = series_of({"08:50": [*HEALTHY, forgotten], "09:10": [*STUCK, forgotten]})
    assert scope_of(series.observations).workloads == {"Deployment/shop/web"}


@pytest.mark.parametrize(
    ("applied", "worked", "words"),
    [("09:11", False, "still shows 1 pod Pending"), ("09:29", True, "09:40"), ("09:50", None, "")],
)
def test_the_next_snapshot_checks_a_remedy(applied, worked, words):
    story = story_of(series_of({"09:10": STUCK, "09:20": STUCK, "09:40": RECOVERED}))
    outcome = outcome_of(at(applied), story.chronicle, story.clock)
    assert outcome.worked is worked
    assert words in outcome.words


def test_lines_break_where_no_snapshot_was_taken():
    chronicle = series_of({"09:05": STUCK, "09:10": STUCK, "11:00": RECOVERED}).chronicle()
    assert [[value for _, value in run] for run in plot(chronicle.points).pending] == [[1, 1], [0]]


@pytest.mark.parametrize("name", ["idle-but-full", "quota-then-memory"])
def test_storing_the_chronicle_between_snapshots_changes_nothing(name):
    series, previous = recorded(name), None
    chronicle = Chronicle(scope=scope_of(series.observations))
    for seen in series.observations:
        record(chronicle, previous, seen)
        chronicle, previous = serial.from_json(serial.to_json(chronicle), Chronicle), seen
    assert chronicle == series.chronicle()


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
    assert len(story.chronicle.outages) == 101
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
