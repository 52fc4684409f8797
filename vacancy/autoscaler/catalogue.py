"""The instance types open to a node class, as columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from vacancy.autoscaler.choices import Rules, canonical_key
from vacancy.autoscaler.instances import PREFIX, InstanceType, Sizing, decided_by_type, name_labels, table
from vacancy.autoscaler.supply import capacity_of
from vacancy.cluster.node import INSTANCE_TYPE, Node
from vacancy.cluster.quantity import STORAGE, Amounts, amounts
from vacancy.cluster.selectors import Requirement
from vacancy.fit.arrays import Ints, Mask, ints


class Catalogue:
    def __init__(self, types: Iterable[InstanceType], *, complete: bool) -> None:
        self.types = sorted(types, key=lambda each: each.order)
        self.complete = complete
        self._masks: dict[tuple[str, Requirement], Mask] = {}
        self._columns: dict[tuple[str, str], Ints] = {}

    @staticmethod
    def of(sizing: Sizing | None, own: Sequence[Node], others: Sequence[Node]) -> "Catalogue":
        """`own` nodes are of this class. Without `sizing` the cloud is not AWS, and only they are known."""
        types = {name: sizing.estimate(row) for name, row in table().items()} if sizing else {}
        for node in _one_per_type(node for node in others if node.instance_type in types):
            # The disk is the class's choice, so another group's node says nothing of it.
            disk = {STORAGE: types[node.instance_type].allocatable[STORAGE]}
            measured = _measured(node, types[node.instance_type])
            types[measured.name] = replace(measured, allocatable=measured.allocatable | disk)
        for node in _one_per_type(own):
            measured = _measured(node, types.get(node.instance_type))
            types[measured.name] = measured
        return Catalogue(types.values(), complete=sizing is not None)

    def meeting(self, rules: Rules) -> Mask:
        mask = np.ones(len(self.types), np.bool_)
        for key, group in rules.items():
            for rule in group if decided_by_type(key) else ():
                if (key, rule) not in self._masks:
                    accepted = [rule.accepts(each.labels.get(key)) for each in self.types]
                    self._masks[key, rule] = np.array(accepted, np.bool_)
                mask &= self._masks[key, rule]
        return mask

    def unlisted(self, rules: Rules) -> list[str]:
        """Types and families that the rules name and the catalogue lacks."""
        return [
            value
            for key in (INSTANCE_TYPE, PREFIX + "family")
            for rule in rules.get(key, ())
            for value in (rule.values if rule.operator == "In" else ())
            if not self.meeting({key: (Requirement(key, "In", (value,)),)}).any()
        ]

    def column(self, part: str, resource: str) -> Ints:
        """Every type's `capacity` or `allocatable`."""
        if (part, resource) not in self._columns:
            self._columns[part, resource] = ints(
                [getattr(each, part).get(resource, 0) for each in self.types]
            )
        return self._columns[part, resource]

    def holding(self, needs: Mapping[str, int], among: Mask) -> Mask:
        for resource, value in needs.items():
            among = among & (self.column("allocatable", resource) >= value)
        return among

    def under(self, remaining: Amounts) -> Mask:
        """Limits count a node's whole capacity, not what its pods request."""
        mask = np.ones(len(self.types), np.bool_)
        for resource, left in remaining.items():
            mask &= left >= (1 if resource == "nodes" else self.column("capacity", resource))
        return mask

    def nearest(self, needs: Mapping[str, int], among: Mask) -> InstanceType:
        """The type that meets the greatest share of `needs`."""
        shares = (
            np.minimum(self.column("allocatable", name) / size, 1) for name, size in needs.items() if size
        )
        return self.types[int(np.where(among, sum(shares), -1).argmax())]


def _one_per_type(nodes: Iterable[Node]) -> Iterable[Node]:
    ready_last = sorted((node for node in nodes if node.status.allocatable), key=lambda node: node.ready)
    return {node.instance_type: node for node in ready_last}.values()


def _measured(node: Node, estimate: InstanceType | None) -> InstanceType:
    base = estimate or InstanceType("", dict(name_labels(node.instance_type)), {}, {})
    labels = {canonical_key(key, auto_mode=True): value for key, value in node.labels.items()}
    return InstanceType(
        node.instance_type,
        base.labels | {key: value for key, value in labels.items() if decided_by_type(key)},
        base.capacity | capacity_of(node),
        base.allocatable | amounts(node.status.allocatable),
        like=node.name,
    )
