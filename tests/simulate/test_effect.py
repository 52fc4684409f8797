"""What a what-if says that it comes to."""

import pytest

from tests import build
from tests.build import deployed
from tests.corpus import INCIDENTS
from tests.lab import objects as k
from tests.lab.dice import Dice
from tests.remedies.random_workloads import RandomWorkloads
from tests.simulate.test_whatif import after, ask
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.snapshot import Coverage
from vacancy.cluster.workloads import Deployment, StatefulSet
from vacancy.fit.cluster import Cluster
from vacancy.intake.read import read
from vacancy.simulate.options import parse_change
from vacancy.simulate.whatif import outcome, simulate_fully

NODES = [k.node("a"), k.node("b")]
SUCCESS = ("resolves", "helps", "safe")
FULL_QUOTA = k.quota({"requests.cpu": "1"}) | {"status": {"used": {"requests.cpu": "1"}}}
OBSERVED = {"status": {"observedGeneration": 1}}


@pytest.mark.parametrize(
    ("change", "effect", "summary"),
    [
        ("restart orders-api", "no-help", "6 pods would stay Pending."),
        ("roll-back orders-api", "resolves", "Resolves 6 of 6 Pending pods. No pod is left Pending."),
    ],
)
def test_replacing_pending_pods_with_pending_pods_resolves_none(change, effect, summary):
    result = ask(Cluster.of(read([INCIDENTS / "limitrange-rollout" / "2-stuck"])), change)
    assert (result.effect, result.summary) == (effect, summary)


@pytest.mark.parametrize(
    ("change", "effect", "summary"),
    [
        ("add-nodes a", "no-help", "2 pods of web would still not be created."),
        ("quota compute=requests.cpu=2", "helps", "Places 1 pod that could not be created before. 1 pod of"),
        ("quota compute=requests.cpu=3", "resolves", "Places 2 pods that could not be created before."),
        ("replicas web=1", "resolves", "web would want fewer pods."),
    ],
)
def test_pods_that_a_quota_refuses_are_missing_too(change, effect, summary):
    result = ask([NODES, FULL_QUOTA, deployed(k.deployment("web", 3, cpu="1") | OBSERVED, "a")], change)
    assert (result.effect, result.summary[: len(summary)]) == (effect, summary)
    assert bool(result.refused) == (effect != "resolves")


def test_pods_that_something_unseen_refuses_are_not_taken_to_be_created():
    manifests = [NODES, deployed(k.deployment("web", 3) | OBSERVED, "a")]
    assert ask(manifests, "add-nodes a").effect == "no-help"
    assert ask(manifests, "restart web").effect == "unknown"


def test_turning_a_pending_pod_into_a_refused_one_is_no_help():
    web = k.deployment("web", 1, resources={"limits": {"cpu": "3"}})
    objects = deployed(web, "a", None)
    objects[2]["metadata"]["labels"] = {"app": "web", "pod-template-hash": "r0"}
    assert ask([NODES[0], objects], "requests web=cpu=4").effect == "no-help"


@pytest.mark.parametrize(
    "spec", [{"schedulerName": "volcano"}, {"claims": ["never-collected"]}, {"nodeName": "a"}], ids=str
)
@pytest.mark.parametrize("change", ["remove-node a", "drain a", "restart web"])
def test_moving_a_pod_with_something_unmodelled_is_unknown(spec, change):
    result = ask([NODES, deployed(k.deployment("web", **spec), "a")], change)
    assert (result.effect, result.gaps[0].summary[:4]) == ("unknown", "web:")
    assert "What becomes of web is not known." in result.summary


def test_a_node_is_not_said_to_be_no_help_to_another_schedulers_pod():
    assert ask([NODES, k.pod("gang", schedulerName="volcano")], "add-nodes a").effect == "unknown"


def test_certain_harm_is_told_although_something_else_is_unknown():
    gang, web = k.deployment("gang", schedulerName="volcano"), k.deployment("web")
    assert ask([NODES[0], deployed(gang, "a"), deployed(web, "a")], "remove-node a").effect == "harms"


def test_part_of_the_pods_supports_no_success():
    cluster = build.cluster(NODES, deployed(k.deployment("web"), "a"), recorded={"Pod": Coverage.PARTIAL})
    assert ask(cluster, "drain a").effect == "unknown"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("add-nodes a=1@eu-west-1x", "No node or volume in the snapshot is in zone eu-west-1x."),
        ("requests web=memory=512m", "memory=512m is thousandths of a byte"),
        ("requests web=cpu=500", "Did you mean 500m?"),
        ("requests web=cpu=2,memory=512Mi", ""),
        (f"add-nodes a=1@{k.ZONES[2]}", ""),
    ],
)
def test_a_likely_slip_gets_a_warning(change, words):
    volume = k.volume_for(k.claim("data"), k.ZONES[2])
    del volume["spec"]["claimRef"]
    warnings = ask([NODES, volume, deployed(k.deployment("web"), "a")], change).warnings
    assert [words in each for each in warnings] == [True] * bool(words)


def test_a_slip_that_places_every_pod_is_no_success():
    web = deployed(k.deployment("web", memory="512Gi"), None)
    assert [ask([NODES, web], f"requests web=memory=512{unit}").effect for unit in ("Mi", "m")] == [
        "resolves",
        "unknown",
    ]


def namespace(**annotations):
    notes = {
        f"scheduler.alpha.kubernetes.io/{key.replace('_', '-')}": value for key, value in annotations.items()
    }
    return k.resource("v1", "Namespace", "shop", metadata={"annotations": notes})


def test_new_pods_get_their_namespaces_selector_and_tolerations():
    nodes = [*NODES, k.node("own", labels={"team": "shop"}, taints=[k.taint("own")])]
    web, tolerating = deployed(k.deployment("web"), "a"), '[{"key": "own", "operator": "Exists"}]'
    assert ask([nodes, web, namespace(node_selector="team=shop")], "drain a").effect == "harms"
    result = ask([nodes, web, namespace(node_selector="team=shop", defaultTolerations=tolerating)], "drain a")
    assert list(result.placed.values()) == ["own"]
    assert "namespace-rules" in [gap.code for gap in result.gaps]
    [refusal] = ask([nodes, web, namespace(node_selector="team=shop")], "selector web=team=ads").refused
    assert "namespace shop selects team=shop" in refusal


@pytest.mark.parametrize("kind", [k.deployment, k.stateful_set])
@pytest.mark.parametrize("change", ["restart web", "add-nodes a=3", "remove-node a"])
def test_two_billion_replicas_are_simulated_only_as_far_as_there_is_room(kind, change):
    web = kind("web", 2_000_000_000)
    web["spec"]["podManagementPolicy"] = "Parallel"
    cluster = build.cluster(NODES, deployed(web, "a", None))
    result = ask(cluster, change)
    assert after(result, "web").missing > 1_999_999_000
    assert result.effect not in ("resolves", "safe")
    assert len(cluster.pods) < 1_000


def test_two_billion_replicas_that_would_all_fit_are_cut_short_and_unknown():
    web = deployed(k.deployment("web", 2_000_000_000, cpu="1m", memory="1Mi"), "a")
    result = ask([k.node("a", pods="1000000", memory="64Gi"), web], "restart web")
    assert (result.effect, result.gaps[0].code) == ("unknown", "too-many-pods")


def random_change(dice, cluster):
    node, app = dice.choice(cluster.nodes.names), f"shop/app-{dice.randint(0, 2)}"
    on_nodes = [f"{option} {node}" for option in ("add-nodes", "remove-node", "drain", "uncordon")]
    on_apps = [f"restart {app}", f"requests {app}=cpu={dice.choice(['10m', '9'])}", f"replicas {app}=3"]
    return parse_change(*dice.choice([*on_nodes, *on_apps, "quota compute=pods=200"]).split(" ", 1))


def lacking(cluster, wanted):
    """Counted from the pods alone, by workload."""
    live = [(pod, node) for pod, node in zip(cluster.pods.items, cluster.node_of, strict=True) if node >= -1]
    found = {}
    for ref in {workload_ref(pod, cluster.snapshot) for pod, _ in live} | set(wanted):
        nodes = [n for pod, n in live if workload_ref(pod, cluster.snapshot) == ref and not pod.terminating]
        found[ref] = max(nodes.count(-1), wanted.get(ref, 0) - sum(node >= 0 for node in nodes))
    return found


def test_success_needs_fewer_missing_pods_and_nothing_unknown():
    seen = set()
    for seed in range(400):
        cluster = RandomWorkloads(seed).cluster()
        changes = [random_change(Dice(seed), cluster)]
        declared = [*cluster.snapshot.all(Deployment), *cluster.snapshot.all(StatefulSet)]
        before = lacking(cluster, {each.ref: each.wanted for each in declared})
        try:
            world = simulate_fully(cluster, changes)
        except InvalidInput:
            continue
        result = outcome(world, changes)
        now = lacking(world.cluster, {each.ref: world.wanted(each.ref) for each in declared})
        seen.add(result.effect)
        if result.effect in SUCCESS:
            assert all(lacks <= before.get(ref, 0) for ref, lacks in now.items()), seed
            assert sum(now.values()) < sum(before.values()) or result.effect == "safe", seed
            assert not result.lost, seed
        if result.effect in ("resolves", "safe"):
            assert not (any(now.values()) or result.pending or result.refused), seed
        if result.effect not in ("unknown", "harms", "blocked"):
            moved = [each.row for each in world.evictions] + world.population.alive(world.population.created)
            assert all(cluster.pods.items[row].spec.scheduler_name != "other" for row in moved), seed
    assert seen == {*SUCCESS, "no-help", "blocked", "harms", "unknown"}
