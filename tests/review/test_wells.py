import msgspec
import pytest

from apps.export.figures.well import Scale, draw_well
from tests import build
from tests.causes.test_gangs import CLUSTER, GPU, gang
from tests.corpus import INCIDENTS, VERDICTS
from tests.lab import objects as k
from vacancy.cluster import serial
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import judge_waiting
from vacancy.intake.read import read
from vacancy.review.wells.heat import heat_map
from vacancy.review.wells.packing import pack
from vacancy.review.wells.parts import NODES_PER_SHELF, shelf_name
from vacancy.review.wells.survey import Fit, Survey
from vacancy.review.wells.view import Board, View, board


def packed(cluster):
    return pack(cluster, judge_waiting(cluster))


def staged(stage):
    return packed(Cluster.of(read([INCIDENTS / stage])))


def board_for(*manifests, **view):
    return board(packed(build.cluster(*manifests)), View(**{"shape": 0} | view))


def on(node, name, **spec):
    return build.running(k.pod(name, **spec), node)


@pytest.mark.parametrize("name", ["v1.29-seed11", "v1.32-seed42", "v1.34-seed63"])
def test_stored_parts_give_back_every_blocker_on_every_node_word_for_word(name):
    cluster = Cluster.of(read([VERDICTS / f"{name}.json.gz"]))
    shapes = judge_waiting(cluster)
    parts = pack(cluster, shapes)
    for index, shape in enumerate(shapes):
        survey = Survey(parts, index)
        for row in range(len(cluster.nodes)):
            expected = [(each.label, each.explain(row)) for each in shape.verdict.on(row)]
            assert [(each.label, each.detail) for each in survey.reasons(row)] == expected
            assert (survey.fit[row] == Fit.FITS) == shape.verdict.feasible[row]


@pytest.mark.parametrize("resource", ["cpu", "memory", "pods"])
def test_blocks_and_free_room_fill_each_well_exactly(resource):
    wells = board(staged("copied-default/1-stuck"), View(resource=resource, size=99)).wells
    assert len(wells) > NODES_PER_SHELF
    assert all(sum(block.request for block in well.blocks) + well.free == well.allocatable for well in wells)


def test_the_three_cpu_pod_overshoots_all_five_nodes():
    shown = board(staged("limitrange-rollout/2-stuck"), View(shape=0))
    assert shown.headline == "orders-api needs 3 CPU and overshoots all 5 nodes, by at least 1.1."
    assert sorted(well.short for well in shown.wells) == [1100, 1200, 1600, 1750, 1780]
    assert msgspec.json.decode(serial.to_json(shown), type=Board) == shown


def test_the_zone_of_a_volume_is_drawn_although_it_has_no_node():
    *_, vacant = board(staged("idle-but-full/2-outage"), View(shape=0)).groups
    assert (vacant.name, vacant.note, vacant.wells) == ("eu-west-1c", "no nodes, and its volume is here", [])


def test_the_view_opens_on_the_resource_that_usable_nodes_lack():
    tainted = [k.node(name, cpu="1", taints=[k.taint("gpu")]) for name in "ab"]
    shown = board_for(*tainted, k.node("c", memory="1Gi"), k.pod("web", cpu="2", memory="2Gi"))
    assert shown.resource == "memory"
    assert [well.fit for well in shown.wells] == [Fit.REFUSED, Fit.REFUSED, Fit.SHORT]
    assert shown.wells[0].refusals == ["Taint gpu", "Not enough CPU"]


def test_daemon_sets_lie_at_the_bottom_and_victims_on_top():
    agent = build.deployed(k.daemon_set("agent", priority=100), "a")
    pods = (
        on("a", "low", cpu="2"),
        on("a", "high", cpu="1", priority=100),
        k.pod("urgent", cpu="2", priority=50),
    )
    (well,) = board_for(k.node("a"), agent, *pods).wells
    assert [block.kind for block in well.blocks] == ["daemon", "pod", "victim"]
    assert well.verdict == "Fits if 1 pod is preempted"


def test_room_held_for_a_nominated_pod_is_not_drawn_as_free():
    nominated = k.pod("z-first", cpu="3", priority=10) | {"status": {"nominatedNodeName": "a"}}
    (well,) = board_for(k.node("a"), nominated, k.pod("second", cpu="2")).wells
    assert (well.free, well.short, well.blocks[-1].kind) == (1000, 1000, "promised")


def test_workloads_that_are_not_revealed_leave_no_name():
    ours = build.deployed(k.deployment("web", cpu="3"), "a", None)
    shown = board_for(k.node("a"), ours, on("a", "secret-project"), reveal={"Deployment/shop/web"})
    assert b"secret" not in serial.to_json(shown)
    assert [block.label for block in shown.wells[0].blocks] == ["", "web"]


def test_a_large_cluster_is_counted_by_pool_with_the_nearest_miss_first():
    def pool(name, cpu, size, **options):
        return [k.node(f"{name}-{n}", cpu, labels={"agentpool": name}, **options) for n in range(size)]

    nodes = pool("tiny", "500m", 5) + pool("gpu", "8", 3, taints=[k.taint("gpu")]) + pool("big", "3500m", 2)
    patches = heat_map(Survey(packed(build.cluster(nodes, k.pod("web", cpu="4"))), 0), "pool")
    assert [(patch.name, patch.levels, patch.best) for patch in patches] == [
        ("big", {"near": 2}, "Nearest: Short by 500m"),
        ("tiny", {"far": 5}, "Nearest: Short by 3.5"),
        ("gpu", {"refused": 3}, "Nearest: Taint gpu:NoSchedule"),
    ]


def test_a_what_if_stores_only_the_shelves_that_changed_and_marks_what_arrived():
    before = build.cluster([k.node(f"n{n:03}") for n in range(NODES_PER_SHELF + 1)], k.pod("web"))
    after = before.fork()
    after.bind(0, NODES_PER_SHELF)
    changes = pack(after, [], before)
    assert shelf_name(0) not in changes
    (well,) = board(packed(before) | changes, View(size=1)).wells
    assert (well.node, [block.kind for block in well.blocks]) == (f"n{NODES_PER_SHELF:03}", ["arrived"])


def test_empty_wells_are_not_passed_off_as_empty_nodes():
    assert "Not every pod was collected" in board_for(k.node("a"), shape=None).headline


def test_a_pod_that_fits_but_is_gated_says_so():
    shown = board_for(k.node("a"), k.pod("web", schedulingGates=[{"name": "quota"}]))
    assert "may fit on 1 of 1 node. A scheduling gate holds it" in shown.headline


def test_a_pod_with_no_cluster_around_it_still_has_a_board():
    assert board_for(k.pod("web")).headline == "This snapshot has no nodes."


def test_a_pod_that_lacks_both_cpu_and_a_slot_is_drawn_by_its_cpu():
    full = k.node("a")
    full["status"]["allocatable"]["pods"] = "1"
    assert board_for(full, on("a", "tenant"), k.pod("web", cpu="9")).resource == "cpu"


def test_with_no_pod_waiting_the_headline_still_tells_of_a_failed_node():
    failed = k.node("b")
    failed["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    assert board_for(k.node("a"), failed, on("a", "web"), shape=None).headline.endswith(
        "1 node is not ready."
    )


@pytest.mark.parametrize("system", ["volcano", "coscheduling", "native"])
def test_one_pod_of_a_gang_is_never_drawn_as_fitting(system):
    parts = packed(build.cluster(CLUSTER, gang(system)))
    shown = board(parts, View(shape=0))
    assert [(well.fit, well.verdict) for well in shown.wells] == [
        (Fit.UNSURE, "Has room, but the pod needs its gang")
    ]
    assert shown.resource == GPU
    assert "has room on 1 of 1 node, but cannot start without its gang." in shown.headline
    assert [cell.levels for cell in heat_map(Survey(parts, 0), "zone")] == [{"unsure": 1}]
    assert "good" not in draw_well(shown.wells[0], shown, Scale.of(shown))


@pytest.mark.parametrize(
    "spec", [{"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}, {"schedulerName": "x"}]
)
def test_nor_is_a_pod_that_a_queue_or_another_scheduler_may_turn_away(spec):
    shown = board_for(k.node("a"), k.pod("web", **spec))
    assert [(well.fit, well.verdict) for well in shown.wells] == [(Fit.UNSURE, "May fit")]
    assert "may fit on 1 of 1 node." in shown.headline


def test_a_what_if_that_places_part_of_a_gang_does_not_draw_it_as_placed():
    before = build.cluster(CLUSTER, gang("native"))
    after = before.fork()
    after.bind(1, 0)
    (well,) = board(pack(after, [], before), View(resource=GPU)).wells
    assert [block.kind for block in well.blocks] == ["pod", "tentative"]
