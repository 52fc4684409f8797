"""What a node class can launch: instance types as columns, and where and how they are sold."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from vacancy.autoscaler.interface import NODES, capacity_of
from vacancy.autoscaler.karpenter.clouds import Cloud
from vacancy.autoscaler.karpenter.instance_types import TYPE_LABELS, InstanceType, tabulated_names
from vacancy.autoscaler.karpenter.requirements import (
    ANYTHING,
    ARCH,
    WELL_KNOWN,
    Requirements,
    ValueSet,
    plain,
    requirements_of,
)
from vacancy.cluster.karpenter import Image
from vacancy.cluster.meta import Labels
from vacancy.cluster.node import INSTANCE_TYPE, Node
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, amounts
from vacancy.fit.arrays import Ints, Mask, ints


class Catalogue:
    def __init__(self, cloud: Cloud, types: Iterable[InstanceType], images: Sequence[Image] = ()) -> None:
        self.cloud, self._images = cloud, images
        self.types = list(types)  # the smallest first
        self.complete = bool(cloud.type_prefix)
        self.everything: Mask = np.ones(len(self.types), np.bool_)
        self._keys = {
            INSTANCE_TYPE,
            ARCH,
            *(cloud.type_prefix + name for name in TYPE_LABELS if self.complete),
        }
        self._masks: dict[object, Mask] = {}
        self._columns: dict[tuple[str, str], Ints] = {}

    @staticmethod
    def in_use(cloud: Cloud, nodes: Iterable[Node]) -> "Catalogue":
        """For a cloud whose types are not tabulated."""
        ready_last = sorted((node for node in nodes if node.status.allocatable), key=lambda node: node.ready)
        types = (
            _measured(node, cloud) for node in {each.instance_type: each for each in ready_last}.values()
        )
        return Catalogue(
            cloud, sorted(types, key=lambda t: (t.capacity.get(CPU, 0), t.capacity.get(MEMORY, 0)))
        )

    def decides(self, key: str) -> bool:
        """Whether a node's instance type gives it this label, or denies it."""
        from_nodes = (
            not self.complete and key.startswith(self.cloud.well_known) and not key.endswith("nodeclass")
        )
        return from_nodes or key in self._keys

    def well_known(self, key: str) -> bool:
        return key in WELL_KNOWN or key in self._keys or key.startswith(self.cloud.well_known)

    def meeting(self, requirements: Requirements) -> Mask:
        mask = self.everything
        for key, values in requirements.items():
            mask = mask & self._accepted(key, values) if self.decides(key) else mask
        return mask

    def _accepted(self, key: str, values: ValueSet) -> Mask:
        if (key, values) not in self._masks:
            labels = [each.labels.get(key) for each in self.types]
            accepted = set(filter(values.accepts, set(labels)))
            self._masks[key, values] = np.array([label in accepted for label in labels], np.bool_)
        return self._masks[key, values]

    def sold_as(self, capacity_type: str) -> Mask:
        if capacity_type not in self._masks:
            self._masks[capacity_type] = np.array([capacity_type in t.sold_as for t in self.types], np.bool_)
        return self._masks[capacity_type]

    @cached_property
    def bootable(self) -> Mask:
        """Karpenter looks for an image only once it has chosen the types."""
        masks = [self.meeting(requirements_of(map(plain, image.requirements))) for image in self._images]
        return np.logical_or.reduce(masks) if masks else self.everything

    @cached_property
    def modest(self) -> Mask:
        """Without GPUs or accelerators, and no larger than the common families go."""
        return np.array(
            [not t.has_devices and t.capacity.get(CPU, 0) <= 64_000 for t in self.types], np.bool_
        )

    def named(self, names: Iterable[str]) -> Mask:
        return self._accepted(INSTANCE_TYPE, ValueSet(frozenset(names), complement=False))

    def alike(self, name: str, resource: str) -> Mask:
        """The types that are sold with as much of a resource as this one."""
        key = (
            self.cloud.type_prefix + resource
            if self.decides(self.cloud.type_prefix + resource)
            else INSTANCE_TYPE
        )
        sizes = frozenset(each.labels[key] for each in self.types if each.name == name)
        return self._accepted(key, ValueSet(sizes, complement=False))

    def values(self, key: str, among: Mask) -> set[str]:
        labels = (self.types[row].labels for row in np.flatnonzero(among).tolist())
        return {each[key] for each in labels if key in each}

    def unlisted(self, requirements: Requirements) -> list[str]:
        """Types and families that are asked for by name, and that the table lacks."""
        keys = (INSTANCE_TYPE, f"{self.cloud.type_prefix}family")
        named = (value for key in keys for value in requirements.get(key, ANYTHING).choices)
        return [value for value in named if value not in tabulated_names()]

    def column(self, part: str, resource: str) -> Ints:
        """Every type's `capacity` or `allocatable`."""
        if (part, resource) not in self._columns:
            self._columns[part, resource] = ints(
                [getattr(each, part).get(resource, 0) for each in self.types]
            )
        return self._columns[part, resource]

    def under(self, headroom: Mapping[str, int]) -> Mask:
        """Limits count a node's whole capacity, not what its pods request."""
        mask = self.everything
        for resource, left in headroom.items():
            mask = mask & (left >= (1 if resource == NODES else self.column("capacity", resource)))
        return mask


def _measured(node: Node, cloud: Cloud) -> InstanceType:
    labels: Labels = {
        key: value for key, value in node.labels.items() if key == ARCH or key.startswith(cloud.well_known)
    }
    sizes: tuple[Amounts, Amounts] = capacity_of(node), amounts(node.status.allocatable)
    # Huge pages are set up on a node after Karpenter has chosen it.
    capacity, allocatable = (
        {k: v for k, v in each.items() if v and k != NODES and "hugepages" not in k} for each in sizes
    )
    return InstanceType(
        node.instance_type, labels | {INSTANCE_TYPE: node.instance_type}, capacity, allocatable
    )
