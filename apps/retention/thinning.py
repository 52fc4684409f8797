"""Thin old automatic captures to one a day, and to those that incidents and right-sizing need."""

from datetime import datetime, timedelta
from itertools import groupby, islice, pairwise
from uuid import UUID

from django.db import transaction
from django.db.models import DateTimeField, Exists, Expression, ExpressionWrapper, F, OuterRef, Q

from apps.clusters.models import Cluster, Snapshot, SnapshotQuerySet, lock_cluster
from apps.history.models import Preferences, Reading
from apps.incidents.models import AFTERMATH, IncidentQuerySet
from apps.rightsizing.planning import SAMPLES_KEPT
from vacancy.timeline.thinning import WHOLE_AT_FIRST

# Small transactions, so that uploads never wait long for SQLite's one write lock.
BATCH, MOST_BATCHES = 20, 50


def thin(now: datetime) -> None:
    for cluster in Cluster.objects.select_related("team"):
        cutoff = now - timedelta(days=Preferences.of(cluster.team).keep_days)
        keys = surplus(cluster, cutoff)
        for start in range(0, min(len(keys), BATCH * MOST_BATCHES), BATCH):
            _remove(cluster, cutoff, keys[start : start + BATCH])
        _drop_samples(cluster)


def _expendable(cluster: Cluster, cutoff: datetime) -> SnapshotQuerySet:
    """A late arrival gets its full time too, and a label says that someone wants the snapshot."""
    old = (
        cluster.snapshots.automatic().ready().filter(captured_at__lt=cutoff, created_at__lt=cutoff, label="")
    )
    at, incidents = OuterRef("captured_at"), cluster.incidents.all()
    opening = incidents.filter(Q(first_snapshot_at=at) | Q(blocked_from=at))
    first_day = _wanted_whole(incidents).covering(at).filter(blocked_from__gte=_earlier_by(WHOLE_AT_FIRST))
    aftermath = incidents.filter(recovered_at__lte=at, recovered_at__gte=_earlier_by(AFTERMATH))
    return old.filter(~Exists(opening), ~Exists(first_day), ~Exists(aftermath), usage_uploads=None)


def _wanted_whole(incidents: IncidentQuerySet) -> IncidentQuerySet:
    """All but those that drag on with nobody working on them."""
    long = incidents.exclude(last_snapshot_at__lte=F("blocked_from") + WHOLE_AT_FIRST)
    return incidents.exclude(pk__in=[incident.pk for incident in long if not incident.is_worked_on()])


def _earlier_by(length: timedelta) -> Expression:
    return ExpressionWrapper(OuterRef("captured_at"), DateTimeField()) - length


def surplus(cluster: Cluster, cutoff: datetime) -> list[UUID]:
    """All but each day's last, its last with usage series, and those on either side of a change."""
    rows = list(_expendable(cluster, cutoff).values_list("captured_at", "pk", "reading__has_series"))
    kept = _around_changes(cluster, cutoff)
    for _, same_day in groupby(rows, lambda row: row[0].date()):
        day = list(same_day)
        kept |= {day[0][1], *islice((pk for _, pk, has_series in day if has_series), 1)}
    return [pk for _, pk, _ in rows if pk not in kept]


def _around_changes(cluster: Cluster, cutoff: datetime) -> set[UUID]:
    states = cluster.problem_states.values_list("snapshot", "signature")
    series = [*states.filter(at__lt=cutoff), *states.filter(at__gte=cutoff)[:1]]
    changes = (pair for pair in pairwise(series) if pair[0][1] != pair[1][1])
    return {pk for pair in changes for pk, _ in pair}


@transaction.atomic
def _remove(cluster: Cluster, cutoff: datetime, keys: list[UUID]) -> None:
    """Asked again under the lock, since an incident may have opened meanwhile."""
    lock_cluster(cluster.pk)
    doomed = list(_expendable(cluster, cutoff).filter(pk__in=keys).values_list("pk", flat=True))
    Reading.objects.filter(snapshot__in=doomed).update(snapshot=None)
    Snapshot.objects.filter(pk__in=doomed).delete()


def _drop_samples(cluster: Cluster) -> None:
    if newest := cluster.readings.order_by("-at").values_list("at", flat=True).first():
        cluster.readings.filter(at__lt=newest - SAMPLES_KEPT, usage_sample__isnull=False).update(
            usage_sample=None
        )
