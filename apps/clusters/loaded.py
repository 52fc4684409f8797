"""The last cluster that this worker process used: questions about a snapshot come in runs."""

from apps.clusters.models import Snapshot
from vacancy.fit.cluster import Cluster

_last: dict[tuple[object, ...], Cluster] = {}


def cluster_of(snapshot: Snapshot) -> Cluster:
    """Shared with later jobs, so fork it before changing it."""
    if _version(snapshot) not in _last:
        forget()
        remember(snapshot, Cluster.of(snapshot.load()))
    return _last[_version(snapshot)]


def remember(snapshot: Snapshot, cluster: Cluster) -> None:
    _last[_version(snapshot)] = cluster


def forget() -> None:
    _last.clear()


def _version(snapshot: Snapshot) -> tuple[object, ...]:
    """Usage that joins a snapshot leaves its file alone, but has it analysed again."""
    return snapshot.stored_as, snapshot.analysed_at
