"""Published devices as rows. Rows are only ever added, so every fork of a cluster shares one table."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.devices import (
    Device,
    DeviceAttribute,
    DeviceTaintRule,
    NodeSelection,
    ResourceSlice,
    ResourceSliceSpec,
)
from vacancy.cluster.memo import Memo
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.node import Node
from vacancy.cluster.quantity import milli
from vacancy.cluster.selectors import NodeSelector
from vacancy.fit.arrays import Ints, LazyColumn, Mask, ints, mixed, sum_by
from vacancy.fit.nodes import Nodes


@dataclass(eq=False)
class DevicePool:
    """The newest generation of one driver's pool."""

    number: int
    driver: str
    name: str
    incomplete: bool
    invalid: str  # the scheduler's reason
    counters: dict[tuple[str, str], int]  # by counter set and name, in thousandths
    rows: list[int] = field(default_factory=list)

    @property
    def troubled(self) -> bool:
        return self.incomplete or bool(self.invalid)

    def __str__(self) -> str:
        return f"{self.driver}/{self.name}"


@dataclass(eq=False)
class Reach:
    """The devices that one node, or one selector's nodes, can use."""

    number: int
    node: str
    selector: NodeSelector | None
    rows: list[int] = field(default_factory=list)
    pools: dict[DevicePool, None] = field(default_factory=dict)
    slices: list[ResourceSliceSpec] = field(default_factory=list)


class PublishedDevice(NamedTuple):
    spec: Device
    pool: DevicePool
    reach: Reach
    position: int  # within its reach

    def __str__(self) -> str:
        return f"{self.pool}/{self.spec.name}"

    def attribute(self, qualified: str) -> DeviceAttribute | None:
        attributes = self.spec.attributes
        return attributes.get(qualified) or attributes.get(qualified.removeprefix(f"{self.pool.driver}/"))


class Links(NamedTuple):
    """Each node paired with each of its reaches, by node."""

    nodes: Ints
    reaches: Ints


class Inventory(Memo):
    def __init__(self, slices: Iterable[ResourceSlice], rules: Sequence[DeviceTaintRule]) -> None:
        super().__init__()
        self._rules = rules
        self.items: list[PublishedDevice] = []
        self.pools: list[DevicePool] = []
        self.reaches: list[Reach] = []
        self.row: dict[tuple[str, str, str], int] = {}  # by driver, pool and name
        self._reach: dict[tuple[str, NodeSelector | None], Reach] = {}
        self._copies: dict[tuple[str, str], Reach] = {}
        for pool in _pools(each.spec for each in sorted(slices, key=lambda each: each.name)):
            self._publish(pool, self._reach_of)
        self.published = len(self.items)  # later rows belong to simulated nodes
        self.networked = [reach for reach in self.reaches if not reach.node]

    def __len__(self) -> int:
        return len(self.items)

    def column(
        self, name: Hashable, value: Callable[[PublishedDevice], object], dtype: type = np.int64
    ) -> Any:
        return self.remember(name, lambda: LazyColumn(self.items, value, dtype))()

    def kinds(self, name: Hashable, key: Callable[[PublishedDevice], Hashable]) -> tuple[Ints, list[int]]:
        """Devices with equal keys are of one kind. Returns each row's kind, and a row of each kind."""
        known, samples = self.remember(("kinds", name), lambda: (dict[Hashable, int](), list[int]()))

        def kind(device: PublishedDevice) -> int:
            if (number := known.setdefault(key(device), len(known))) == len(samples):
                samples.append(device.reach.rows[device.position])
            return number

        return self.column(("kind", name), kind), samples

    @property
    def reach_of(self) -> Ints:
        return cast(Ints, self.column("reach", lambda device: device.reach.number))

    @property
    def stateful(self) -> Mask:
        """The devices that others can hold in part: those that are shared, and partitions."""

        def divisible(device: PublishedDevice) -> bool:
            return device.spec.allow_multiple_allocations or bool(device.spec.consumes_counters)

        return cast(Mask, self.column("stateful", divisible, np.bool_))

    @property
    def troubled(self) -> Ints:
        """Zero but for the devices of incomplete or invalid pools, where it tells those pools apart."""
        return cast(Ints, self.column("troubled", lambda each: (each.pool.number + 1) * each.pool.troubled))

    def links(self, nodes: Nodes) -> Links:
        """Call this before reading a column: it publishes the devices of simulated nodes."""
        return nodes.remember(self, lambda: self._link(nodes))

    def total(self, nodes: Nodes, rows: Ints, values: Ints | int) -> Ints:
        """Add up these devices' values by node. A networked device counts on each of its nodes."""
        links = self.links(nodes)
        by_reach = sum_by(self.reach_of[rows], values, len(self.reaches))
        return sum_by(links.nodes, by_reach[links.reaches], len(nodes))

    def per_node(self, nodes: Nodes, devices: Mask) -> Ints:
        return self.total(nodes, np.flatnonzero(devices), 1)

    def hardware(self, nodes: Nodes) -> Ints:
        """A number for each node, equal where a new node like either would publish the same devices."""

        def model(device: PublishedDevice) -> Hashable:
            spec = device.spec
            shared = [item for item in spec.attributes.items() if not _is_own(*item, device.reach.node)]
            return device.reach.node and (
                device.pool.driver,
                device.pool.troubled,
                fingerprint((shared, spec.capacity)),
            )

        self.links(nodes)
        return self.total(nodes, np.arange(len(self)), mixed(self.kinds("model", model)[0] + 1))

    def reachable(self, nodes: Nodes, among: Mask) -> Mask:
        """The devices that any of these nodes can use."""
        links = self.links(nodes)
        reached = np.zeros(len(self.reaches), np.bool_)
        reached[links.reaches[among[links.nodes]]] = True
        return reached[self.reach_of]

    def reaches_of(self, nodes: Nodes, node: int) -> list[Reach]:
        links = self.links(nodes)
        start, stop = links.nodes.searchsorted([node, node + 1])
        return [self.reaches[number] for number in links.reaches[start:stop].tolist()]

    def _link(self, nodes: Nodes) -> Links:
        own = nodes.coded(self, self._own_reach)
        rows = [np.flatnonzero(own.present)]
        reaches = [ints(own.values)[own.codes[rows[0]]]]
        for reach in self.networked:
            rows.append(np.flatnonzero(nodes.selected(reach.selector)))
            reaches.append(np.full(len(rows[-1]), reach.number))
        order = np.concatenate(rows).argsort(kind="stable")
        return Links(np.concatenate(rows)[order], np.concatenate(reaches)[order])

    def _own_reach(self, node: Node) -> int | None:
        model = self._reach.get((node.modelled_on or node.name, None))
        if model is None or not node.modelled_on:
            return model.number if model else None
        if (key := (node.name, model.node)) not in self._copies:
            reach = self._copies[key] = self._new_reach(node.name, None)
            for pool in _pools(_copied(each, node.name) for each in model.slices):
                self._publish(pool, lambda _: reach)
        return self._copies[key].number

    def _new_reach(self, node: str, selector: NodeSelector | None) -> Reach:
        self.reaches.append(Reach(len(self.reaches), node, selector))
        return self.reaches[-1]

    def _reach_of(self, where: NodeSelection) -> Reach:
        nowhere = not (where.node_name or where.all_nodes or where.node_selector)
        key = where.node_name, NodeSelector() if nowhere else where.node_selector
        if key not in self._reach:
            self._reach[key] = self._new_reach(*key)
        return self._reach[key]

    def _publish(
        self, slices: Sequence[ResourceSliceSpec], reach_of: Callable[[NodeSelection], Reach]
    ) -> None:
        driver, declared = slices[0].driver, slices[0].pool
        counters = {
            (counter_set.name, name): milli(counter.value)
            for each in slices
            for counter_set in each.shared_counters
            for name, counter in counter_set.counters.items()
        }
        incomplete = len(slices) != declared.resource_slice_count
        pool = DevicePool(len(self.pools), driver, declared.name, incomplete, _invalid(slices), counters)
        self.pools.append(pool)
        for each in slices:
            shared = None if each.per_device_node_selection else reach_of(each)
            if shared:
                shared.slices.append(each)
                shared.pools[pool] = None
            for device in each.devices:
                self._add(device, pool, shared or reach_of(device))

    def _add(self, device: Device, pool: DevicePool, reach: Reach) -> None:
        if taints := [
            each.spec.taint for each in self._rules if each.selects(pool.driver, pool.name, device.name)
        ]:
            device = replace(device, taints=(*device.taints, *taints))
        row = self.row[pool.driver, pool.name, device.name] = len(self.items)
        self.items.append(PublishedDevice(device, pool, reach, len(reach.rows)))
        pool.rows.append(row)
        reach.rows.append(row)
        reach.pools[pool] = None


def _pools(slices: Iterable[ResourceSliceSpec]) -> list[list[ResourceSliceSpec]]:
    """The slices of each pool's newest generation, in the order in which the scheduler searches pools."""
    pools: defaultdict[tuple[str, str], dict[int, list[ResourceSliceSpec]]] = defaultdict(dict)
    for each in slices:
        pools[each.driver, each.pool.name].setdefault(each.pool.generation, []).append(each)
    return [pools[key][max(pools[key])] for key in sorted(pools)]


def _invalid(slices: Sequence[ResourceSliceSpec]) -> str:
    devices = [device for each in slices for device in each.devices]
    sets = [counter_set for each in slices for counter_set in each.shared_counters]
    for noun, items in (("device", devices), ("counter set", sets)):
        if len({item.name for item in items}) < len(items):
            return f"duplicate {noun} name {Counter(item.name for item in items).most_common(1)[0][0]}"
    counters = {each.name: each.counters for each in sets}
    for use in (use for device in devices for use in device.consumes_counters):
        if use.counter_set not in counters:
            return f"counter set {use.counter_set} not found"
        if missing := use.counters.keys() - counters[use.counter_set].keys():
            return f"counter {min(missing)} not found in counter set {use.counter_set}"
    return ""


def _is_own(name: str, attribute: DeviceAttribute, node: str) -> bool:
    """Whether it names the very part or its node, and not what kind of part it is."""
    text, name = attribute.string, name.lower()
    return text is not None and (text == node or "uuid" in name or "serial" in name)


def _copied(model: ResourceSliceSpec, node: str) -> ResourceSliceSpec:
    """The slice that a new node like the model would publish: the same hardware, but not the same parts."""

    def own(name: str, attribute: DeviceAttribute) -> DeviceAttribute:
        if not _is_own(name, attribute, model.node_name):
            return attribute
        return DeviceAttribute(node if attribute.string == model.node_name else f"{node}/{attribute.string}")

    devices = tuple(
        replace(
            device, attributes={name: own(name, each) for name, each in device.attributes.items()}, taints=()
        )
        for device in model.devices
    )
    pool = replace(model.pool, name=f"{node}/{model.pool.name}")
    return replace(model, node_name=node, pool=pool, devices=devices)
