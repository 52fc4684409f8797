import pytest

from tests import build
from tests.build import deployed, running
from tests.corpus import INCIDENTS
from tests.lab import objects as k
from vacancy.cluster.errors import InvalidInput
from vacancy.fit.cluster import Cluster
from vacancy.intake.read import read
from vacancy.simulate.options import parse_change
from vacancy.simulate.whatif import whatif

A, B, C = k.ZONES


def ask(manifests, *changes):
    cluster = manifests if isinstance(manifests, Cluster) else build.cluster(*manifests)
    return whatif(cluster, [parse_change(*change.split(" ", 1)) for change in changes])


def after(result, name):
    return next(each.after for each in result.workloads if each.workload.endswith(f"/{name}"))


def test_waiting_pods_are_placed_together_not_one_by_one():
    result = ask(
        [
            k.node("a", cpu="1"),
            k.node("big"),
            running(k.pod("x", cpu="4"), "big"),
            deployed(k.deployment("web", 3, cpu="1500m"), None, None, None),
        ],
        "add-nodes big=1",
    )
    assert (len(result.placed), len(result.pending)) == (2, 1)
    assert result.summary == "Resolves 2 of 3 Pending pods."


def test_a_new_node_runs_its_daemon_sets_first():
    manifests = [k.node("a"), running(k.pod("x", cpu="4"), "a"), k.pod("web", cpu="3800m")]
    assert ask(manifests, "add-nodes a").placed == {"shop/web": "new-node-1"}
    assert ask([*manifests, k.daemon_set("agent", cpu="300m")], "add-nodes a").placed == {}


def test_a_daemon_set_is_inferred_from_its_pods_when_it_was_not_collected():
    _, agent = deployed(k.daemon_set("agent", cpu="300m"), "a")
    assert ask([k.node("a"), agent, k.pod("web", cpu="3800m")], "add-nodes a").placed == {}


def test_the_higher_priority_gets_the_room_and_may_preempt():
    result = ask(
        [k.node("a"), deployed(k.deployment("batch", cpu="3"), "a"), k.pod("vip", cpu="3", priority=9)],
        "uncordon a",
    )
    assert result.placed == {"shop/vip": "a"}
    assert result.evicted == {"shop/batch-0": "preempted by shop/vip"}
    assert list(result.pending) == ["shop/batch-0"]


def test_losing_a_zone_moves_controlled_pods_and_loses_bare_ones():
    result = ask(
        [k.node("a"), k.node("b", zone=B), deployed(k.deployment("web"), "a"), running(k.pod("bare"), "a")],
        f"lose-zone {A}",
    )
    assert (result.placed, result.lost, result.after.nodes) == ({"shop/web-0": "b"}, ["shop/bare"], 1)


@pytest.mark.parametrize(("limit", "moved"), [({"minAvailable": "90%"}, 0), ({"maxUnavailable": 1}, 3)])
def test_a_drain_evicts_only_what_the_budget_allows(limit, moved):
    manifests = [
        k.node("a"),
        k.node("b"),
        deployed(k.deployment("web", 3), "a", "a", "a"),
        k.budget("web", **limit),
    ]
    result = ask(manifests, "drain a")
    assert (len(result.placed), len(result.refused)) == (moved, 3 - moved)
    assert len(ask(manifests, "drain a", "budget web=minAvailable=2").placed) == 3


def test_a_drain_stops_when_the_replacement_has_nowhere_to_go():
    manifests = [
        k.node("a"),
        deployed(k.deployment("web", 3), "a", "a", "a"),
        k.budget("web", maxUnavailable=1),
    ]
    result = ask(manifests, "drain a")
    assert (len(result.pending), len(result.refused)) == (1, 2)


def test_a_rollout_that_does_not_fit_stalls_at_its_surge_and_unavailability():
    result = ask([k.node("a"), deployed(k.deployment("web", 12), *["a"] * 12)], "requests web=cpu=5")
    assert (after(result, "web").old, after(result, "web").pending) == (9, 6)


def test_a_rollout_with_no_slack_needs_room_for_its_surge():
    def rollout(strategy):
        manifests = [k.node("a"), deployed(k.deployment("web", cpu="3", strategy=strategy), "a")]
        return after(ask(manifests, "restart web"), "web")

    assert (rollout({}).old, rollout({}).pending) == (1, 1)
    assert (rollout({"type": "Recreate"}).old, rollout({"type": "Recreate"}).pending) == (0, 0)


def test_an_evicted_pod_comes_back_with_a_newer_limit_ranges_defaults():
    manifests = [k.node("a"), k.node("b"), deployed(k.deployment("web", resources={}), "a")]
    assert ask(manifests, "drain a").pending == {}
    assert len(ask([*manifests, k.limit_range(default={"cpu": "5"})], "drain a").pending) == 1


def test_an_old_revisions_pod_comes_back_as_it_was():
    cluster = Cluster.of(read([INCIDENTS / "limitrange-rollout" / "2-stuck"]))
    old = next(pod for pod in cluster.pods.items if "orders-api" in pod.name and pod.ready)
    result = ask(cluster, f"evict {old.key}")
    assert (after(result, "orders-api").old, after(result, "orders-api").pending) == (9, 6)
    assert ask(cluster, "roll-back orders-api").pending == {}


def test_a_webhooks_sidecar_is_added_to_new_pods():
    workload, replica_set, pod = deployed(k.deployment("web", cpu="1"), "a")
    pod["spec"] = pod["spec"] | {"containers": [*pod["spec"]["containers"], k.container("proxy", cpu="1")]}
    assert after(ask([k.node("a"), workload, replica_set, pod], "replicas web=3"), "web").pending == 1


def test_a_quota_refuses_pods_until_it_is_raised():
    quota = k.quota({"requests.cpu": "2"}) | {"status": {"used": {"requests.cpu": "1"}}}
    manifests = [k.node("a"), quota, deployed(k.deployment("web", cpu="1"), "a")]
    result = ask(manifests, "replicas web=4")
    assert after(result, "web").placed == 2
    assert "would have to allow 3 requests.cpu" in result.refused[0]
    assert after(ask(manifests, "replicas web=4", "quota compute=requests.cpu=4"), "web").placed == 4


def test_a_request_above_the_limit_is_refused():
    workload = k.deployment("web", resources={"limits": {"cpu": "1"}})
    [refusal] = ask([k.node("a"), deployed(workload, "a")], "requests web=cpu=2").refused
    assert "above its limit of 1" in refusal


@pytest.mark.parametrize(("policy", "pending"), [("OrderedReady", 1), ("Parallel", 3)])
def test_a_stateful_set_creates_pods_in_order_unless_parallel(policy, pending):
    workload = k.stateful_set("db", cpu="3")
    workload["spec"]["podManagementPolicy"] = policy
    assert len(ask([k.node("a"), deployed(workload, "a")], "replicas db=4").pending) == pending


def test_a_stateful_set_behind_an_unready_ordinal_is_said_not_to_recover():
    workload, first, second = deployed(k.stateful_set("db", 2), "a", "b")
    first["status"] = {"phase": "Running"}
    result = ask([k.node("a"), k.node("b"), workload, first, second], "drain b")
    assert "db would not get every pod back." in result.summary


def test_a_volume_is_made_in_the_zone_where_its_pod_first_lands():
    manifests = [k.node("a"), k.node("b", zone=B), k.storage_class(), k.claim("data")]
    db = deployed(k.deployment("db", claims=["data"]), None)
    assert ask([*manifests, db], "cordon b").placed == {"shop/db-0": "a"}
    [message] = ask([*manifests, db], "cordon b", "uncordon b", "drain a").pending.values()
    assert "PersistentVolume's node affinity" in message


def test_a_node_moved_to_a_zone_takes_its_drivers_zone_label_along():
    cluster = Cluster.of(read([INCIDENTS / "idle-but-full" / "2-outage"]))
    assert ask(cluster, f"add-nodes ip-10-0-1-14=1@{C}").pending == {}
    assert len(ask(cluster, f"add-nodes ip-10-0-1-14=1@{B}").pending) == 1


@pytest.mark.parametrize(
    ("spec", "change"),
    [
        ({"nodeSelector": {"disk": "ssd"}}, "selector web=disk-"),
        ({"topologySpreadConstraints": k.spread("web", "rack")}, "spread web=rack:soft"),
        ({"affinity": k.apart_from("x")}, "relax-anti-affinity web"),
    ],
)
def test_relaxing_a_rule_places_the_pod(spec, change):
    manifests = [k.node("a"), running(k.pod("x"), "a"), deployed(k.deployment("web", **spec), None)]
    assert ask(manifests, "uncordon a").pending
    assert not ask(manifests, change).pending


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("drain node-b", "did you mean node-a"),
        ("replicas web=2", "could be Deployment/other/web or Deployment/shop/web"),
        ("roll-back shop/web", "no earlier ReplicaSet"),
        ("requests shop/web:proxy=cpu=1", "name one of its containers: app"),
        ("requests shop/web=cpu=lots", "not a valid quantity"),
        ("requests shop/web=cpu=-1", "cannot be negative"),
        ("add-nodes node-a=1000000", "from 1 to 5,000"),
        ("spread shop/web=zone:2", "has no hard spread"),
        ("lose-zone mars", "no zone named 'mars'"),
    ],
)
def test_a_change_that_cannot_be_made_says_why(change, words):
    webs = [deployed(k.deployment("web", namespace=namespace), "node-a") for namespace in ("shop", "other")]
    with pytest.raises(InvalidInput, match=words):
        ask([k.node("node-a"), *webs], change)
