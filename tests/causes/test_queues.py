"""Workloads that Kueue holds: a queue that works, and each kind that never will."""

import re
from datetime import datetime, timedelta

import pytest

from tests import build
from tests.causes.checks import Result
from tests.lab import objects as k
from tests.lab import queue_objects as q
from tests.lab.queue_objects import GPU, REFUSED, SHORT, Kueue
from vacancy.cluster.snapshot import Coverage
from vacancy.cluster.voice import PAST, Voice
from vacancy.review.analysis import analyse

NOW = datetime.fromisoformat(q.NOW)
NAMESPACE = k.resource("v1", "Namespace", q.NAMESPACE)
kueue = Kueue()


def report(*manifests, at=NOW, **options):
    node = k.node("a", offers={GPU: "8"})
    snapshot = build.snapshot(node, NAMESPACE, *manifests, captured_at=at, **options)
    Result(snapshot)
    return analyse(snapshot).report


def said(found):
    return " ".join(cause.summary for cause in found.causes)


def codes(found):
    return {cause.code for cause in found.causes}


@pytest.fixture(params=["v1beta1", "v1beta2"])
def each(request):
    return Kueue(request.param)


def test_a_full_queue_is_one_expected_wait_with_places_and_holders(each):
    pod = q.gated()
    found = report(
        [
            each.cluster_queue(used=8),
            each.local_queue(),
            each.reserving("llama", 6),
            each.reserving("bert", 2),
        ],
        each.job("old", at="2026-03-01T07:00:00Z"),
        each.job("urgent", priority=10),
        [pod, each.workload(pod)],
    )
    [problem], [remedy] = found.problems, found.remedies
    assert problem.expected and problem.pods == ["ml/notebook"]
    assert "2 other workloads" in problem.impact and problem.why[1].endswith("ml/llama holds 6.")
    assert "urgent waits for quota in ClusterQueue gpus, first in line." in said(found)
    assert "notebook waits for quota in ClusterQueue gpus, with 2 workloads ahead." in said(found)
    assert f"8 of its 8 {GPU} in use in flavor a100. It is held by ml/llama (6) and ml/bert (2)." in said(
        found
    )
    assert (remedy.kind, remedy.proven, remedy.undo, found.rejected_remedies) == ("wait", False, [], [])


def test_a_wait_of_days_is_no_longer_expected():
    found = report(kueue.cluster_queue(used=8), kueue.local_queue(), kueue.job(), at=NOW + timedelta(days=2))
    assert not found.problems[0].expected
    assert [each.kind for each in found.remedies] == ["review-queue"]


def table(found):
    return next(cause for cause in found.causes if cause.code == "queue-quota").comparison.rows


@pytest.mark.parametrize(
    ("own", "lender", "figures"),
    [
        ({}, {}, ["10", "22"]),
        ({"borrowingLimit": 5}, {}, ["3", "13"]),
        ({}, {"lendingLimit": 3}, ["5", "15"]),
    ],
)
def test_borrowing_follows_the_limits_through_nested_cohorts(each, own, lender, figures):
    found = report(
        each.cluster_queue(flavors={"a100": {"nominalQuota": 8, **own}}, used=10, cohort="lab"),
        each.cluster_queue("vision", {"a100": {"nominalQuota": 10, **lender}}, used=2, cohort="company"),
        [each.cohort("lab", parentName="company"), each.cohort("company", {"a100": 4}), each.local_queue()],
        each.job(gpus=12),
    )
    assert table(found) == [["a100", GPU, "8", "10", "2", *figures]]


def test_a_cohort_names_who_borrowed_and_is_unknown_if_not_collected_or_cyclic():
    queues = [kueue.cluster_queue(used=2, cohort="lab"), kueue.cluster_queue("vision", used=14, cohort="lab")]
    for cohorts in ([], [kueue.cohort("lab", parentName="lab")]):
        found = report(queues, cohorts, kueue.local_queue(), kueue.job(gpus=99, says=""))
        assert "queue-quota-too-small" not in codes(found)
    found = report(queues, kueue.local_queue(), kueue.job())
    assert table(found)[0][-2:] == ["unknown", "unknown"]
    assert "on loan to vision (6)" in said(found)


def inactive(kueue):
    message = "Can't admit new workloads: references missing ResourceFlavor(s): a100."
    return kueue.cluster_queue(conditions=[q.condition("Active", "False", "FlavorNotFound", message)])


def faults(kueue):
    """By name: the objects, the cause's code, and words of the first fix's commands."""
    queue, local, job = kueue.cluster_queue(used=0), kueue.local_queue(), kueue.job
    rejected = {"name": "capacity", "state": "Rejected", "message": "out of stock"}
    closed = kueue.cluster_queue(namespaceSelector={"matchLabels": {"team": "ml"}})
    tainted = "untolerated taint {spot true NoSchedule <nil>} in flavor a100"
    return {
        "misspelt": (
            [queue, local, *job(queueName="reserch", says="")],
            "queue-missing",
            '"value":"research"',
        ),
        "no-local": (
            [queue, *job(says="LocalQueue research doesn't exist")],
            "queue-missing",
            '"clusterQueue":"gpus"',
        ),
        "no-cluster": (
            [local, *job(says="ClusterQueue gpus doesn't exist")],
            "queue-missing",
            "get clusterqueues",
        ),
        "stopped": (
            [kueue.cluster_queue(stopPolicy="Hold"), local, *job()],
            "queue-inactive",
            '"value":"None"',
        ),
        "local-stopped": (
            [queue, kueue.local_queue(stopPolicy="HoldAndDrain"), *job()],
            "queue-inactive",
            "patch localqueues",
        ),
        "no-flavor": (
            [inactive(kueue), local, *job(says="ClusterQueue gpus is inactive")],
            "queue-inactive",
            '"kind":"ResourceFlavor"',
        ),
        "only-said": (job(says="ClusterQueue gpus is inactive"), "queue-inactive", "describe clusterqueues"),
        "namespace": (
            [closed, local, *job(says="")],
            "queue-refuses-namespace",
            "label namespace ml team=ml",
        ),
        "above": (
            [queue, local, *job(gpus=16, says=REFUSED + q.ABOVE[kueue.version])],
            "queue-quota-too-small",
            '"value":"16"',
        ),
        "above-unsaid": ([queue, local, *job(gpus=16, says="")], "queue-quota-too-small", '"value":"16"'),
        "uncovered": (
            [
                queue,
                local,
                *job(
                    asks={"cpu": "1", "memory": "1Gi"},
                    says=REFUSED + "resource cpu unavailable in ClusterQueue",
                ),
            ],
            "queue-lacks-resource",
            '{"name":"memory","nominalQuota":"16Gi"}',
        ),
        "tainted": (
            [
                queue,
                local,
                kueue.flavor("a100", nodeTaints=[k.taint("spot", "true")]),
                *job(says=REFUSED + tainted),
            ],
            "queue-lacks-flavor",
            "get resourceflavors",
        ),
        "invalid": (
            [queue, local, *job(says="resources didn't satisfy LimitRange constraints: x")],
            "queue-refuses-requests",
            "limitranges",
        ),
        "rejected": (
            [queue, local, kueue.reserving("train", 4, [rejected])],
            "queue-deactivated",
            "/spec/active",
        ),
        "deactivated": ([queue, local, *job(active=False)], "queue-deactivated", "/spec/active"),
    }


@pytest.mark.parametrize("name", faults(kueue))
def test_a_queue_that_can_never_admit_it_is_a_fault_with_a_fix(each, name):
    manifests, code, command = faults(each)[name]
    found = report(manifests)
    [problem] = found.problems
    assert (problem.expected, found.causes[0].code) == (False, code)
    assert command in " ".join(found.remedies[0].commands)
    assert not any(remedy.proven or re.search("suspend|Gates", str(remedy)) for remedy in found.remedies)
    stranger = Voice(past=True, involved=frozenset())
    assert not re.search(r"train|research|\bml\b", found.causes[0].cause.summary(stranger))
    assert not re.search(r" (is|are|has|cannot|does) ", found.causes[0].cause.clause(PAST))


@pytest.mark.parametrize("rest", ["", f", insufficient unused quota for {GPU} in flavor h100, 2 more needed"])
def test_too_large_for_one_flavor_is_a_wait_if_another_could_hold_it(rest):
    queue = kueue.cluster_queue(flavors={"a100": 8, "h100": 16}, used=0)
    found = report(queue, kueue.local_queue(), kueue.job(gpus=16, says=REFUSED + q.ABOVE["v1beta2"] + rest))
    assert found.problems[0].expected


def test_kueues_word_overrules_a_resource_that_seems_uncovered():
    found = report(kueue.cluster_queue(used=8), kueue.local_queue(), kueue.job(asks={"cpu": "1"}))
    assert found.problems[0].expected


@pytest.mark.parametrize(("strategy", "problems"), [("StrictFIFO", 1), ("BestEffortFIFO", 2)])
def test_a_hopeless_head_blocks_only_a_strict_queue(strategy, problems):
    head = kueue.job("huge", 16, says=REFUSED + q.ABOVE["v1beta2"], priority=1)
    queue = kueue.cluster_queue(used=0, queueingStrategy=strategy)
    found = report(queue, kueue.local_queue(), head, kueue.job(says=""))
    assert (len(found.problems), "queue-blocked" in codes(found)) == (problems, problems == 1)


def test_a_pending_check_is_expected_and_an_admitted_workload_is_nothing():
    checking = kueue.reserving("train", 4, [{"name": "capacity", "state": "Pending", "message": "asked"}])
    found = report(kueue.cluster_queue(), kueue.local_queue(), checking, kueue.reserving("llama", 4))
    assert [(p.workloads, p.expected) for p in found.problems] == [(["Job/ml/train"], True)]
    assert codes(found) == {"queue-check-pending"}


def test_any_owner_and_a_group_of_pods_are_followed():
    job_set = k.resource("jobset.x-k8s.io/v1alpha2", "JobSet", "sweep", q.NAMESPACE)
    pods = [q.gated(f"worker-{n}", **{"kueue.x-k8s.io/pod-group-name": "pod-worker-0"}) for n in (0, 1)]
    [problem] = report(pods, kueue.workload(job_set), kueue.workload(pods[0])).problems
    assert (set(problem.workloads), len(problem.pods)) == ({"JobSet/ml/sweep", "Pod/ml/worker-0"}, 2)


def test_what_was_not_collected_is_not_missing():
    found = report(q.gated())
    assert found.problems[0].expected and "Its Workload was not collected" in said(found)
    assert "queues-unseen" in {gap.code for gap in found.gaps}
    assert "in use" not in said(report(kueue.cluster_queue(), kueue.job(says=REFUSED + SHORT)))


@pytest.mark.parametrize("manifests", [[q.gated()], kueue.job(says="")], ids=["no-workload", "no-status"])
def test_an_hour_with_no_sign_of_kueue_is_a_fault(manifests):
    recorded = {"Workload.kueue.x-k8s.io": Coverage.COLLECTED}
    found = report(kueue.cluster_queue(used=0), kueue.local_queue(), manifests, recorded=recorded)
    assert (found.problems[0].expected, found.remedies[0].kind) == (False, "check-kueue")


def test_a_long_queue_is_one_problem_with_a_bounded_chain():
    jobs = [each for n in range(600) for each in kueue.job(f"sweep-{n}")]
    found = report(kueue.cluster_queue(used=8), kueue.local_queue(), jobs)
    assert ([len(p.workloads) for p in found.problems], len(found.causes)) == ([600], 202)
