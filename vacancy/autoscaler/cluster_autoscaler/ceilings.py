"""What stops Cluster Autoscaler across the whole cluster."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from vacancy.autoscaler.cluster_autoscaler.causes import ClusterAtTotal, ClusterUnhealthy
from vacancy.autoscaler.cluster_autoscaler.settings import GPU, AutoscalerSettings
from vacancy.autoscaler.cluster_autoscaler.status import Status
from vacancy.autoscaler.interface import NODES, GrowthBlock, capacity_of, total_capacity
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.findings.finding import Finding


class ClusterTotal(NamedTuple):
    flag: str
    resource: str
    unit: int  # of the flag
    used: int
    most: int


class Ceilings:
    def __init__(self, nodes: Sequence[Node], settings: AutoscalerSettings, status: Status | None) -> None:
        self._nodes, self._flags, self._workload, self._status = (
            nodes,
            settings.flags,
            settings.workload,
            status,
        )
        self._awaited = sum(group.awaited(0) for group in status.groups) if status else 0

    def halts(self) -> Iterator[GrowthBlock]:
        """This comes before any group is looked at."""
        if source := self._unhealthy():
            cause = ClusterUnhealthy(source, sum(not node.ready for node in self._nodes), len(self._nodes))
            yield GrowthBlock(Finding.of(cause, [derived(source, "cluster health", "Unhealthy", "inferred")]))

    def against(self, node: Node | None) -> Iterator[GrowthBlock]:
        """The totals that this new node would exceed."""
        sizes = capacity_of(node) if node else {NODES: 1}
        for flag, resource, _, used, most in self.totals(node):
            if (added := sizes.get(resource, 0)) and used + added > most:
                cause = ClusterAtTotal(self._workload, flag, resource, used, most, added)
                shown = derived(self._workload, f"--{flag}", self._flags.text(flag), "inferred")
                wording = "total nodes in cluster" if resource == NODES else f"cluster {resource} limit"
                yield GrowthBlock(Finding.of(cause, [shown]), f"max {wording} reached")

    def totals(self, node: Node | None) -> Iterator[ClusterTotal]:
        yield from self._common
        for bounds in self._flags.ranges("gpu-total", r"(.+):\d+:(\d{1,12})"):
            if node and bounds[1] in node.labels.values():
                used = total_capacity((each, 1) for each in self._nodes if bounds[1] in each.labels.values())
                yield ClusterTotal("gpu-total", GPU, 1, used[GPU], int(bounds[2]))

    @cached_property
    def _common(self) -> list[ClusterTotal]:
        # Every node counts, ready or not, and whoever manages it.
        most, nodes = int(self._flags.number("max-nodes-total", 0)), len(self._nodes) + self._awaited
        return [ClusterTotal("max-nodes-total", NODES, 1, nodes, most)] * (most > 0) + [
            ClusterTotal(
                flag, name, unit, sum(capacity_of(n).get(name, 0) for n in self._nodes), int(at[1]) * unit
            )
            for flag, name, unit in (("cores-total", CPU, 1000), ("memory-total", MEMORY, 2**30))
            for at in self._flags.ranges(flag, r"\d+:(\d{1,12})")[-1:]
        ]

    def _unhealthy(self) -> ObjectRef:
        """The object that shows it, if it is."""
        if self._status:
            return CLUSTER if self._status.healthy else self._status.source.ref
        unready = sum(not node.ready for node in self._nodes if node.status.conditions)
        share = self._flags.number("max-total-unready-percentage", 45) / 100
        allowed = max(self._flags.number("ok-total-unready-count", 3), share * len(self._nodes))
        return self._workload if unready > allowed else CLUSTER
