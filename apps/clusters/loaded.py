"""The last cluster that this worker process used: questions about a snapshot come in runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from apps.clusters.copies import copies_finish, copy_read, copying_paused
from apps.clusters.models import Snapshot
from vacancy.fit.cluster import Cluster

MOST_SIMULATED = 50_000  # pods that earlier answers have left in the cluster's table, at about 1 kB each
_last: dict[tuple[object, ...], Cluster] = {}
_replaced: list[Cluster] = []


def cluster_of(snapshot: Snapshot) -> Cluster:
    """Shared with later jobs, so fork it before changing it."""
    if _version(snapshot) not in _last:
        if content := copy_read(snapshot):
            _replaced.extend(_last.values())
        _last.clear()
        remember(snapshot, Cluster.of(content or snapshot.load()))
    cluster = _last[_version(snapshot)]
    if len(cluster.pods) - cluster.captured_pods > MOST_SIMULATED:
        remember(snapshot, cluster := Cluster.of(cluster.snapshot))
    return cluster


def remember(snapshot: Snapshot, cluster: Cluster) -> None:
    _last[_version(snapshot)] = cluster


def forget() -> None:
    """Make room for another snapshot."""
    copies_finish()
    _last.clear()
    _replaced.clear()


@contextmanager
def answering() -> Iterator[None]:
    """Somebody waits for this block, so copying a cluster, or freeing one, is left until afterwards."""
    with copying_paused():
        try:
            yield
        finally:
            _replaced.clear()


def _version(snapshot: Snapshot) -> tuple[object, ...]:
    """Usage that joins a snapshot leaves its file alone, but has it analysed again."""
    return snapshot.stored_as, snapshot.analysed_at
