"""Nodes that a plan must not drain, whatever room there is elsewhere."""

from collections.abc import Iterator

from vacancy.cluster.node import Node
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.fit.cluster import Cluster

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


def anchors(cluster: Cluster) -> dict[int, str]:
    """Each such node's row, with one reason."""
    found = {row: reason for row, node in enumerate(cluster.nodes.items) if (reason := _node_reason(node))}
    for row, reason in _stuck_pods(cluster):
        pod, node = cluster.pods.items[row], int(cluster.node_of[row])
        if node >= 0 and not pod.daemon and not pod.terminating:
            found.setdefault(node, f"{pod.key} {reason}")
    return found


def _node_reason(node: Node) -> str:
    notes = node.metadata.annotations
    if any(label in node.labels for label in _CONTROL_PLANE):
        return "it runs the control plane"
    return "it is annotated to stay" if "true" in (notes.scale_down_disabled, notes.do_not_disrupt) else ""


def _stuck_pods(cluster: Cluster) -> Iterator[tuple[int, str]]:
    yield from ((row, reason) for row, pod in enumerate(cluster.pods.items) if (reason := _pod_reason(pod)))
    for budget in cluster.snapshot.all(PodDisruptionBudget):
        if budget.status.disruptions_allowed < 1:
            rows = cluster.pods.matching(budget.spec.selector, [budget.namespace])
            yield from (
                (row, f"has a budget, {budget.name}, that allows no eviction") for row in rows.tolist()
            )


def _pod_reason(pod: Pod) -> str:
    notes = pod.metadata.annotations
    if notes.safe_to_evict == "false" or "true" in (notes.do_not_disrupt, notes.do_not_evict):
        return "is annotated not to be evicted"
    if pod.controller is None:
        return "has no controller to replace it"
    if pod.spec.scheduler_name not in ("", DEFAULT_SCHEDULER) or pod.spec.resource_claims:
        return "is placed by rules that are not simulated"
    return ""
