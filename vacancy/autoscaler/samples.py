"""Cluster Autoscaler's template node: a member of the group, as it would be when new."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.autoscaler.flags import Flags
from vacancy.autoscaler.supply import Blueprint
from vacancy.cluster.node import Node
from vacancy.cluster.selectors import Taint
from vacancy.simulate.nodes import in_zone, node_like, transient

DELETING = "ToBeDeletedByClusterAutoscaler"
_MOST_VARIANTS = 12
_TRANSIENT = frozenset(
    {
        "DeletionCandidateOfClusterAutoscaler",
        "NodeWithImpairedVolumes",
        "cloud.google.com/impending-node-termination",
        "node.cloudprovider.kubernetes.io/uninitialized",
    }
)
_PREFIXES = tuple(
    f"{kind}-taint.cluster-autoscaler.kubernetes.io/" for kind in ("ignore", "startup", "status")
)


def samples(group: str, members: Sequence[Node], flags: Flags, zone: str = "") -> list[Blueprint]:
    """One for each zone and instance type among the members, or moved to `zone`."""
    if not members:
        return []
    healthy = [node for node in members if node.ready and not node.spec.unschedulable] or members
    taints = _usual_taints(healthy, flags)
    models = {(zone or node.zone, node.instance_type): node for node in reversed(healthy)}
    chosen = sorted(models)[:_MOST_VARIANTS]
    return [_sample(group, index, models[key], taints, zone) for index, key in enumerate(chosen)]


def _usual_taints(nodes: Sequence[Node], flags: Flags) -> tuple[Taint, ...]:
    """A taint that someone put on one node does not describe the group."""
    counts: Counter[tuple[Taint, ...]] = Counter()
    for taints, number in Counter(node.spec.taints for node in nodes).items():
        counts[_lasting(taints, flags)] += number
    return max(counts, key=lambda taints: (counts[taints], -len(taints)))


def _lasting(taints: tuple[Taint, ...], flags: Flags) -> tuple[Taint, ...]:
    keys = _TRANSIENT.union(flags.every("ignore-taint", "startup-taint", "status-taint"))
    prefixes = (*_PREFIXES, *flags.every("startup-taint-prefix"))
    return tuple(t for t in taints if not (transient(t) or t.key in keys or t.key.startswith(prefixes)))


def _sample(group: str, index: int, model: Node, taints: tuple[Taint, ...], zone: str) -> Blueprint:
    node = node_like(model, f"new-{group}-{index}", in_zone(model, zone) if zone else {})
    return Blueprint(group, replace(node, spec=replace(node.spec, taints=taints)), like=model.name)
