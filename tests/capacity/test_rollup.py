from copy import copy

import pytest

from tests import build
from tests.capacity.usage import node_metrics, pod_metrics
from tests.corpus import STAGES
from tests.lab import objects as k
from vacancy.capacity.rollup import Room, fuller_than, rollup
from vacancy.capacity.totals import totals
from vacancy.cluster.snapshot import Coverage
from vacancy.fit.cluster import Cluster
from vacancy.intake.read import read


def node(name, pool, **options):
    return k.node(name, labels={"karpenter.sh/nodepool": pool}, **options)


def on(node, name, **options):
    return build.running(k.pod(name, **options), node)


def test_a_pool_counts_its_room_its_daemons_and_what_is_stranded():
    found = rollup(
        build.cluster(
            [node("a", "web"), node("b", "web", zone=k.ZONES[1]), node("c", "batch")],
            build.deployed(k.daemon_set("agent", cpu="500m"), "a", "b"),
            [
                on("a", "hog", cpu="500m", memory="15800Mi"),
                on("b", "one", cpu="1", memory="1Gi"),
                k.pod("waiting", memory="1Gi"),
            ],
            [node_metrics("a"), node_metrics("b", cpu="200m")],
        )
    )
    assert found.pools["web"].resources["cpu"] == Room(
        allocatable=8000,
        requested=2500,
        used=1200,
        idle=1300,
        daemons=1000,
        free=5500,
        largest_free=3000,
        stranded=3000,
    )
    assert {name: zone.nodes for name, zone in found.zones.items()} == {"eu-west-1a": 2, "eu-west-1b": 1}
    assert found.namespaces["shop"].resources["cpu"].requested == 1500
    assert found.pools["batch"].resources["cpu"].used is None


def test_a_cordoned_nodes_room_is_stranded_and_no_free_block():
    cordoned = node("big", "web", cpu="64") | {"spec": {"unschedulable": True}}
    room = rollup(build.cluster(cordoned, node("a", "web"), on("a", "one", cpu="1"))).cluster.resources["cpu"]
    assert (room.largest_free, room.stranded) == (3000, 64000)


def test_usage_of_half_the_pods_is_not_the_namespaces_usage():
    cluster = build.cluster(k.node("a"), on("a", "one", cpu="1"), on("a", "two", cpu="1"), pod_metrics("one"))
    assert rollup(cluster).namespaces["shop"].resources["cpu"] == Room(requested=2000, idle=900)


def test_gpus_of_every_maker_add_up():
    nodes = [node("a", "ml", offers={"nvidia.com/gpu": "4"}), node("b", "ml", offers={"amd.com/gpu": "2"})]
    trainer = on("a", "trainer", resources={"limits": {"nvidia.com/gpu": "3"}})
    room = rollup(build.cluster(nodes, trainer)).pools["ml"].resources["gpu"]
    assert (room.allocatable, room.requested, room.used, room.largest_free) == (6, 3, None, 2)


def test_a_partial_list_of_pods_gives_no_requests():
    found = rollup(build.cluster(k.node("a"), on("a", "one"), recorded={"Pod": Coverage.PARTIAL}))
    assert found.cluster.resources["cpu"] == Room(allocatable=4000)


def test_a_node_is_full_by_either_resource():
    pods = [on("a", "one", cpu="3700m"), on("b", "two", memory="15Gi"), on("c", "three", cpu="3600m")]
    assert fuller_than(build.cluster([k.node(name) for name in "abc"], pods), 0.9) == ["a", "b"]


@pytest.mark.parametrize("stage", STAGES[::4], ids=lambda stage: stage.parent.name)
def test_every_cut_adds_up_to_the_reports_totals(stage):
    cluster = Cluster.of(read([stage]))
    found, expected = rollup(cluster), totals(cluster).resources["cpu"]
    assert found.cluster.resources["cpu"].used == expected.used
    for cut in (found.pools, found.zones, found.namespaces):
        assert sum(figures.resources["cpu"].requested for figures in cut.values()) == expected.requested


def test_a_virtual_node_is_left_out_of_every_sum():
    virtual = k.node("aci", cpu="10000", labels={"type": "virtual-kubelet"})
    cluster = build.cluster(k.node("a"), virtual, build.running(k.pod("burst", cpu="8"), "aci"))
    found, summed = totals(cluster), rollup(cluster).cluster.resources["cpu"]
    assert (found.nodes, found.virtual_nodes) == (2, 1)
    for cpu in (found.resources["cpu"], summed):
        assert (cpu.allocatable, cpu.requested, cpu.largest_free) == (4000, 0, 4000)


def test_pods_that_a_simulation_adds_count_in_no_namespace():
    cluster = build.cluster([node("a", "web"), on("a", "own", cpu="1")])
    before = rollup(cluster)
    fork = cluster.fork()
    fork.add(copy(cluster.pods.items[0]), 0)
    assert rollup(cluster) == before
