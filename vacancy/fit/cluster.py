"""Which pod is on which node: the state that the scheduler judges, and that a simulation changes."""

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import cast

import numpy as np

from vacancy.cluster.memo import Memo
from vacancy.cluster.node import Node
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod
from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.arrays import Ints, ints, padded, sum_by
from vacancy.fit.devices.state import Devices
from vacancy.fit.nodes import Nodes
from vacancy.fit.pods import Pods
from vacancy.fit.release import Release
from vacancy.fit.volumes import Volumes

WAITING, GONE = -1, -2


class Cluster(Memo):
    """What it remembers lasts until its next change."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.snapshot = snapshot
        self.release = Release.of(snapshot)
        self.nodes = Nodes(snapshot.all(Node))
        unfinished = snapshot.all(Pod)
        if any(pod.finished for pod in snapshot.pods_not_running):
            unfinished = [pod for pod in unfinished if not pod.finished]
        self.pods = Pods(unfinished, resizes=self.release.resize_rules)
        self.volumes = Volumes(snapshot)
        self.devices = Devices(snapshot, self.release, self.pods)
        rows = self.nodes.row | {"": WAITING}
        self.captured_pods = len(self.pods)  # later rows are those that simulations add to the shared table
        self._node_of = ints([rows.get(pod.spec.node_name, GONE) for pod in self.pods.items])
        self.nominated = dict(self._nominations())  # pod row -> node row
        self._requested: dict[str, Ints] = {}
        self._spare: dict[str, Ints] = {}
        self.charged: list[int] = []  # the node of each change to `spare`, for whoever follows it
        self._tallies: dict[Hashable, tuple[Callable[[], Ints], Ints]] = {}

    @staticmethod
    def of(snapshot: Snapshot) -> "Cluster":
        return Cluster(snapshot)

    def _nominations(self) -> Iterable[tuple[int, int]]:
        for row in self.waiting_rows():
            pod = self.pods.items[row]
            node = self.nodes.row.get(pod.status.nominated_node_name)
            if node is not None and pod.spec.scheduler_name in ("", DEFAULT_SCHEDULER):
                yield row, node

    @property
    def node_of(self) -> Ints:
        """Each pod row's node row, or WAITING, or GONE. Rows that another fork added are GONE."""
        size = len(self.pods.items)
        if len(self._node_of) < size:
            self._node_of = padded(self._node_of, size + 256, GONE)
        return self._node_of[:size]

    @property
    def resources(self) -> list[str]:
        """Every resource that a node offers or a pod requests."""

        def names() -> list[str]:
            offered = {name for node in self.nodes.items for name in node.status.allocatable}
            requested = {name for amounts in self.pods.footprints for name in amounts}
            return [CPU, MEMORY, PODS, *sorted((offered | requested) - {CPU, MEMORY, PODS})]

        return self.nodes.remember("resources", names)

    def total(self, values: Ints) -> Ints:
        """Add up one value per pod row into one per node."""
        return sum_by(self.node_of[: len(values)], values, len(self.nodes))

    def count(self, rows: Ints | Sequence[int]) -> Ints:
        """How many of these pods each node holds."""
        return sum_by(self.node_of[np.asarray(rows, np.int64)], 1, len(self.nodes))

    def tally(self, key: Hashable, values: Callable[[], Ints]) -> Ints:
        """A `total` that is kept up to date as pods come and go."""
        if key not in self._tallies:
            self._tallies[key] = (values, self.total(values()))
        return self._tallies[key][1]

    def requested(self, resource: str) -> Ints:
        if resource not in self._requested:
            self._requested[resource] = self.total(self.pods.requests(resource))
        return self._requested[resource]

    def spare(self, resource: str) -> Ints:
        """Allocatable less requested. Unlike `free`, the array itself changes when a pod is bound."""
        if resource not in self._spare:
            self._spare[resource] = self.nodes.allocatable(resource) - self.requested(resource)
        return self._spare[resource]

    def free(self, resource: str) -> Ints:
        """Negative on a node that is overcommitted. Where a device class serves it, its free devices."""
        return self.remember(("free", resource), self._free, resource)

    def _free(self, resource: str) -> Ints:
        if resource in self.devices.extended:
            served = self.nodes.allocatable(resource) == 0
            return np.where(served, self.devices.free(resource, self.nodes), self.spare(resource))
        return self.spare(resource).copy()

    def rows_on(self, node: int) -> list[int]:
        """Scans once; if asked again before any change, sorts all pods by node instead."""
        if "scanned" not in self._memory:
            self._memory["scanned"] = True
            return np.flatnonzero(self.node_of == node).tolist()
        order = self.remember("by node", lambda: np.argsort(self.node_of, kind="stable"))
        nodes = self.remember("sorted nodes", lambda: self.node_of[order])
        return cast(list[int], order[nodes.searchsorted(node) : nodes.searchsorted(node, "right")].tolist())

    def pods_on(self, node: int) -> list[Pod]:
        return [self.pods.items[row] for row in self.rows_on(node)]

    def waiting_rows(self) -> list[int]:
        return np.flatnonzero(self.node_of == WAITING).tolist()

    def waiting(self) -> list[Pod]:
        return [self.pods.items[row] for row in self.waiting_rows()]

    def fork(self) -> "Cluster":
        """A copy that can be changed freely."""
        other = copy.copy(self)
        other._node_of = self._node_of.copy()
        other.nominated = dict(self.nominated)
        other.volumes, other.devices = self.volumes.copy(), self.devices.copy()
        for resource in (CPU, MEMORY, PODS):
            self.requested(resource)
        other._tallies = {key: (values, totals.copy()) for key, (values, totals) in self._tallies.items()}
        other._requested = {resource: totals.copy() for resource, totals in self._requested.items()}
        other._spare, other.charged, other._memory = {}, [], {}
        return other

    def add(self, pod: Pod, node: int = WAITING) -> int:
        """Add a pod, whose claims must already be in `volumes`, and return its row."""
        row = len(self.pods)
        self.pods.extend([pod])
        if pod.spec.volumes:
            self.pods.simulated_volumes[row] = self.volumes.attachables(pod)
        self.bind(row, node)
        return row

    def bind(self, row: int, node: int) -> None:
        """Move a pod to a node, or to WAITING. It gives up its devices, and takes those of the new node."""
        node_of = self.node_of
        before, node_of[row] = node_of.item(row), node
        if before >= 0:
            self._charge(row, before, -1)
        if node >= 0:
            self._charge(row, node, 1)
        if self.devices.exist:
            if before >= 0 or node == GONE:
                self.devices.holdings.release(row)
            if node >= 0:
                self.devices.allocate(row, self.nodes, node)
        self.nominated.pop(row, None)
        self._memory = {}

    def _charge(self, row: int, node: int, sign: int) -> None:
        requested, spare = self._requested, self._spare
        self.charged.append(node)
        for resource, amount in self.pods.amounts(row).items():
            if resource in requested:
                requested[resource][node] += sign * amount
            if resource in spare:
                spare[resource][node] -= sign * amount
        for values, totals in self._tallies.values():
            totals[node] += sign * values()[row]

    def remove(self, row: int) -> None:
        self.bind(row, GONE)

    def remove_all(self, rows: Ints) -> None:
        """Placed pods, thousands at a time."""
        self.node_of[rows] = GONE
        for row in rows.tolist() if self.devices.exist else ():
            self.devices.holdings.release(row)
        self._requested, self._tallies, self._spare, self._memory = {}, {}, {}, {}

    def put_nodes(self, nodes: Sequence[Node]) -> None:
        """Add empty nodes, or replace those of the same names."""
        self.nodes = self.nodes.with_nodes(nodes)
        size = len(self.nodes)
        self._tallies = {key: (of, padded(totals, size, 0)) for key, (of, totals) in self._tallies.items()}
        self._requested = {resource: padded(totals, size, 0) for resource, totals in self._requested.items()}
        self._spare, self._memory = {}, {}

    def remove_nodes(self, rows: Sequence[int]) -> None:
        """The pods still on them go too."""
        self.nodes = self.nodes.without(rows)
        lost = np.flatnonzero(np.isin(self.node_of, rows))
        self.node_of[lost] = GONE
        for row in lost.tolist() if self.devices.exist else ():
            self.devices.holdings.release(row)
        for totals in (*self._requested.values(), *(totals for _, totals in self._tallies.values())):
            totals[list(rows)] = 0
        self.nominated = {pod: node for pod, node in self.nominated.items() if self.nodes.present[node]}
        self._spare, self._memory = {}, {}
