"""One snapshot's capacity, summed by pool, zone and namespace."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, DEVICES, MEMORY, PODS
from vacancy.cluster.snapshot import Coverage
from vacancy.fit.arrays import Floats, Ints, Mask
from vacancy.fit.cluster import Cluster
from vacancy.fit.loads import resource_loads
from vacancy.fit.usage import node_usage, pod_usage
from vacancy.simulate.nodes import machines

GPU = "gpu"
RESOURCES = (CPU, MEMORY, GPU)
CUTS = ("pool", "zone", "namespace")
NO_POOL, NO_ZONE = "(no pool)", "(no zone)"
# Usage stands for a group only if what was measured holds this share of the group's requests.
MEASURED_ENOUGH = 0.9


class Room(Struct, omit_defaults=True):
    """Millicores, bytes or devices. None is unknown, or meaningless for a namespace."""

    allocatable: float | None = None
    requested: float | None = None
    used: float | None = None
    idle: float | None = None  # requested but not used, where usage was measured
    daemons: float | None = None  # requested by DaemonSet and static pods
    free: float | None = None
    largest_free: float | None = None  # on one node that takes pods
    stranded: float | None = None  # free, on nodes that could not take a median pod


class Figures(Struct, omit_defaults=True):
    nodes: int | None = None
    resources: dict[str, Room] = {}


class Rollup(Struct, omit_defaults=True):
    cluster: Figures
    pools: dict[str, Figures] = {}
    zones: dict[str, Figures] = {}
    namespaces: dict[str, Figures] = {}

    def by(self, cut: str) -> dict[str, Figures]:
        return {"pool": self.pools, "zone": self.zones, "namespace": self.namespaces}[cut]


class _Columns(NamedTuple):
    """One resource, by node. NaN is unknown."""

    allocatable: Floats
    requested: Floats
    used: Floats
    daemons: Floats
    free: Floats
    usable: Floats
    stranded: Floats


def rollup(cluster: Cluster) -> Rollup:
    real, namespaces = machines(cluster), _namespaces(cluster)
    nodes = list(compress(cluster.nodes.items, real))
    if not nodes or cluster.snapshot.coverage(Node) is Coverage.PARTIAL:
        return Rollup(Figures(), namespaces=namespaces)
    columns = {
        resource: _Columns(*(each[real] for each in _columns(cluster, resource))) for resource in RESOURCES
    }
    return Rollup(
        cluster=_node_groups([""] * len(nodes), columns)[""],
        pools=_node_groups([node.pool or NO_POOL for node in nodes], columns),
        zones=_node_groups([node.zone or NO_ZONE for node in nodes], columns),
        namespaces=namespaces,
    )


def is_gpu(resource: str) -> bool:
    if resource.endswith(DEVICES):
        return resource.startswith("gpu.")
    return resource.endswith("/gpu") or resource in ("gpu.intel.com/i915", "gpu.intel.com/xe")


def fuller_than(cluster: Cluster, share: float) -> list[str]:
    """Nodes with more than this share of their CPU or memory requested."""
    cpu, memory = (
        cluster.requested(name) > cluster.nodes.allocatable(name) * share for name in (CPU, MEMORY)
    )
    return cluster.nodes.named((cpu | memory) & cluster.nodes.present)


def _members(cluster: Cluster, resource: str) -> list[str]:
    return [name for name in resource_loads(cluster) if is_gpu(name)] if resource == GPU else [resource]


def _sum(columns: Sequence[Ints | Floats], length: int) -> Floats:
    return sum(columns, np.zeros(length)).astype(np.float64)


def _requests(cluster: Cluster, resource: str) -> Floats:
    """Of the snapshot's own pods."""
    loads, count = resource_loads(cluster), cluster.captured_pods
    return _sum([loads[name].requests[:count] for name in _members(cluster, resource)], count)


def _columns(cluster: Cluster, resource: str) -> _Columns:
    names, count = _members(cluster, resource), len(cluster.nodes.items)
    loads, unknown = [resource_loads(cluster)[name] for name in names], np.full(count, np.nan)
    allocatable = _sum([load.allocatable for load in loads], count)
    used = _sum([node_usage(cluster, name) for name in names], count) if names else unknown
    if not cluster.snapshot.knows(Pod):
        return _Columns(allocatable, unknown, used, unknown, unknown, unknown, unknown)
    requested = _sum([load.requested for load in loads], count)
    daemons = _sum([cluster.total(load.requests * cluster.pods.daemon) for load in loads], count)
    free, in_service = np.maximum(allocatable - requested, 0), takes_pods(cluster)
    stranded = free * ~(in_service & _has_room(cluster, resource))
    return _Columns(allocatable, requested, used, daemons, free, free * in_service, stranded)


def takes_pods(cluster: Cluster) -> Mask:
    down = [node.failed for node in cluster.nodes.items]
    out: Mask = cluster.nodes.cordoned | np.array(down, dtype=bool)
    return cluster.nodes.present & ~out


def _has_room(cluster: Cluster, resource: str) -> Mask:
    """Whether each node has the CPU, memory and pod slot for the median pod that requests `resource`."""
    peers = np.flatnonzero((_requests(cluster, resource) > 0) & ~cluster.pods.daemon[: cluster.captured_pods])
    room = cluster.free(PODS) > 0
    for name in (CPU, MEMORY) if peers.size else ():
        room &= cluster.free(name) >= np.median(cluster.pods.requests(name)[peers])
    return room


def _node_groups(names: Sequence[str], columns: dict[str, _Columns]) -> dict[str, Figures]:
    return {
        name: Figures(len(rows), {resource: _room(each, rows) for resource, each in columns.items()})
        for name, rows in _rows_by(names).items()
    }


def _room(columns: _Columns, rows: Ints) -> Room:
    room = _demand(columns.requested[rows], columns.used[rows])
    room.allocatable = _known(columns.allocatable[rows].sum())
    room.daemons = _known(columns.daemons[rows].sum())
    room.free = _known(columns.free[rows].sum())
    room.largest_free = _known(columns.usable[rows].max())
    room.stranded = _known(columns.stranded[rows].sum())
    return room


def _namespaces(cluster: Cluster) -> dict[str, Figures]:
    """A Pending pod reserves nothing yet."""
    if not cluster.snapshot.knows(Pod):
        return {}
    pods = cluster.pods.items[: cluster.captured_pods]
    placed = np.array([bool(pod.spec.node_name) for pod in pods], dtype=bool)
    requests = {resource: _requests(cluster, resource) * placed for resource in RESOURCES}
    usage = {resource: pod_usage(cluster, resource) for resource in (CPU, MEMORY)}
    usage[GPU] = np.full(len(placed), np.nan)
    return {
        name: Figures(None, {each: _demand(requests[each][rows], usage[each][rows]) for each in RESOURCES})
        for name, rows in _rows_by([pod.namespace for pod in pods]).items()
    }


def _demand(requested: Floats, used: Floats) -> Room:
    measured = ~np.isnan(used)
    room = Room(requested=_known(requested.sum()))
    if not measured.any():
        return room
    room.idle = _known(np.maximum(requested[measured].sum() - used[measured].sum(), 0))
    if measured.all() or requested[measured].sum() >= MEASURED_ENOUGH * requested.sum():
        room.used = _known(used[measured].sum())
    return room


def _rows_by(names: Sequence[str]) -> dict[str, Ints]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(name, []).append(row)
    return {name: np.array(rows[name]) for name in sorted(rows)}


def _known(value: float) -> int | None:
    return None if np.isnan(value) else round(float(value))
