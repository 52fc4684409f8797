"""The pods of each workload."""

from collections.abc import Callable, Iterable
from functools import cache

from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.arrays import LazyIndex
from vacancy.fit.cluster import GONE, Cluster


def members(cluster: Cluster, workload: ObjectRef) -> list[int]:
    """Rows of the workload's pods that are placed or waiting, and not being deleted."""
    node, pods = cluster.node_of.item, cluster.pods.items
    rows = by_workload(cluster).get(workload)
    return [row for row in rows if node(row) != GONE and pods[row].metadata.deletion_timestamp is None]


def by_workload(cluster: Cluster) -> LazyIndex[Pod, ObjectRef]:
    """Rows of every unfinished pod. It is built once, and shared by all forks."""
    snapshot = cluster.snapshot
    return cluster.pods.run_index("workload", lambda pod: (workload_ref(pod, snapshot),))


def workload_by_row(cluster: Cluster) -> Callable[[int], ObjectRef]:
    pods, snapshot = cluster.pods.items, cluster.snapshot
    return cluster.pods.remember(
        "workload by row", lambda: cache(lambda row: workload_ref(pods[row], snapshot))
    )


def group_by_workload(pods: Iterable[Pod], snapshot: Snapshot) -> dict[ObjectRef, list[Pod]]:
    """For a chosen few pods, or where there is no Cluster."""
    groups: dict[ObjectRef, list[Pod]] = {}
    for pod in pods:
        groups.setdefault(workload_ref(pod, snapshot), []).append(pod)
    return groups
