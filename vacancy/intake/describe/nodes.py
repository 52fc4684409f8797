"""A described node, and the table of its pods."""

from typing import Any

from vacancy.cluster.node import Node
from vacancy.cluster.pod import ALL_CONTAINERS, Pod
from vacancy.cluster.quantity import amounts
from vacancy.intake.describe.outline import Section, timestamp
from vacancy.intake.findings import NonTerminatedPods
from vacancy.intake.objects import Malformed, build


def read(node: Section) -> Node:
    if not node["Allocatable"].quantities:
        raise Malformed(f"it is cut short: node {node['Name'].value} stops before Allocatable")
    spec = {
        "unschedulable": node["Unschedulable"].yes,
        "taints": [_taint(entry) for entry in node["Taints"].entries],
        "providerID": node["ProviderID"].value,
    }
    status = {
        "capacity": node["Capacity"].quantities,
        "allocatable": node["Allocatable"].quantities,
        "conditions": [_condition(row) for row in node["Conditions"].rows()],
        "nodeInfo": {"kubeletVersion": node["System Info"]["Kubelet Version"].value},
    }
    return build(Node, {"metadata": node.metadata, "spec": spec, "status": status})


def pod_table(node: Section) -> NonTerminatedPods:
    name, table = node["Name"].value, node["Non-terminated Pods"]
    rows = [_pod(words, name) for words in map(str.split, table.lines[2:]) if len(words) >= 10]
    whole = table.value == f"({len(rows)} in total)"
    if not whole and "Allocated resources" not in node:
        raise Malformed(f"it is cut short: node {name} lists {len(rows)} of its pods {table.value}")
    if not whole:  # shortened by whoever pasted it
        return NonTerminatedPods(name, rows, {}, whole=False)
    totals = (words for words in map(str.split, node["Allocated resources"].lines) if len(words) > 2)
    try:
        return NonTerminatedPods(
            name, rows, amounts({words[0]: words[1] for words in totals if words[1][0].isdigit()})
        )
    except ValueError as error:
        raise Malformed(f"Node {name}: {error}, under Allocated resources") from error


def _taint(text: str) -> dict[str, str]:
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def _condition(row: list[str]) -> dict[str, Any]:
    kind, status, heartbeat, transition, reason, message, *_ = row + [""] * 6
    times = {"lastHeartbeatTime": timestamp(heartbeat), "lastTransitionTime": timestamp(transition)}
    return {"type": kind, "status": status, "reason": reason, "message": message, **times}


def _pod(words: list[str], node: str) -> Pod:
    """Each figure is followed by its percentage: CPU requests and limits, then memory's."""
    namespace, name, cpu, _, _, _, memory, *_ = words
    container = {"name": ALL_CONTAINERS, "resources": {"requests": {"cpu": cpu, "memory": memory}}}
    metadata = {"name": name, "namespace": namespace}
    return build(Pod, {"metadata": metadata, "spec": {"nodeName": node, "containers": [container]}})
