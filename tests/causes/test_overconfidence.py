"""Snapshots in which the obvious answer is wrong."""

import pytest

from tests.causes import test_public_reports as r
from tests.causes.test_variants import pending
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
