"""The pods of each workload."""

from collections.abc import Callable, Iterable
from functools import cache

from vacancy.cluster.meta import Owner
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
    workload = workload_finder(cluster)
    return cluster.pods.run_index("workload", lambda pod: (workload(pod),))


def workload_by_row(cluster: Cluster) -> Callable[[int], ObjectRef]:
    workload, pods = workload_finder(cluster), cluster.pods.items
    return cluster.pods.remember("workload by row", lambda: cache(lambda row: workload(pods[row])))


def workload_finder(cluster: Cluster) -> Callable[[Pod], ObjectRef]:
    return cluster.pods.remember("workload finder", lambda: _workload_finder(cluster.snapshot))


def group_by_workload(pods: Iterable[Pod], snapshot: Snapshot) -> dict[ObjectRef, list[Pod]]:
    """For a chosen few pods, or where there is no Cluster."""
    workload, groups = _workload_finder(snapshot), dict[ObjectRef, list[Pod]]()
    for pod in pods:
        groups.setdefault(workload(pod), []).append(pod)
    return groups


def _workload_finder(snapshot: Snapshot) -> Callable[[Pod], ObjectRef]:
    """`workload_ref`, looked up once for each owner."""
    refs: dict[tuple[str, tuple[Owner, ...]], ObjectRef] = {}

    def workload(pod: Pod) -> ObjectRef:
        key = (pod.metadata.namespace, pod.metadata.owner_references)
        if (found := refs.get(key)) is None:
            found = workload_ref(pod, snapshot)
            if found != pod.ref:
                refs[key] = found
        return found

    return workload
