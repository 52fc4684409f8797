"""The pods of each workload."""

from vacancy.cluster.meta import Owner
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.fit.arrays import LazyIndex
from vacancy.fit.cluster import GONE, Cluster


def members(cluster: Cluster, workload: str) -> list[int]:
    """Rows of the workload's pods that are placed or waiting, and not being deleted."""
    index, node_of, pods = by_workload(cluster), cluster.node_of, cluster.pods.items
    return [row for row in index.get(workload) if node_of[row] != GONE and not pods[row].terminating]


def by_workload(cluster: Cluster) -> LazyIndex[Pod, str]:
    refs: dict[tuple[str, tuple[Owner, ...]], tuple[str]] = {}
    snapshot = cluster.snapshot

    def workload(pod: Pod) -> tuple[str]:
        key = (pod.metadata.namespace, pod.metadata.owner_references)
        if (found := refs.get(key)) is None:
            found = (workload_ref(pod, snapshot),)
            if found != (pod.ref,):
                refs[key] = found
        return found

    return cluster.pods.index("workload", workload)
