"""Readiness and what-ifs on clusters whose pods hold devices."""

from collections import Counter

from tests import build
from tests.lab import device_objects as d
from tests.lab import objects as k
from tests.lab.dice import Dice
from tests.remedies.random_workloads import STRATEGIES
from vacancy.cluster.snapshot import Coverage
from vacancy.readiness.cases import case_of
from vacancy.readiness.evaluation import Evaluation
from vacancy.simulate.options import parse_change
from vacancy.simulate.whatif import simulate

GPU = "example.com/gpu"


def gpu_cluster(gpus, workloads, *more):
    """Each workload has its name, its strategy, whether it asks by extended resource, and its pods' nodes."""
    objects = [d.device_class(extendedResourceName=GPU), d.template("one", d.ask()), *more]
    for node, number in gpus.items():
        objects += [k.node(node, cpu="32"), d.resource_slice(node, d.gpus(number))]
    used = Counter()
    for name, strategy, extended, nodes in workloads:
        wants = (
            {"resources": {"limits": {GPU: 1}}} if extended else {"resourceClaims": d.from_template("one")}
        )
        places = []
        for index, node in enumerate(nodes):
            places.append(node if used[node] < gpus[node] else None)
            if places[-1]:
                objects.append(d.allocated(f"{name}-{index}", node, [f"gpu-{used[node]}"], f"{name}-{index}"))
                used[node] += 1
        objects += build.deployed(k.deployment(name, len(nodes), strategy=strategy, **wants), *places)
    return build.cluster(*objects, version="v1.36.2", recorded={"ResourceClaim": Coverage.COLLECTED})


def simulated(cluster, option, target):
    change = parse_change(option, target)
    return case_of(simulate(cluster, [change]), target, change).answer


def test_a_node_can_be_lost_only_if_others_have_the_devices_free():
    cluster = gpu_cluster({"a": 2, "b": 2, "c": 0}, [("llama", {}, False, "aab")])
    assert [simulated(cluster, "remove-node", node) for node in "abc"] == ["no", "no", "yes"]
    cluster = gpu_cluster({"a": 2, "b": 3, "c": 0}, [("llama", {}, True, "aab")])
    assert [simulated(cluster, "remove-node", node) for node in "abc"] == ["yes", "no", "yes"]


def test_a_rollout_that_must_surge_needs_a_spare_device():
    surging, ref = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}, "Deployment/shop/llama"
    answers = [
        simulated(gpu_cluster({"a": n}, [("llama", surging, False, "aa")]), "restart", ref) for n in (2, 3)
    ]
    assert answers == ["no", "yes"]


def test_a_quota_on_devices_makes_new_pods_unknown():
    quota = k.quota({"gpu.deviceclass.resource.k8s.io/devices": "2"})
    cluster = gpu_cluster({"a": 3}, [("llama", {}, False, "aa")], quota)
    assert simulated(cluster, "restart", "Deployment/shop/llama") == "unknown"


def test_answers_reached_without_simulation_are_the_simulations():
    proven = Counter()
    for dice in map(Dice, range(40)):
        gpus = {f"n{i}": dice.choice([0, 1, 2, 4]) for i in range(dice.choice([2, 4, 12]))}
        workloads = [
            (
                f"app-{i}",
                dice.choice(STRATEGIES),
                dice.chance(0.4),
                dice.choices(list(gpus), k=dice.randint(1, 3)),
            )
            for i in range(dice.randint(1, 4))
        ]
        cluster = gpu_cluster(gpus, workloads)
        for option, cases in Evaluation(cluster, lambda _: None).proven().items():
            for case in filter(None, cases.values()):
                proven[case.answer] += 1
                assert simulated(cluster, option, case.target) == case.answer, (gpus, workloads, option, case)
    assert min(proven["yes"], proven["no"]) > 10
