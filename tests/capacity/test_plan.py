from datetime import timedelta

import pytest

from tests import build
from tests.capacity.usage import MI, NOW, series, steady, vpa
from tests.corpus import INCIDENTS
from tests.lab import objects as k
from vacancy.capacity.measurements import take_sample
from vacancy.capacity.plan import rightsize
from vacancy.cluster.snapshot import Coverage
from vacancy.fit.cluster import Cluster
from vacancy.intake.read import read

NAMES = [f"n{index}" for index in range(8)]
SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
HOST_PATH = {"name": "data", "hostPath": {"path": "/data"}}
TWO_BUDGETS = [k.budget("db", name=name) | {"status": {"disruptionsAllowed": 1}} for name in "ab"]


def nodes(names=NAMES, pool="general", **options):
    return [k.node(name, labels={"karpenter.sh/nodepool": pool}, **options) for name in names]


def idle(name="web", on=NAMES, cpu="3", used="100m", **spec):
    return [*build.deployed(k.deployment(name, cpu=cpu, **spec), *on), vpa(name, used, "128Mi")]


def annotated(objects, key, value):
    objects[2]["metadata"] = objects[2]["metadata"] | {"annotations": {key: value}}
    objects[2]["status"]["startTime"] = (NOW - timedelta(hours=30)).isoformat()
    return objects


def plan_of(*manifests, **options):
    return rightsize(build.cluster(*manifests, captured_at=NOW, **options))


def test_the_copied_default_frees_most_of_its_nodes_and_places_ingestion():
    plan = rightsize(Cluster.of(read([INCIDENTS / "copied-default/1-stuck"])))
    assert (plan.nodes.before, plan.nodes.after) == (38, 16)
    assert [pod.rsplit("-", 2)[0] for pod in plan.unblocked] == ["team-2/ingestion"] * 3
    assert "over 30 days" in plan.window
    assert not plan.still_pending


def test_a_pool_keeps_what_it_needs_and_a_spare():
    assert plan_of(nodes(), idle()).nodes.after == 2


def test_anti_affinity_keeps_a_node_for_each_replica_and_each_pod_of_its_surge():
    plan = plan_of(nodes(), idle(on=NAMES[:5], affinity=k.apart_from("web")))
    assert plan.nodes.after == 7


def test_no_zone_loses_its_last_node():
    spread_out = [each for index, zone in enumerate(k.ZONES) for each in nodes(NAMES[index::3], zone=zone)]
    [pool] = plan_of(spread_out, idle()).pools
    kept = [node for node in spread_out if node["metadata"]["name"] not in pool.shed]
    assert pool.after == 4
    assert {node["metadata"]["labels"][k.ZONE] for node in kept} == set(k.ZONES)


def test_each_pool_is_counted_by_itself():
    busy = idle("train", ["g0", "g1", "g2"], used="3", tolerations=[k.taint("gpu")])
    plan = plan_of(nodes(), nodes(["g0", "g1", "g2"], "gpu", taints=[k.taint("gpu")]), idle(), busy)
    assert [(pool.name, pool.before, pool.after) for pool in plan.pools] == [("general", 8, 2), ("gpu", 3, 3)]


@pytest.mark.parametrize(
    ("tenant", "note"),
    [
        ([build.running(k.pod("solo"), "n7")], "has no controller"),
        ([*idle("db", ["n7"], "100m"), k.budget("db", minAvailable=1)], "allows no eviction"),
        ([*idle("db", ["n7"], "100m"), *TWO_BUDGETS], "allows no eviction"),
        (idle("db", ["n7"], "100m", volumes=[HOST_PATH]), "hostPath"),
        (annotated(idle("job", ["n7"], "100m"), "karpenter.sh/do-not-disrupt", "48h"), "annotated"),
        (idle("batch", ["n7"], "100m", schedulerName="volcano"), "not simulated"),
        (idle("old", ["n7"], "100m", nodeSelector={"label": "since-removed"}), "fits nowhere else"),
    ],
)
def test_a_node_whose_pod_cannot_move_stays(tenant, note):
    [pool] = plan_of(nodes(), idle(on=NAMES[:7], used="400m"), tenant).pools
    assert pool.shed
    assert "n7" not in pool.shed
    assert note in pool.notes[0]


@pytest.mark.parametrize(
    "tenant",
    [
        annotated(idle("job", ["n7"], "100m"), "karpenter.sh/do-not-disrupt", "24h"),
        annotated(idle("db", ["n7"], "100m", volumes=[HOST_PATH]), SAFE, "true"),
        annotated(idle("db", ["n7"], "100m", volumes=[HOST_PATH]), f"{SAFE}-local-volumes", "data"),
        idle("cache", ["n7"], "100m", volumes=[{"name": "scratch", "emptyDir": {}}]),
    ],
)
def test_a_node_whose_pod_has_nothing_to_lose_goes(tenant):
    [pool] = plan_of(nodes(), idle(on=NAMES[:7], used="400m"), tenant).pools
    assert "n7" in pool.shed


def test_a_cordoned_node_is_shed_and_is_never_the_spare():
    cordoned = [node | {"spec": {"unschedulable": True}} for node in nodes(NAMES[:3])]
    [pool] = plan_of(cordoned, nodes(NAMES[3:]), idle()).pools
    assert set(NAMES[:3]) <= set(pool.shed)
    assert pool.after == 2


def test_daemons_leave_with_their_nodes():
    plan = plan_of(nodes(), idle(), build.deployed(k.daemon_set("agent", cpu="900m"), *NAMES))
    assert (plan.nodes.after, plan.resources["cpu"].requested_after) == (2, 8 * 100 + 2 * 900)


def test_a_pod_that_can_never_fit_stays_pending_and_holds_nothing_back():
    plan = plan_of(nodes(), idle(), k.pod("whale", cpu="64"), k.pod("minnow", cpu="2"))
    assert (plan.unblocked, plan.still_pending, plan.nodes.after) == (["shop/minnow"], ["shop/whale"], 2)


def test_a_placement_that_needs_a_drain_says_so():
    plan = rightsize(Cluster.of(read([INCIDENTS / "fragmentation/1-stuck"])))
    assert plan.unblocked
    assert "then uncordon" in plan.pools[0].notes[0]


def test_raised_requests_that_no_longer_fit_ask_for_nodes():
    web = build.deployed(k.deployment("web"), "n0", "n0", "n0")
    plan = plan_of(nodes(NAMES[:2]), web, steady("web-0", cpu=2600, memory=100 * MI))
    assert (plan.nodes.after, len(plan.displaced)) == (2, 1)
    assert "Add nodes first" in plan.summary


def test_part_of_a_cluster_gets_advice_but_no_node_count():
    plan = plan_of(nodes(), idle(), recorded={"Pod": Coverage.PARTIAL})
    assert (plan.nodes.after, len(plan.patches)) == (None, 1)
    assert "repack-skipped" in [gap.code for gap in plan.gaps]


@pytest.mark.parametrize(
    ("strategy", "after"), [({"type": "Recreate"}, 3), ({}, 3), ({"rollingUpdate": {"maxSurge": "100%"}}, 4)]
)
def test_a_pool_keeps_room_for_a_rollouts_surge(strategy, after):
    [pool] = plan_of(nodes(), idle(used="875m", strategy=strategy)).pools
    assert pool.after == after
    assert pool.notes == ["It keeps 1 node for the surge of a rollout of web."] * (after == 4)


def scaled_by_hpa(most, desired=2):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": most}
    hpa = k.resource("autoscaling/v2", "HorizontalPodAutoscaler", "web", "shop", spec=spec)
    web = k.deployment("web", cpu="1800m", strategy={"type": "Recreate"})
    return [hpa | {"status": {"desiredReplicas": desired}}, *build.deployed(web, "n0", "n1")]


@pytest.mark.parametrize(("most", "after"), [(2, 2), (8, 4), (50, 5)])
def test_a_pool_keeps_room_for_the_peak_that_an_hpa_reached(most, after):
    rush = [
        series(f"web-7d94f6b5c-{letter * 5}", "cpu", [900] * 3, ends=NOW - timedelta(days=2))
        for letter in "bcdfghjklm"
    ]
    earlier = [
        series(f"web-5c8b249fd-{letter * 5}", "cpu", [900] * 3, ends=NOW - timedelta(days=3))
        for letter in "bc"
    ]
    assert plan_of(nodes(), scaled_by_hpa(most), rush, earlier).nodes.after == after


def test_an_hpas_peak_is_remembered_from_earlier_snapshots():
    sample = take_sample(build.snapshot(scaled_by_hpa(50, desired=12)), NOW)
    plan = rightsize(build.cluster(nodes(), scaled_by_hpa(50), captured_at=NOW), samples=[sample])
    assert (plan.nodes.after, plan.resources["cpu"].requested_after) == (6, 3600)
    assert plan.pools[0].notes == ["It keeps 4 nodes for the peak replica counts of HPAs."]
