"""Which of the instance types that would do is named, and the node that it becomes in a pool."""

from collections.abc import Sequence

import numpy as np

from vacancy.autoscaler.interface import NODES
from vacancy.autoscaler.karpenter.catalogue import Catalogue
from vacancy.autoscaler.karpenter.instance_types import InstanceType
from vacancy.autoscaler.karpenter.requirements import ALIASES, AZURE_DISK_ZONE, CAPACITY_TYPE, NO_ZONE
from vacancy.autoscaler.karpenter.scope import PoolScope
from vacancy.cluster.karpenter import NodePool
from vacancy.cluster.meta import Labels, Metadata
from vacancy.cluster.node import HOSTNAME, Node, NodeSpec, NodeStatus
from vacancy.cluster.quantity import Amounts, ResourceList, canonical
from vacancy.fit.arrays import Ints, Mask
from vacancy.simulate.node_template import NodeTemplate

LIFECYCLE_LABELS = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
_COMMON = tuple(f"{category}{generation}." for category in "cmr" for generation in ("5", "6i", "7i"))
_SHORTLIST = 5


class PoolTemplates:
    def __init__(self, pool: NodePool, members: Sequence[Node], catalogue: Catalogue) -> None:
        self._pool, self._catalogue = pool, catalogue
        self._in_use = {
            node.instance_type: node.name for node in sorted(members, key=lambda node: node.ready)
        }
        self._smallest: dict[bytes, InstanceType] = {}
        self._made: dict[object, NodeTemplate] = {}
        self._scoped: dict[tuple[InstanceType, PoolScope], list[NodeTemplate]] = {}

    def smallest(self, types: Mask) -> InstanceType:
        """Karpenter takes the cheapest. A snapshot has no prices, so the smallest few stand in."""
        rows = types.nonzero()[0][:_SHORTLIST]
        if (key := rows.tobytes()) not in self._smallest:
            self._smallest[key] = self._plainest(rows)
        return self._smallest[key]

    def usual(self, types: Mask) -> InstanceType:
        return self._plainest(np.flatnonzero(types))

    def sized(self, types: Mask, held: Ints, replicas: int, headroom: Amounts) -> InstanceType:
        """A type in use, if the limits allow enough of it; otherwise the least that holds the most."""
        for row in np.flatnonzero(types & self._catalogue.named(self._in_use)).tolist():
            kind, number = self._catalogue.types[row], -(-replicas // max(1, int(held[row])))
            if all(
                number * (kind.capacity | {NODES: 1}).get(name, 0) <= left for name, left in headroom.items()
            ):
                return kind
        # Only a pod that needs them justifies a GPU, or a node far beyond the common sizes.
        types = modest if (modest := types & self._catalogue.modest).any() else types
        return self.smallest(types & (held >= min(replicas, held[types].max())))

    def _plainest(self, rows: Ints) -> InstanceType:
        types: list[InstanceType] = [self._catalogue.types[row] for row in rows.tolist()]
        return min(
            types,
            key=lambda t: (
                t.name not in self._in_use,
                t.has_devices,
                t.dated,
                not t.name.startswith(_COMMON),
            ),
        )

    def of(self, kind: InstanceType, scope: PoolScope) -> list[NodeTemplate]:
        """One for each zone. If no offering is left, they are the pool's nearest."""
        scope = scope.alike
        if (kind, scope) not in self._scoped:
            offered = scope.offerings or (scope.pool or scope).offerings or scope.offered.each
            sold = [each for each in offered if each[CAPACITY_TYPE] in kind.sold_as] or offered
            chosen = {
                key: values.example()
                for key, values in scope.requirements.items()
                if not scope.catalogue.decides(key)
            }
            labels = {key: value for key, value in chosen.items() if value is not None}
            first = [each for each in sold if each[CAPACITY_TYPE] == sold[0][CAPACITY_TYPE]]
            self._scoped[kind, scope] = [self._template(kind, labels | each) for each in first]
        return self._scoped[kind, scope]

    def _template(self, kind: InstanceType, chosen: Labels) -> NodeTemplate:
        key = (kind, *sorted(chosen.items()))
        if key not in self._made:
            name, like = f"new-{self._pool.name}-{len(self._made)}", self._in_use.get(kind.name, "")
            node = Node(
                metadata=Metadata(name, labels=_published(chosen | kind.labels) | {HOSTNAME: name}),
                spec=NodeSpec(taints=self._pool.spec.template.spec.taints),
                status=NodeStatus(
                    allocatable=_quantities(kind.allocatable), capacity=_quantities(kind.capacity)
                ),
                modelled_on=like,
            )
            self._made[key] = NodeTemplate(node=node, group=self._pool.name, like=like, estimated=not like)
        return self._made[key]


def _published(labels: Labels) -> Labels:
    """With the labels that the kubelet and storage drivers add."""
    labels = (
        labels | LIFECYCLE_LABELS | {alias: labels[key] for alias, key in ALIASES.items() if key in labels}
    )
    return labels | ({AZURE_DISK_ZONE: ""} if labels.get(AZURE_DISK_ZONE) == NO_ZONE else {})


def _quantities(sizes: Amounts) -> ResourceList:
    return {name: canonical(name, max(0, value)) for name, value in sizes.items()}
