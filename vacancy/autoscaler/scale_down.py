"""Why each node is not removed."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from vacancy.autoscaler.discovery import Autoscalers
from vacancy.autoscaler.interface import NodeGroup
from vacancy.autoscaler.results import Hold, KeptNode
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster

MOST_NODES = 500
# Moving a pod costs a pass over every node, so only the emptiest nodes are rehearsed.
_MOST_MOVES = 200
_MOST_OF_A_KIND = 2
_REFUSALS = ("DisruptionBlocked", "Unconsolidatable", "ScaleDownFailed", "FailedDraining")
_LEAVING = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption")


def kept_nodes(cluster: Cluster, autoscalers: Autoscalers) -> tuple[list[KeptNode], int]:
    """The emptiest nodes, and how many busier ones are left out."""
    shares = [
        cluster.requested(name) / np.maximum(cluster.nodes.allocatable(name), 1) for name in (CPU, MEMORY)
    ]
    utilisation = np.maximum(*shares)
    scale_down = _ScaleDown(cluster, autoscalers)
    rows = np.argsort(utilisation, kind="stable")[:MOST_NODES].tolist()
    return [scale_down.kept(row, float(utilisation[row])) for row in rows], len(cluster.nodes) - len(rows)


class _ScaleDown:
    def __init__(self, cluster: Cluster, autoscalers: Autoscalers) -> None:
        self.cluster, self.autoscalers = cluster, autoscalers
        self.group_of = {node.name: group for group in autoscalers.groups for node in group.members}
        self.unmapped = any(group.summary.nodes and not group.members for group in autoscalers.groups)
        self.moves_left = _MOST_MOVES

    def kept(self, row: int, utilisation: float) -> KeptNode:
        node = self.cluster.nodes.items[row]
        group = self.group_of.get(node.name)
        summary, holds = self._why(node, row, group)
        recorded = ""
        for events in (each.presence.events for each in self.autoscalers.active):
            for event in events.about(node.ref, "ScaleDown", *_REFUSALS)[:1]:
                recorded = event.message[:500]
                # It knows prices and settings that a snapshot does not.
                if event.reason in _REFUSALS and not events.stale(event):
                    holds.append(Hold("recorded", f"The autoscaler recorded: “{recorded}”.", node.ref))
        return KeptNode(
            node=node.name,
            group=group.name if group else "",
            utilisation=round(utilisation, 3),
            summary="" if holds else summary,
            holds=holds,
            recorded=recorded,
        )

    def _why(self, node: Node, row: int, group: NodeGroup | None) -> tuple[str, list[Hold]]:
        if node.terminating or any(taint.key in _LEAVING for taint in node.spec.taints):
            return "It is being removed.", []
        if group is None:
            if self.unmapped or not self.autoscalers.lists_every_group:
                return "The snapshot does not show whether an autoscaler manages it.", []
            return "", [Hold("unmanaged", "No autoscaler manages it.")]
        controller = self.autoscalers.controller(group)
        down = [Hold("controller-down", f"{controller.name} is not running.")] if controller.down else []
        if holds := down + _abridged(group.holds(self.cluster, row)):
            return "", holds
        return self._rehearse(row, group)

    def _rehearse(self, row: int, group: NodeGroup) -> tuple[str, list[Hold]]:
        if not self.cluster.snapshot.knows(Pod):
            return "Nothing in view holds it, but some of its pods may not be in the snapshot.", []
        movers = group.movers(self.cluster, row)
        if any(self.cluster.pods.items[each].tabled for each in movers):
            return "Nothing in view holds it, but the snapshot has only the names and sizes of its pods.", []
        if len(movers) > self.moves_left:
            return "Nothing holds it, if its pods fit elsewhere, which was not simulated.", []
        self.moves_left -= len(movers)
        if movers and (stranded := group.stranded(self.cluster, row, movers)):
            pod = self.cluster.pods.items[stranded[0]]
            cheaper = " Only a cheaper node could replace it." if group.replaces_nodes else ""
            return "", [Hold("no-room", f"No other node would take {pod.key}.{cheaper}", pod.ref)]
        return "Nothing holds it: it should go once the autoscaler's timers run out.", []


def _abridged(holds: Iterable[Hold]) -> list[Hold]:
    seen: Counter[str] = Counter()
    shown = []
    for hold in holds:
        seen[hold.code] += 1
        if seen[hold.code] <= _MOST_OF_A_KIND:
            shown.append(hold)
    if more := seen.total() - len(shown):
        shown.append(Hold("more", f"{count(more, 'more pod')} likewise."))
    return shown
