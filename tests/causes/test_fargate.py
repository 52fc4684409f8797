"""No control plane here runs Fargate's scheduler, so these pods are written by hand."""

from tests.causes.test_partial import born, result
from tests.lab import objects as k

REFUSAL = "Misconfigured Fargate Profile: fargate profile shop blocked for new launches"


def on_fargate(time, *conditions):
    pod = born(k.pod("web", cpu="64"), time)
    pod["spec"]["schedulerName"] = "fargate-scheduler"
    pod["status"] = {"phase": "Pending", "conditions": list(conditions)}
    return result(k.node("a"), pod)


def test_a_new_pod_waits_by_design_whatever_the_nodes_lack():
    found = on_fargate("11:59:00")
    assert found.codes == {"fargate-starting"}
    assert found.problems[0].expected


def test_an_overdue_or_refused_pod_is_a_fault():
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": REFUSAL}
    for found in on_fargate("11:00:00"), on_fargate("11:59:00", refused):
        assert found.codes == {"fargate-failed"}
        assert not found.problems[0].expected
    assert REFUSAL in found.causes[0].summary
