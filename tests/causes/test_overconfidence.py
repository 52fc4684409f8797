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
