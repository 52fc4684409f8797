"""Gangs of Volcano, of coscheduling and of Kubernetes itself."""

import pytest

from tests import build
from tests.causes.test_queues import codes, report, said
from tests.lab import device_objects as d
from tests.lab import objects as k
from tests.lab import queue_objects as q
from tests.lab.queue_objects import GPU
from vacancy.cluster.snapshot import Coverage

VOLCANO = "scheduling.volcano.sh/v1beta1"
OWNER = k.resource("batch/v1", "TrainJob", "llama")
# With the node that `report` adds, 12 of 16 GPUs are free.
CLUSTER = [k.node("b", offers={GPU: "8"}), build.running(k.pod("bert", **q.asking(4)), "b")]


def group(version, status=None, **spec):
    metadata = {"creationTimestamp": q.EARLIER}
    return k.resource(version, "PodGroup", "llama", q.NAMESPACE, metadata, spec=spec, status=status or {})


def gang(system="volcano", minimum=4, pods=4, gpus=4, says="pod group is not ready"):
    the_group, metadata, spec = {
        "volcano": (
            group(VOLCANO, minMember=minimum),
            {"annotations": {"scheduling.k8s.io/group-name": "llama"}},
            {"schedulerName": "volcano"},
        ),
        "coscheduling": (
            group("scheduling.x-k8s.io/v1alpha1", minMember=minimum),
            {"labels": {"scheduling.x-k8s.io/pod-group": "llama"}},
            {},
        ),
        "native": (
            group("scheduling.k8s.io/v1beta1", schedulingPolicy={"gang": {"minCount": minimum}}),
            {},
            {"schedulingGroup": {"podGroupName": "llama"}},
        ),
    }[system]
    members = [k.pod(f"llama-{n}", q.NAMESPACE, "llama", **q.asking(gpus), **spec) for n in range(pods)]
    for pod in members:
        pod["metadata"] |= metadata
        pod["status"] = {"conditions": [q.condition("PodScheduled", "False", "Unschedulable", says)]}
    return [the_group, *(build.owned(pod, OWNER) for pod in members)]


def queue(state="Open", allocated=0, capability=100):
    status = {"state": state, "allocated": {GPU: str(allocated)}}
    return k.resource(VOLCANO, "Queue", "default", spec={"capability": {GPU: str(capability)}}, status=status)


@pytest.mark.parametrize("system", ["volcano", "coscheduling", "native"])
def test_a_gang_needs_its_room_at_once_and_the_node_that_gives_it_is_unproven(system):
    found = report(CLUSTER, gang(system))
    assert found.problems[0].why == [f"Gang llama needs 16 {GPU} at once, and 12 are free."]
    assert "room for 3 of the 4 pods" in said(found) and "not simulated" in found.causes[0].assumption
    assert not any(pod.feasible_nodes for pod in found.unplaced)
    assert found.remedies[0].summary.startswith("Add 1 node")
    assert not any(remedy.proven for remedy in found.remedies) and not found.rejected_remedies


def test_enough_in_total_is_not_enough_in_pieces():
    found = report(CLUSTER, gang(minimum=2, pods=2, gpus=5))
    assert f"needs 10 {GPU} at once; 12 are free, but not where its pods fit" in said(found)


def test_nodes_are_counted_by_placing_the_gang():
    assert report(CLUSTER, gang(minimum=10, pods=10)).remedies[0].summary.startswith("Add 4 nodes")


def test_only_the_minimum_has_to_fit_and_then_no_pod_is_said_to_fit_now():
    found = report(CLUSTER, gang(minimum=3))
    assert codes(found) == {"gang-held"} and "room for its 3 pods" in said(found)


def test_members_that_run_count_toward_the_minimum():
    the_group, first, *rest = gang()
    found = report(CLUSTER, the_group, build.running(first, "a"), rest)
    assert f"needs 12 {GPU} at once, and 8 are free" in said(found)


def test_a_group_of_one_is_no_gang():
    assert not any(code.startswith("gang") for code in codes(report(gang(minimum=1, pods=1))))


def test_a_gang_with_too_few_pods():
    found = report(CLUSTER, gang("coscheduling", pods=2))
    assert found.problems[0].why == ["Gang llama needs 4 pods to start, and has 2."]
    assert not found.problems[0].expected


def test_without_its_group_the_minimum_comes_from_the_message_or_is_unknown():
    assert "needs 16" in said(
        report(CLUSTER, gang(says="pod group is not ready, 4 Pending, 4 minAvailable")[1:])
    )
    assert codes(report(CLUSTER, gang()[1:])) == {"gang-held"}


def test_a_volcano_job_that_has_no_pods_yet():
    pending = group(VOLCANO, {"phase": "Pending"}, minMember=8, minResources={GPU: "32"})
    found = report(CLUSTER, build.owned(pending, OWNER))
    assert found.problems[0].workloads == ["TrainJob/ml/llama"]
    assert f"needs 32 {GPU} at once, and 12 are free" in said(found)
    assert found.remedies[0].summary.startswith("Add 3 nodes")


@pytest.mark.parametrize(
    ("state", "code", "command"),
    [
        ({"state": "Closed"}, "gang-queue-closed", "OpenQueue"),
        ({"capability": 4}, "gang-queue-too-small", '"value":"8"'),
        ({"capability": 8, "allocated": 4}, "gang-queued", "describe queues"),
    ],
)
def test_a_volcano_queue_comes_before_room(state, code, command):
    found = report(CLUSTER, queue(**state), gang(minimum=2, pods=2))
    assert (codes(found), found.problems[0].expected) == ({code}, code == "gang-queued")
    assert command in found.remedies[0].commands[0]


def test_a_member_that_no_node_suits_is_not_a_lack_of_room():
    the_group, *members = gang(minimum=2, pods=2)
    members[0]["spec"]["nodeSelector"] = {"rack": "7"}
    found = report(CLUSTER, the_group, members)
    assert "gang-member-blocked" in codes(found) and not codes(found) & {"gang-lacks-room", "fits-now"}
    assert len(found.problems) == 1 and "rack=7" in found.problems[0].why[0]


def test_one_namespaces_pods_give_an_upper_bound():
    found = report(gang(), recorded={"Pod": Coverage.PARTIAL}, listed_in={"Pod": [q.NAMESPACE]})
    assert "at once, and at most 8 are free" in said(found)


def test_claimed_devices_are_what_a_gang_lacks():
    the_group, *members = gang(minimum=3, pods=3)
    claims = [d.claim(pod["metadata"]["name"], d.ask(2), namespace=q.NAMESPACE) for pod in members]
    for pod in members:
        pod["spec"] |= {"containers": [k.container()], "resourceClaims": d.named(pod["metadata"]["name"])}
    found = report(d.device_class(), d.resource_slice("a", d.gpus(4)), claims, the_group, members)
    assert f"needs 6 {d.DRIVER} devices at once, and 4 are free" in said(found)
    assert found.remedies[0].summary.startswith("Add 1 node")
