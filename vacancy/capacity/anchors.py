"""Nodes that a plan must not drain, whatever room there is elsewhere."""

from collections.abc import Iterator

import numpy as np

from vacancy.cluster.node import CONTROL_PLANE, Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.cluster.wording import listed
from vacancy.fit.cluster import Cluster
from vacancy.fit.verdict import held
from vacancy.simulate.budgets import covering, exhausted, refusing
from vacancy.simulate.eviction import Hindrance, hindrances, marked_safe

# An emptyDir is not among them: the restart that applies a new request empties it anyway.
_HONOURED = {
    Hindrance.NOT_SAFE_TO_EVICT: "is annotated not to be evicted",
    Hindrance.DO_NOT_DISRUPT: "is annotated not to be evicted",
    Hindrance.DO_NOT_EVICT: "is annotated not to be evicted",
    Hindrance.RUNS_TO_COMPLETION: "is annotated to run to completion",
    Hindrance.NO_CONTROLLER: "has no controller to replace it",
    Hindrance.CONTROLLER_GONE: "has no controller to replace it",
    Hindrance.OWNER_UNKNOWN: "is known only from the node's description",
    Hindrance.HOST_PATH: "keeps data on the node, in a hostPath volume",
}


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
    if any(label in node.labels for label in CONTROL_PLANE):
        return "it runs the control plane"
    if node.virtual:
        return "it is a virtual node"
    return "it is annotated to stay" if "true" in (notes.scale_down_disabled, notes.do_not_disrupt) else ""


def _stuck_pods(cluster: Cluster) -> Iterator[tuple[int, str]]:
    pods = cluster.pods.items
    yield from ((row, reason) for row, pod in enumerate(pods) if (reason := _pod_reason(pod, cluster)))
    for row in _guarded(cluster):
        if budgets := refusing(pods[row], covering(pods[row], cluster.snapshot)):
            yield row, f"has a budget, {listed(each.name for each in budgets)}, that allows no eviction"


def _guarded(cluster: Cluster) -> list[int]:
    """The few pods that are worth asking about: those under an exhausted budget, or under two."""
    weight = np.zeros(len(cluster.pods), np.int64)
    for budget in cluster.snapshot.all(PodDisruptionBudget):
        weight[cluster.pods.matching(budget.spec.selector, [budget.namespace])] += 1 + exhausted(budget)
    return np.flatnonzero(weight > 1).tolist()


def _pod_reason(pod: Pod, cluster: Cluster) -> str:
    if pod.spec.resource_claims:
        return "has a device claim"
    if held(pod):
        return "is placed by rules that are not simulated"
    if not (found := hindrances(pod, cluster.snapshot)):
        return ""
    found -= {Hindrance.HOST_PATH} if marked_safe(pod) else set()
    return next((words for each, words in _HONOURED.items() if each in found), "")
