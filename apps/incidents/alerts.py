"""Alerts that Alertmanager sent. Each belongs to a cluster, so it can arrive before its incident opens."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from apps.clusters.captures import capture_start
from apps.clusters.models import Cluster, Source, lock_cluster
from apps.incidents.models import Alert, Incident
from vacancy.cluster.reference import ObjectRef
from vacancy.timeline.entry import When
from vacancy.timeline.people import AlertEntry

# An alert can warn of an incident, and its `for` can outlast one. One that always fires joins none.
BEFORE, AFTER = timedelta(hours=1), timedelta(minutes=15)
KEPT_ALONE = timedelta(days=30)
FRESH_ENOUGH = timedelta(minutes=2)
_BUILT_IN = frozenset({"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob", "Job", "Pod"})
# Controllers add ordinals, and hashes and random parts that have no vowels.
_GENERATED = r"(-(\d+|[b-df-hj-np-tv-xz\d]{5,}))*"


@transaction.atomic
def alerts_receive(cluster: Cluster, alerts: Sequence[Alert]) -> bool:
    """Whether they started a capture. Alertmanager repeats an alert for as long as it fires."""
    lock_cluster(cluster.pk)
    now, known = timezone.now(), cluster.alerts.count()
    Alert.objects.bulk_create(alerts, ignore_conflicts=True)
    if cluster.alerts.count() == known:
        return False
    cluster.incidents.filter(Q(recovered_at=None) | Q(recovered_at__gte=now - KEPT_ALONE)).update(
        edition=F("edition") + 1
    )
    near = cluster.incidents.filter(
        Q(last_snapshot_at=None) | Q(last_snapshot_at__gte=OuterRef("started_at") - AFTER),
        started_at__lte=OuterRef("started_at") + BEFORE,
    )
    cluster.alerts.filter(~Exists(near), received_at__lt=now - KEPT_ALONE).delete()
    if (
        not hasattr(cluster, "connection")
        or cluster.snapshots.filter(created_at__gt=now - FRESH_ENOUGH).exists()
    ):
        return False
    capture_start(cluster.connection, Source.SCHEDULE, "Alertmanager")
    return True


def alert_rows(incident: Incident) -> Iterator[AlertEntry]:
    """One for each alert name: a rule fires once for every pod."""
    end = incident.recovered_at or incident.closed_at or incident.last_snapshot_at or timezone.now()
    during = incident.cluster.alerts.filter(started_at__range=(incident.started_at - BEFORE, end + AFTER))
    own = (alert for alert in during.order_by("name", "started_at") if _concerns(alert, incident))
    for name, group in groupby(own, lambda alert: alert.name):
        first, *others = group
        yield AlertEntry(id=first.pk, when=When(first.started_at), text=name, instances=1 + len(others))


def _concerns(alert: Alert, incident: Incident) -> bool:
    return not alert.namespace or any(
        alert.namespace == ref.namespace and (not alert.subject or _is_named_after(alert.subject, ref))
        for ref in incident.scope.workloads
    )


def _is_named_after(subject: str, workload: ObjectRef) -> bool:
    """`orders-5d9f8-x2k4q` is a pod of `orders`, and `orders-api` is not. Operators have no such rule."""
    suffix = _GENERATED if workload.kind in _BUILT_IN else "(-.+)?"
    return re.fullmatch(re.escape(workload.name) + suffix, subject) is not None
