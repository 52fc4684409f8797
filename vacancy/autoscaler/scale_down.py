"""Why each node is not removed."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from vacancy.autoscaler.disruption import Consolidation
from vacancy.autoscaler.drainability import Drainability
from vacancy.autoscaler.installation import version
from vacancy.autoscaler.node_groups import NodeGroup
from vacancy.autoscaler.pool import Pool
from vacancy.autoscaler.presence import Presence
from vacancy.autoscaler.results import Hold, KeptNode
from vacancy.autoscaler.samples import DELETING
from vacancy.autoscaler.supply import Supplier
from vacancy.autoscaler.tenancy import Tenancy
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster

MOST_NODES = 500
# Moving a pod costs a pass over every node, so only the emptiest nodes are rehearsed.
_MOST_MOVES = 200
_MOST_OF_A_KIND = 2
_EVENTS = ("DisruptionBlocked", "Unconsolidatable", "ScaleDown", "ScaleDownFailed", "FailedDraining")
_LEAVING = (DELETING, "karpenter.sh/disrupted", "karpenter.sh/disruption")


def kept_nodes(
    cluster: Cluster, presence: Presence, suppliers: Sequence[Supplier]
) -> tuple[list[KeptNode], int]:
    """The emptiest nodes, and how many busier ones are left out."""
    shares = [
        cluster.requested(name) / np.maximum(cluster.nodes.allocatable(name), 1) for name in (CPU, MEMORY)
    ]
    utilisation = np.maximum(*shares)
    keeper = _Keeper(cluster, presence, suppliers)
    rows = np.argsort(utilisation, kind="stable")[:MOST_NODES].tolist()
    return [keeper.kept(row, float(utilisation[row])) for row in rows], len(cluster.nodes) - len(rows)


class _Keeper:
    def __init__(self, cluster: Cluster, presence: Presence, suppliers: Sequence[Supplier]) -> None:
        self.cluster, self.presence = cluster, presence
        self.supplier_of = {node.name: supplier for supplier in suppliers for node in supplier.members}
        self.rules = {supplier: self._rules(supplier) for supplier in suppliers if supplier.members}
        self.unmapped = any(supplier.group.nodes and not supplier.members for supplier in suppliers)
        self.moves_left = _MOST_MOVES

    def _rules(self, supplier: Supplier) -> Consolidation | Drainability:
        snapshot = self.cluster.snapshot
        if isinstance(supplier, Pool):
            return Consolidation(supplier, snapshot)
        assert isinstance(supplier, NodeGroup)
        own = self.presence.controllers[supplier.group.controller].version
        # Its releases follow Kubernetes'.
        return Drainability(supplier.flags, version(own) or version(snapshot.server_version) or (1, 33))

    def kept(self, row: int, utilisation: float) -> KeptNode:
        node = self.cluster.nodes.items[row]
        supplier = self.supplier_of.get(node.name)
        summary, holds = self._why(Tenancy(self.cluster, row, supplier))
        return KeptNode(
            node=node.name,
            group=supplier.group.name if supplier else "",
            utilisation=round(utilisation, 3),
            summary=summary,
            holds=holds,
            recorded=next(
                (event.message[:500] for event in self.presence.records.about(node.ref, *_EVENTS)), ""
            ),
        )

    def _why(self, tenancy: Tenancy) -> tuple[str, list[Hold]]:
        supplier, node = tenancy.supplier, tenancy.node
        if node.terminating or any(taint.key in _LEAVING for taint in node.spec.taints):
            return "It is being removed.", []
        if supplier is None:
            if self.presence.unlisted or self.unmapped:
                return "The snapshot does not show whether an autoscaler manages it.", []
            return "", [Hold("unmanaged", "No autoscaler manages it.")]
        controller, rules = self.presence.controllers[supplier.group.controller], self.rules[supplier]
        down = [Hold("controller-down", f"{controller.name} is not running.")] if controller.down else []
        if holds := down + _abridged(rules.holds(tenancy)):
            return "", holds
        return self._rehearse(tenancy, rules.movers(tenancy))

    def _rehearse(self, tenancy: Tenancy, movers: list[Pod]) -> tuple[str, list[Hold]]:
        if not self.cluster.snapshot.knows(Pod):
            return "Nothing in view holds it, but some of its pods may not be in the snapshot.", []
        if len(movers) > self.moves_left:
            return "Nothing holds it, if its pods fit elsewhere, which was not simulated.", []
        self.moves_left -= len(movers)
        if movers and (pod := tenancy.stranded(movers)):
            cheaper = " Only a cheaper node could replace it." if isinstance(tenancy.supplier, Pool) else ""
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
