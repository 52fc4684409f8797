"""The last cluster that this worker process used: questions about a snapshot come in runs."""

import gc

from apps.clusters.copies import copies_finish, copy_read
from apps.clusters.models import Snapshot
from vacancy.fit.cluster import Cluster

MOST_SIMULATED = 50_000  # pods that earlier answers have left in the cluster's table, at about 1 kB each
_WORTH_FREEING = 50_000  # pods
_last: dict[tuple[object, ...], Cluster] = {}


def cluster_of(snapshot: Snapshot) -> Cluster:
    """Shared with later jobs, so fork it before changing it."""
    if not (cluster := _last.get(_version(snapshot))):
        # A copy takes little room, so the cluster that it replaces is freed only once the answer is out.
        if not (content := copy_read(snapshot)):
            forget()
        remember(snapshot, cluster := Cluster.of(content or snapshot.load()))
    elif len(cluster.pods) - cluster.captured_pods > MOST_SIMULATED:
        remember(snapshot, cluster := Cluster.of(cluster.snapshot))
    return cluster


def remember(snapshot: Snapshot, cluster: Cluster) -> None:
    _last.clear()
    _last[_version(snapshot)] = cluster


def forget() -> None:
    """Make room for another snapshot."""
    copies_finish()
    pods = sum(len(cluster.pods) for cluster in _last.values())
    _last.clear()
    if pods > _WORTH_FREEING:
        gc.collect()  # a cluster and its indexes refer to one another, and jobs run with the collector off


def _version(snapshot: Snapshot) -> tuple[object, ...]:
    """Usage that joins a snapshot leaves its file alone, but has it analysed again."""
    return snapshot.stored_as, snapshot.analysed_at
