"""Keep history in step with snapshots as they are analysed, corrected and deleted."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.signals import post_delete
from django.dispatch import receiver

from apps.clusters.models import Cluster, Snapshot
from apps.history.models import Reading
from apps.history.periods import refresh_around
from apps.history.records import record_of
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot as Content
from vacancy.cluster.usage import UsageSeries
from vacancy.review.analysis import Analysis
from vacancy.review.codecs import BINARY


def measure(snapshot: Snapshot, analysis: Analysis) -> dict[str, object]:
    return {"history": BINARY.encode(record_of(analysis, snapshot.captured_at))}


def is_whole(content: Content) -> bool:
    return bool(content.all(Node)) and content.knows(Node) and content.knows(Pod)


def record(snapshot: Snapshot, analysis: Analysis) -> None:
    former = Reading.objects.filter(snapshot=snapshot).values_list("at", flat=True).first()
    fields = {
        "cluster_id": snapshot.cluster_id,
        "at": snapshot.captured_at,
        "record": snapshot.result("history", bytes),
        "is_whole": is_whole(analysis.cluster.snapshot),
        "has_series": bool(analysis.cluster.snapshot.all(UsageSeries)),
    }
    Reading.objects.update_or_create(snapshot=snapshot, defaults=fields)
    for at in {snapshot.captured_at, former or snapshot.captured_at}:
        refresh_around(snapshot.cluster_id, at)


@receiver(post_delete, sender=Snapshot)
def forget(instance: Snapshot, origin: object, **_: Any) -> None:
    """A snapshot that someone deletes was likely a mistake, so it leaves the charts too."""
    if (origin.model if isinstance(origin, QuerySet) else type(origin)) is Snapshot:
        Cluster.objects.select_for_update(no_key=True).get(pk=instance.cluster_id)
        refresh_around(instance.cluster_id, instance.captured_at)
