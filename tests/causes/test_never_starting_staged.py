"""Variants of pods that never run, as hand-built snapshots."""

import pytest

from tests import build
from tests.causes import test_public_reports as r
from tests.lab import objects as k

COUNTED = "is forbidden: exceeded quota: compute, requested: {0}=1, used: {0}=4, limited: {0}=4"
NETWORK = f'{r.SANDBOX}failed to setup network for sandbox "a": plugin type="calico" failed (add): '


def cron_job():
    cron = k.resource("batch/v1", "CronJob", "app", k.NAMESPACE)
    return cron, r.event(cron, "FailedCreate", COUNTED.format("count/jobs.batch"))


def no_replica_set():
    failure = {"reason": "ReplicaSetCreateError", "message": COUNTED.format("count/replicasets.apps")}
    return [r.live(k.deployment("app"), observedGeneration=1, conditions=[failure])]


def unrecorded_webhook():
    return r.live(k.stateful_set("app"), observedGeneration=1), r.webhook("x.io", "gone"), k.service("other")


def lost_node():
    nodes = r.nodes()
    nodes[1]["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    pod = r.stuck("FailedAttachVolume", 'Multi-Attach error for volume "pv"', claims=["data"])
    return pod, k.claim("data", volumeName="pv"), nodes, build.running(k.pod("old", claims=["data"]), "b")


def expired_token():
    pod = r.stuck("FailedCreatePodSandBox", f"{NETWORK}connection is unauthorized: Unauthorized")
    return pod, build.deployed(k.daemon_set("calico-node"), "a", "b")


@pytest.mark.parametrize(
    ("objects", "why", "command"),
    [
        (cron_job, "4 of 4 count/jobs.batch", '{"count/jobs.batch":"5"}'),
        (no_replica_set, "4 of 4 count/replicasets.apps", '{"count/replicasets.apps":"5"}'),
        (unrecorded_webhook, "x.io, whose Service mesh/gone does not exist", "-n mesh get services"),
        (lost_node, "attached to b, which is down", "taint node b node.kubernetes.io/out-of-service"),
        (expired_token, "calico has credentials", "delete pod calico-node-0"),
    ],
)
def test_the_reason_and_the_first_command(objects, why, command):
    report = r.report_on(objects)
    assert why in report.problems[0].why[0]
    assert command in report.remedies[0].commands[0] and not report.remedies[0].proven


def test_nodes_that_all_fail_alike_are_one_problem_and_are_not_cordoned():
    def objects():
        for node in "ab":
            pod = build.owned(r.live(k.pod(node, nodeName=node), phase="Pending"), k.stateful_set(node))
            failure = r.event(
                pod, "FailedCreatePodSandBox", f"{NETWORK}no IP addresses available in range set"
            )
            yield [pod, failure | {"metadata": pod["metadata"]}]

    report = r.report_on(objects)
    assert [each.why[0][-11:] for each in report.problems] == ["on a and b."]
    assert [each.kind for each in report.remedies] == ["mend-network"]
