"""Room that is reserved and not used."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import short_name, workload_ref
from vacancy.cluster.quantity import CPU, MEMORY, describe, figure, resource_name
from vacancy.cluster.usage import NodeMetrics
from vacancy.cluster.wording import count, listed, percent
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.usage import node_usage, pod_usage

_MANY_WORKLOADS = 5
# Round figures recur by chance, so a shared request counts only when it fills this much of the nodes.
_LARGE_SHARE = 0.25


class Load(NamedTuple):
    """Totals over the nodes whose usage was measured."""

    nodes: Mask
    allocatable: float
    requested: float
    used: float


class _Copy(NamedTuple):
    rows: Ints
    workloads: Counter[str]


class Waste:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.cluster = scene.cluster
        self._found: dict[tuple[str, bytes], list[Finding]] = {}

    def load(self, nodes: Mask, resource: str) -> Load | None:
        usage = node_usage(self.cluster, resource)
        measured = nodes & ~np.isnan(usage)
        if resource not in (CPU, MEMORY) or not measured.any():
            return None
        columns = (self.cluster.nodes.allocatable(resource), self.cluster.requested(resource), usage)
        return Load(measured, *(float(column[measured].sum(dtype=float)) for column in columns))

    def on(self, nodes: Mask, resource: str) -> list[Finding]:
        key = (resource, nodes.tobytes())
        if key not in self._found:
            self._found[key] = self._examine(nodes, resource)
        return self._found[key]

    def risks(self) -> Iterator[Finding]:
        for resource in (CPU, MEMORY):
            yield from self.on(self.cluster.nodes.present, resource)

    def _examine(self, nodes: Mask, resource: str) -> list[Finding]:
        load = self.load(nodes, resource)
        copied = list(self._copied(nodes, resource)) if resource in (CPU, MEMORY) else []
        if load is None or not load.allocatable or not 0 < load.requested >= 2 * load.used:
            return copied
        return [self._over_requested(load, resource, copied)]

    def _over_requested(self, load: Load, resource: str, because: list[Finding]) -> Finding:
        reserved, used = (percent(part, load.allocatable) for part in (load.requested, load.used))
        number, floor = int(load.nodes.sum()), "" if self.scene.sees_all_pods else "at least "
        first, everywhere = self.scene.nodes(load.nodes, 1)[0], number == self.cluster.nodes.present.sum()
        few = f"on {number:,} of the nodes" if number > 1 else f"on {first.name}"
        over = f"{resource} over {count(number, 'node')}"
        evidence = [
            derived("Node", f"requested {over}", figure(resource, load.requested)),
            derived("Node", f"used {over}", figure(resource, load.used), verb="top"),
        ]
        sample = self.scene.snapshot.get(NodeMetrics, first.name)
        if sample and resource in sample.usage:
            evidence.append(observe(sample, "usage", resource))
        return Finding(
            "over-requested",
            f"Resource/{resource}",
            f"Pods {'across the cluster' if everywhere else few} "
            f"request {floor}{describe(resource, load.requested)} ({reserved} of allocatable) "
            f"and use {figure(resource, load.used)} ({used}).",
            evidence,
            brief=f"Nodes' {resource_name(resource)} is {floor}{reserved} reserved, though {used} used.",
            because=because,
        )

    @cached_property
    def _copies(self) -> list[_Copy]:
        """The placed pods that share each of the cluster's weightiest CPU and memory requests."""
        pods = self.cluster.pods
        cpu, memory = pods.requests(CPU), pods.requests(MEMORY)
        rows = np.flatnonzero((self.cluster.node_of >= 0) & ~pods.daemon & (cpu + memory > 0))
        codes = [np.unique(column[rows], return_inverse=True)[1] for column in (cpu, memory)]
        _, pair = np.unique(codes[0] * len(rows) + codes[1], return_inverse=True)
        heaviest = {
            int(p) for column in (cpu, memory) for p in np.argsort(-np.bincount(pair, column[rows]))[:2]
        }
        return [self._copy(rows[pair == each]) for each in sorted(heaviest)]

    def _copy(self, rows: Ints) -> _Copy:
        items, snapshot = self.cluster.pods.items, self.scene.snapshot
        return _Copy(rows, Counter(workload_ref(items[row], snapshot) for row in rows.tolist()))

    def _copied(self, nodes: Mask, resource: str) -> Iterator[Finding]:
        usage, requests = pod_usage(self.cluster, resource), self.cluster.pods.requests(resource)
        if np.isnan(usage).all():
            return
        whole = self.cluster.requested(resource)[nodes].sum(dtype=float)
        for copy in self._copies:
            here = copy.rows[nodes[self.cluster.node_of[copy.rows]]]
            measured = usage[copy.rows][~np.isnan(usage[copy.rows])]
            request = float(requests[copy.rows[0]])
            many = len(copy.workloads) >= _MANY_WORKLOADS and request * len(here) >= _LARGE_SHARE * whole > 0
            if many and len(measured) * 2 >= len(copy.rows) and request >= 2 * measured.mean():
                yield self._copied_default(copy, resource, float(measured.mean()))

    def _copied_default(self, copy: _Copy, resource: str, used: float) -> Finding:
        amounts = self.cluster.pods.amounts(int(copy.rows[0]))
        request = listed(describe(name, amounts[name]) for name in (CPU, MEMORY) if amounts.get(name))
        largest = [ref for ref, _ in copy.workloads.most_common(3)]
        evidence = [derived(ref, "request of each pod", request) for ref in largest]
        evidence.append(
            derived("Pod", f"mean {resource} used by those pods", figure(resource, used), verb="top")
        )
        workloads, share = count(len(copy.workloads), "workload"), percent(used, amounts[resource])
        return Finding(
            "copied-default-request",
            f"Resource/{resource}",
            f"{workloads} ({len(copy.rows):,} pods, such as {short_name(largest[0])}) all request {request}, "
            f"and use {describe(resource, used)} on average ({share}). That looks like one copied default.",
            evidence,
            brief=f"{workloads} all request {describe(resource, amounts[resource])} and use {share} of it.",
            basis="inferred",
            assumption="The measured usage is typical.",
        )
