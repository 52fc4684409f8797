"""The last cluster that this worker process used: questions about a snapshot come in runs."""

from apps.clusters.models import Snapshot
from vacancy.fit.cluster import Cluster

_last: dict[str, Cluster] = {}


def cluster_of(snapshot: Snapshot) -> Cluster:
    """Shared with later jobs, so fork it before changing it."""
    if snapshot.stored_as not in _last:
        forget()
        remember(snapshot, Cluster.of(snapshot.load()))
    return _last[snapshot.stored_as]


def remember(snapshot: Snapshot, cluster: Cluster) -> None:
    _last[snapshot.stored_as] = cluster


def forget() -> None:
    _last.clear()
