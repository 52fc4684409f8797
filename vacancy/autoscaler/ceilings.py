"""What stops Cluster Autoscaler across the whole cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from vacancy.autoscaler.flags import Flags
from vacancy.autoscaler.results import Finding
from vacancy.autoscaler.status import Status
from vacancy.autoscaler.supply import Block, capacity_of
from vacancy.cluster.node import Node
from vacancy.cluster.observe import derived
from vacancy.cluster.quantity import CPU, MEMORY, describe, figure

GPU = "nvidia.com/gpu"
# A flag, its resource, and the flag's unit.
TOTALS = (("cores-total", CPU, 1000), ("memory-total", MEMORY, 2**30))


class Ceilings:
    def __init__(self, nodes: Sequence[Node], flags: Flags, workload: str, status: Status | None) -> None:
        self._nodes, self._flags, self._workload, self._status = nodes, flags, workload, status
        self._ready = sum(node.ready for node in nodes)

    def halts(self) -> Iterator[Block]:
        """These come before any group is looked at."""
        if source := self._unhealthy():
            unready = f"{len(self._nodes) - self._ready:,} of {len(self._nodes):,}"
            summary = f"Cluster Autoscaler has stopped, because too many nodes are not ready: {unready}."
            evidence = (derived(source, "cluster health", "Unhealthy", "inferred"),)
            brief = "The autoscaler has stopped: too many nodes are unready."
            yield Block(Finding("autoscaler-cloud-failure", summary, evidence, subject=source, brief=brief))
        if 0 < (most := int(self._flags.number("max-nodes-total", 0))) <= self._ready:
            summary = f"The cluster has {self._ready:,} ready nodes, and --max-nodes-total allows {most:,}."
            yield self._limit("max-nodes-total", summary, "max total nodes in cluster reached")

    def against(self, node: Node) -> Iterator[Block]:
        """The totals that this new node would exceed."""
        for flag, resource, used, most in self._totals(node):
            added = capacity_of(node).get(resource, 0)
            if added and used + added > most:
                summary = (
                    f"The cluster has {describe(resource, used)} and --{flag} allows "
                    f"{figure(resource, most)}, too little for another {figure(resource, added)}."
                )
                yield self._limit(flag, summary, f"max cluster {resource} limit reached")

    def _totals(self, node: Node) -> Iterator[tuple[str, str, int, int]]:
        for flag, resource, unit in TOTALS:
            for bounds in self._flags.ranges(flag, r"\d+:(\d{1,12})")[-1:]:
                yield flag, resource, self.used[resource], int(bounds[1]) * unit
        for bounds in self._flags.ranges("gpu-total", r"(.+):\d+:(\d{1,12})"):
            if bounds[1] in node.labels.values():
                alike = (other for other in self._nodes if bounds[1] in other.labels.values())
                yield "gpu-total", GPU, sum(capacity_of(n).get(GPU, 0) for n in alike), int(bounds[2])

    @cached_property
    def used(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for node in self._nodes:
            total.update(capacity_of(node))
        return total

    def _unhealthy(self) -> str:
        """The `ref` that shows it, or ""."""
        if self._status:
            return "" if self._status.healthy else self._status.source.ref
        unready = sum(not node.ready for node in self._nodes if node.status.conditions)
        share = self._flags.number("max-total-unready-percentage", 45) / 100
        allowed = max(self._flags.number("ok-total-unready-count", 3), share * len(self._nodes))
        return self._workload if unready > allowed else ""

    def _limit(self, flag: str, summary: str, wording: str) -> Block:
        evidence = (derived(self._workload, f"--{flag}", self._flags.text(flag), "inferred"),)
        brief = f"The cluster is at the autoscaler's --{flag}."
        return Block(
            Finding("autoscaler-at-limit", summary, evidence, subject=self._workload, brief=brief), wording
        )
