"""Captures that the server makes itself, of clusters that its operator has connected."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.capture.live import capture
from apps.clusters.models import (
    Cluster,
    Connection,
    Snapshot,
    Source,
    lock_cluster,
)
from apps.clusters.uploads import snapshot_create
from apps.jobs.leases import Progress
from apps.jobs.models import PENDING
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.snapshot import Snapshot as Content

NOT_CONNECTED = "The server's operator has not connected this cluster."


@transaction.atomic
def capture_start(connection: Connection, source: Source, actor: str = "") -> Snapshot:
    """Join the capture under way, if any: a struggling API server must not be asked twice at once."""
    cluster = connection.cluster
    lock_cluster(cluster.pk)
    if under_way := cluster.snapshots.uncaptured().filter(jobs__state__in=PENDING).first():
        return under_way
    is_large = cluster.snapshots.ready().values_list("is_large", flat=True).first() or False
    snapshot = Snapshot(cluster=cluster, source=source, created_by=actor, is_large=is_large)
    snapshot_create(snapshot)
    return snapshot


def capture_run(cluster: Cluster, progress: Progress) -> Content:
    if not (connection := Connection.objects.filter(cluster=cluster).first()):
        raise InvalidInput(NOT_CONNECTED)
    return capture(connection.kubeconfig or None, connection.context or None, progress)


def start_due_captures() -> None:
    now = timezone.now()
    due = Connection.objects.filter(every_minutes__gt=0, due_at__lte=now)
    for connection in due:
        if due.filter(pk=connection.pk).update(due_at=now + timedelta(minutes=connection.every_minutes)):
            capture_start(connection, Source.SCHEDULE)
