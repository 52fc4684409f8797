"""Thin old automatic captures to one a day."""

from datetime import datetime, timedelta
from itertools import groupby, islice
from uuid import UUID

from django.db import transaction

from apps.clusters.models import Cluster, Snapshot, SnapshotQuerySet
from apps.history.models import Preferences, Reading
from apps.incidents.models import outside_incidents
from apps.rightsizing.planning import SAMPLES_KEPT

# Small transactions, so that uploads never wait long for SQLite's one write lock.
BATCH, MOST_BATCHES = 20, 50


def thin(now: datetime) -> None:
    for cluster in Cluster.objects.select_related("team"):
        cutoff = now - timedelta(days=Preferences.of(cluster.team).keep_days)
        surplus = _surplus(_expendable(cluster, cutoff))
        for start in range(0, min(len(surplus), BATCH * MOST_BATCHES), BATCH):
            _remove(cluster, cutoff, surplus[start : start + BATCH])
        _drop_samples(cluster)


def _expendable(cluster: Cluster, cutoff: datetime) -> SnapshotQuerySet:
    """A late arrival gets its full time too, and a label says that someone wants the snapshot."""
    old = (
        cluster.snapshots.automatic().ready().filter(captured_at__lt=cutoff, created_at__lt=cutoff, label="")
    )
    return outside_incidents(old)


def _surplus(snapshots: SnapshotQuerySet) -> list[UUID]:
    """All but each day's last."""
    days = groupby(snapshots.values_list("captured_at", "pk"), lambda row: row[0].date())
    return [pk for _, rows in days for _, pk in islice(rows, 1, None)]


@transaction.atomic
def _remove(cluster: Cluster, cutoff: datetime, keys: list[UUID]) -> None:
    """Asked again under the lock, since an incident may have opened meanwhile."""
    list(Cluster.objects.select_for_update(no_key=True).filter(pk=cluster.pk))
    doomed = list(_expendable(cluster, cutoff).filter(pk__in=keys).values_list("pk", flat=True))
    Reading.objects.filter(snapshot__in=doomed).update(snapshot=None)
    Snapshot.objects.filter(pk__in=doomed).delete()


def _drop_samples(cluster: Cluster) -> None:
    if newest := cluster.readings.order_by("-at").values_list("at", flat=True).first():
        cluster.readings.filter(at__lt=newest - SAMPLES_KEPT, usage_sample__isnull=False).update(
            usage_sample=None
        )
