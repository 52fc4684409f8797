import textwrap
from datetime import UTC, datetime

import pytest

from tests.build import running
from tests.corpus import CANARY
from tests.intake.samples import MESSAGE, NODE_DESCRIPTION, POD_DESCRIPTION, as_json, gap_codes, keys
from tests.lab import objects as k
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.requests import pod_requests
from vacancy.cluster.selectors import Toleration

BOTH = f"{NODE_DESCRIPTION}\n\n{POD_DESCRIPTION}"
TRAINER = {"cpu": 2000, "memory": 4 * 2**30, "nvidia.com/gpu": 2}


def test_a_node(given):
    snapshot = given(NODE_DESCRIPTION)
    [node] = snapshot.all(Node)
    assert node.labels == {"kubernetes.io/hostname": "gpu-1", "node-role.kubernetes.io/worker": ""}
    assert str(node.spec.taints[0]) == "dedicated=gpu:NoSchedule"
    assert (node.spec.unschedulable, node.ready, node.status.allocatable["cpu"]) == (True, True, "3920m")
    assert snapshot.captured_at == datetime(2026, 3, 9, 9, 30, tzinfo=UTC)


def test_a_nodes_table_adds_up_to_its_allocated_resources(given):
    requests = {pod.key: pod_requests(pod) for pod in given(NODE_DESCRIPTION).all(Pod)}
    assert requests == {"kube-system/proxy-1": {"cpu": 100}, "ml/trainer": TRAINER}


def test_a_pod(given):
    [pod] = given(POD_DESCRIPTION).all(Pod)
    assert (pod.key, pod.priority, pod.controller.name) == ("shop/api-7d9c-x2k4q", 100, "api-7d9c")
    assert pod_requests(pod) == {"cpu": 1500, "memory": 2**30}
    assert pod.spec.node_selector == {"disk": "ssd"}
    assert [port.host_port for port in pod.spec.containers[0].ports] == [8080]
    assert [pod.claim_name(volume) for volume in pod.spec.volumes] == ["api-data", None]
    assert pod.metadata.annotations.limit_ranger == "LimitRanger plugin set: cpu request for container app"
    assert CANARY not in repr(pod)


def test_a_pods_rules(given):
    [pod] = given(POD_DESCRIPTION).all(Pod)
    assert pod.spec.tolerations == (
        Toleration("", "Exists", "", "NoExecute"),
        Toleration("dedicated", "Equal", "gpu", "NoSchedule"),
        Toleration("node.kubernetes.io/not-ready", "Exists", "", "NoExecute", 300),
    )
    [spread] = pod.spec.topology_spread_constraints
    assert (spread.topology_key, spread.max_skew) == ("zone", 2)
    assert str(spread.label_selector) == "app=api, tier in (a, b)"


def test_the_recorded_message_is_the_schedulers_latest(given):
    assert given(POD_DESCRIPTION).all(Pod)[0].unscheduled.message == MESSAGE


def test_what_describe_cannot_show_is_a_gap(given):
    assert gap_codes(given(BOTH)) == ["described-pods"]
    assert gap_codes(given(POD_DESCRIPTION)) == ["pods-partial", "described-pods"]


@pytest.mark.parametrize(
    "pasted",
    [
        f"➜  ~ k describe no gpu-1\n{NODE_DESCRIPTION}➜  ~ k describe po api\n{POD_DESCRIPTION}➜  ~",
        f"Here is the node:\n```\n{NODE_DESCRIPTION}```\nand the pod:\n```text\n{POD_DESCRIPTION}```\n",
        textwrap.indent(BOTH, "    "),
        BOTH.replace("\n", "  \n\n"),
        BOTH.replace("\n", "\r\n").encode("utf-16"),
        BOTH.replace("  ", "\N{NO-BREAK SPACE} "),
        BOTH.replace(
            "                  note:", '                  last: {"kind":"Pod"}\n      kind: x\n   note:'
        ),
    ],
)
def test_a_pasted_copy_reads_the_same(given, pasted):
    assert list(given(pasted).objects()) == list(given(BOTH).objects())


def test_the_real_object_replaces_its_row_and_nothing_counts_twice(given):
    requests = {"requests": {"cpu": "2", "memory": "4Gi", "nvidia.com/gpu": "2"}}
    snapshot = given(NODE_DESCRIPTION, as_json(running(k.pod("trainer", "ml", resources=requests), "gpu-1")))
    assert keys(snapshot, Pod) == ["kube-system/proxy-1", "ml/trainer"]
    assert snapshot.get(Pod, "trainer", "ml").labels == {"app": "trainer"}
    assert pod_requests(snapshot.get(Pod, "proxy-1", "kube-system")) == {"cpu": 100}


def test_a_shortened_table_gives_a_lower_bound(given):
    lines = [line if "trainer" not in line else "  ..." for line in NODE_DESCRIPTION.splitlines()]
    snapshot = given("\n".join(lines))
    assert (keys(snapshot, Pod), snapshot.coverage(Pod)) == (["kube-system/proxy-1"], "partial")


def test_a_shortened_pod_keeps_its_recorded_message(given):
    head, tail = POD_DESCRIPTION.partition("Containers:")[0], POD_DESCRIPTION.partition("Events:")[2]
    assert given(f"{head}...\nEvents:{tail}").all(Pod)[0].unscheduled.message == MESSAGE
