"""What the cluster has, has promised and uses."""

import numpy as np
from msgspec import Struct

from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Coverage
from vacancy.fit.cluster import Cluster
from vacancy.fit.loads import resource_loads
from vacancy.fit.usage import node_usage
from vacancy.simulate.nodes import machines


class ResourceTotals(Struct):
    """Millicores or bytes. None where the input cannot give the figure."""

    allocatable: int | None
    requested: int | None
    used: int | None
    largest_free: int | None


class Totals(Struct):
    nodes: int | None
    pods: int | None
    resources: dict[str, ResourceTotals]
    partial: bool = False  # only some pods were seen: `requested` is a floor and `largest_free` a ceiling
    virtual_nodes: int = 0  # counted in `nodes`, but not in `resources`


def totals(cluster: Cluster) -> Totals:
    snapshot = cluster.snapshot
    nodes, pods = (
        len(snapshot.all(kind)) if snapshot.all(kind) or snapshot.knows(kind) else None
        for kind in (Node, Pod)
    )
    resources = {resource: _totals(cluster, resource, nodes, pods) for resource in resource_loads(cluster)}
    virtual = int(np.count_nonzero(cluster.nodes.present & ~machines(cluster)))
    return Totals(nodes, pods, resources, snapshot.coverage(Pod) is Coverage.PARTIAL, virtual)


def _totals(cluster: Cluster, resource: str, nodes: int | None, pods: int | None) -> ResourceTotals:
    present = machines(cluster)
    usage = node_usage(cluster, resource)[present]
    load = resource_loads(cluster)[resource]
    both = nodes is not None and pods is not None
    return ResourceTotals(
        allocatable=None if nodes is None else sum(load.allocatable[present].tolist()),
        requested=sum(load.requested[present].tolist()) if both else None,
        used=None if np.isnan(usage).all() else round(float(np.nansum(usage))),
        largest_free=int(load.free[present].max(initial=0)) if both else None,
    )
