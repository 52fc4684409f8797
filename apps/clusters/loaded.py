"""The last cluster that this worker process used: questions about a snapshot come in runs."""

from django.db import transaction

from apps.clusters.models import ANALYSIS, Snapshot
from apps.jobs.models import Result
from vacancy.cluster.snapshot import Snapshot as Content
from vacancy.fit.cluster import Cluster
from vacancy.intake import columnar

MOST_COPIES = 5  # of one cluster's snapshots
_COPY = "columns of"
_last: dict[tuple[object, ...], Cluster] = {}
_replaced: list[Cluster] = []


def cluster_of(snapshot: Snapshot) -> Cluster:
    """Shared with later jobs, so fork it before changing it."""
    if _version(snapshot) not in _last:
        if content := _from_copy(snapshot):
            _replaced.extend(_last.values())
        _last.clear()
        remember(snapshot, Cluster.of(content or snapshot.load()))
    return _last[_version(snapshot)]


def remember(snapshot: Snapshot, cluster: Cluster) -> None:
    _last[_version(snapshot)] = cluster


def forget() -> None:
    _last.clear()
    free_replaced()


def free_replaced() -> None:
    """Freeing a large cluster takes a third of a second, so it waits until the answer is out."""
    _replaced.clear()


def keep_copy(snapshot: Snapshot, content: Content) -> None:
    """Keep what was just analysed in a form that any worker loads quickly."""
    data = columnar.pack(content)
    with transaction.atomic():
        snapshot.lock_cluster()
        if job := snapshot.jobs.filter(function=ANALYSIS).first():
            Result.of(job, _copy_name(snapshot), data).save()
        copies = Result.objects.filter(job__snapshot__cluster=snapshot.cluster_id, name__startswith=_COPY)
        older = list(copies.order_by("-pk").values_list("pk", flat=True)[MOST_COPIES:])
        Result.objects.filter(pk__in=older).delete()


def _from_copy(snapshot: Snapshot) -> Content | None:
    copy = Result.objects.filter(job__snapshot=snapshot, name=_copy_name(snapshot)).first()
    return columnar.unpack(copy.value(bytes)) if copy else None


def _copy_name(snapshot: Snapshot) -> str:
    """A copy that outlives its analysis is never read."""
    return f"{_COPY} {snapshot.analysed_at and snapshot.analysed_at.timestamp()}"


def _version(snapshot: Snapshot) -> tuple[object, ...]:
    """Usage that joins a snapshot leaves its file alone, but has it analysed again."""
    return snapshot.stored_as, snapshot.analysed_at
