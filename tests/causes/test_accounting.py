"""For any cluster: no short workload goes unreported, and no partial input is cleared."""

import random

import pytest

from tests import build
from tests.causes.test_partial import NOW, born, result
from tests.lab import kubelet
from tests.lab import objects as k
from vacancy.cluster.snapshot import Coverage
from vacancy.findings.problem import Harm
from vacancy.review.analysis import analyse

FATES = ["ready"] * 4 + [
    "unready",
    "crashing",
    "pulling",
    "unplaced",
    "absent",
    "leaving",
    "evicted",
    "stranded",
]
KINDS = {"Deployment": k.deployment, "StatefulSet": k.stateful_set, "DaemonSet": None}


def nodes():
    dead = k.node("dead", taints=[k.taint("node.kubernetes.io/unreachable")])
    dead["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    return [k.node("a", cpu="64"), dead]


def meet(pod, fate):
    if fate in ("ready", "unplaced"):
        return pod
    waiting = {"crashing": "CrashLoopBackOff", "pulling": "ImagePullBackOff"}.get(fate)
    pod["status"] = {
        "phase": {"pulling": "Pending", "evicted": "Failed"}.get(fate, "Running"),
        "conditions": [{"type": "Ready", "status": "False"}],
        "containerStatuses": [kubelet.container_status(k.container(), False, waiting)],
    }
    if fate == "leaving":
        pod["metadata"] = pod["metadata"] | {"deletionTimestamp": "2026-03-01T11:00:00Z"}
    return pod


def workload(name, kind, fates, time="08:00:00", cpu="100m"):
    wanted, ready, fates = len(fates), fates.count("ready"), [each for each in fates if each != "absent"]
    made = sum(each not in ("leaving", "evicted") for each in fates)
    if kind == "DaemonSet":
        status = {"desiredNumberScheduled": wanted, "currentNumberScheduled": made, "numberReady": ready}
        owner = k.daemon_set(name, k.NAMESPACE, cpu=cpu)
    else:
        status, owner = {"replicas": made, "readyReplicas": ready}, KINDS[kind](name, wanted, cpu=cpu)
    owner["status"] = status | {"observedGeneration": 1}
    found = build.deployed(owner, *({"unplaced": None, "stranded": "dead"}.get(each, "a") for each in fates))
    others, pods = found[: len(found) - len(fates)], found[len(found) - len(fates) :]
    return [born(each, time) for each in (*others, *map(meet, pods, fates))]


def random_cluster(dice):
    manifests, short = [nodes()], set()
    for name in (f"app{index}x" for index in range(dice.randint(1, 5))):
        fates, time = dice.choices(FATES, k=dice.randint(0, 3)), dice.choice(["08:00:00", "11:59:50"])
        manifests.append(workload(name, dice.choice(list(KINDS)), fates, time, dice.choice(["100m", "99"])))
        manifests += [k.service(name)] * dice.randint(0, 1)
        short |= {name} if set(fates) - {"ready"} else set()
    return [each for item in manifests for each in (item if isinstance(item, list) else [item])], short


@pytest.mark.parametrize("seed", range(4))
def test_a_workload_is_reported_if_and_only_if_it_is_short_of_ready_pods(seed):
    dice = random.Random(seed)
    for _ in range(40):
        manifests, short = random_cluster(dice)
        unseen = dice.choice([None, None, "Pod", "Node", "ReplicaSet"])
        found = result([each for each in manifests if each["kind"] != unseen])
        named = {ref.name for problem in found.problems for ref in problem.workloads}
        noted = {name for name in short if name in " ".join(found.diagnosis.harmless)}
        assert named | noted == short, (unseen, manifests)


def test_no_partial_input_gives_an_all_clear():
    dice, cleared = random.Random(0), 0
    for _ in range(150):
        manifests = [
            k.node("a"),
            k.node("b"),
            *workload("web", "Deployment", ["ready"] * 2),
            k.pod("bare", nodeName="a"),
        ]
        cut = dice.sample(["Pod", "Node", "Deployment"], dice.randint(0, 3))
        recorded = {
            kind: dice.choice([Coverage.PARTIAL, Coverage.FORBIDDEN, Coverage.UNSEEN]) for kind in cut
        }
        kept = [
            each
            for each in manifests
            if each["kind"] not in cut or (recorded[each["kind"]] is Coverage.PARTIAL and dice.random() < 0.7)
        ]
        report = analyse(build.snapshot(kept, captured_at=NOW, recorded=recorded)).report
        clear = not (report.problems or report.doubt)
        assert clear == (not cut), recorded
        cleared += clear
    assert cleared


def test_breadth_counts_towards_harm():
    alone = workload("alone", "Deployment", ["unready"])
    for many, first in ((3, Harm.NONE_READY), (11, Harm.SHORT)):
        crowd = [each for n in range(many) for each in workload(f"w{n}", "Deployment", ["ready", "stranded"])]
        assert result(nodes(), alone, crowd).problems[0].harm is first


def test_pods_that_a_pod_creates_are_not_that_pod():
    notebook, driver = build.deployed(k.stateful_set("notebook"), "a")
    executors = [build.owned(k.pod(f"etl-exec-{index}", cpu="99"), driver) for index in range(2)]
    (problem,) = (found := result(nodes(), notebook, driver, executors)).problems
    assert problem.impact == "2 pods that shop/notebook-0 created are Pending."
    assert found.causes[0].summary.startswith("etl-exec-* needs 99 CPU")


def test_a_pod_outside_every_fargate_profile_is_told_so():
    serverless = k.node("fargate-1", taints=[k.taint("eks.amazonaws.com/compute-type", "fargate")])
    assert "fargate-profile-missing" in result(serverless, k.pod("coredns")).codes
    assert "fargate-profile-missing" not in result(serverless, nodes()[1], k.pod("coredns")).codes
