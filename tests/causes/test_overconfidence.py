"""Snapshots in which the obvious answer is wrong."""

import pytest

from tests import build
from tests.causes import test_public_reports as r
from tests.causes.test_variants import HELM, NO_TAG, OPERATOR, marked, pending, rollout
from tests.lab import objects as k

FULL = "exceeded quota: compute, requested: requests.cpu=2, used: requests.cpu=0, limited: requests.cpu=1"


def report(*objects):
    return r.report_on(lambda: objects)


@pytest.mark.parametrize(
    ("key", "value", "proven"),
    [("cloud.google.com/gke-accelerator", "t4", False), ("pool", "arm64", False), ("team", "red", True)],
)
def test_dropping_a_selector_for_hardware_is_not_proven(key, value, proven):
    remedies = report(pending(k.deployment("app", nodeSelector={key: value}))).remedies
    assert [each.proven for each in remedies if each.kind == "widen-selector"] == [proven]


def test_a_binding_error_on_a_pod_with_no_claim_is_the_schedulers():
    message = 'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded'
    error = {"type": "PodScheduled", "status": "False", "reason": "SchedulerError", "message": message}
    assert [each.code for each in report(r.live(r.waiting(), conditions=[error])).causes] == [
        "scheduler-error"
    ]


def test_an_operators_refusal_counts_under_any_reason_until_it_makes_a_pod():
    message = f'ran --password=hunter2: pods "main-1" is forbidden: {FULL}. Sent hunter2'
    event = r.event(k.resource("x.io/v1", "Db", "main"), "ReconcileError", message)
    event["involvedObject"]["apiVersion"] = "x.io/v1"
    (cause,) = report(event).causes
    assert cause.code == "quota-exceeded" and "hunter2" not in repr(cause)
    later = marked(build.running(k.pod("main-1"), "a"), OPERATOR | {"creationTimestamp": r.NOW.isoformat()})
    assert not report(event, later).problems


def test_fleets_release_is_not_rolled_back_with_helm():
    first = report(rollout(NO_TAG, HELM | {"labels": {"objectset.rio.cattle.io/hash": "a"}})).remedies[0]
    assert first.managed_by == ["Rancher Fleet release rel"]
    assert "helm" not in " ".join(first.commands) and "correctDrift" in " ".join(first.unsimulated)


@pytest.mark.parametrize(("before", "first"), [("500m", "roll-back"), ("2", "quota")])
def test_a_release_that_outgrew_its_quota_is_rolled_back_first(before, first):
    _, old_set, old = build.deployed(k.deployment("app", cpu=before), "b")
    deployment, new_set = r.refused_deployment(r.FORBIDDEN + FULL, cpu="2")
    new_set = marked(new_set, {"name": "app-r2", "annotations": {"deployment.kubernetes.io/revision": "2"}})
    for each in (deployment, new_set):
        each["spec"]["template"]["spec"]["containers"][0]["resources"] = {}
    old_set, defaults = (
        r.live(old_set, replicas=1, readyReplicas=1),
        k.limit_range(defaultRequest={"cpu": "2"}),
    )
    found = report(marked(deployment, HELM), new_set, old_set, old, defaults, r.quota({"requests.cpu": "1"}))
    assert "limitrange-default" in [each.code for each in found.causes]
    assert first in found.remedies[0].kind


def test_nodes_shared_by_a_crowd_are_not_ordered_in_a_lost_zone():
    lost, taint = k.ZONES[1], k.taint("node.kubernetes.io/unreachable")
    silent = [{"type": "Ready", "status": "Unknown", "lastTransitionTime": r.THEN}]
    dead = [r.live(k.node(name, zone=lost, taints=[taint]), conditions=silent) for name in "cd"]
    crowd = [build.deployed(k.deployment(f"web{n}", 5, cpu="3"), *[None] * 5) for n in range(12)]
    full = [build.running(k.pod(f"on-{name}", cpu="3"), name) for name in "ab"]
    added = [each for fix in report(r.nodes(), dead, *full, *crowd).remedies for each in fix.add_nodes]
    assert added and all(each.like in "ab" and lost not in each.labels.values() for each in added)
