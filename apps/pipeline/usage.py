"""An upload that holds nothing but usage joins the snapshot that it was measured for."""

from datetime import timedelta

from django.db.models import Q

from apps.clusters.jobs import analysis_start
from apps.clusters.models import Snapshot
from vacancy.capacity.measurements import STALE_AFTER
from vacancy.cluster.pod import Pod
from vacancy.cluster.snapshot import Snapshot as Content
from vacancy.cluster.usage import NodeMetrics, PodMetrics, UsageSeries

# A point sample describes only the moment at which it was taken.
SAME_MOMENT = timedelta(hours=1)


def host_for(snapshot: Snapshot, content: Content) -> Snapshot | None:
    """The whole snapshot of the same cluster that is nearest in time, if this is usage alone."""
    kinds = set(map(type, content.objects())) if not content.all(Pod) else set()
    if not kinds or not kinds <= {NodeMetrics, PodMetrics, UsageSeries}:
        return None
    reach, at = STALE_AFTER if kinds == {UsageSeries} else SAME_MOMENT, snapshot.captured_at
    near = Q(captured_at__range=(at - reach, at + reach))
    if content.captured_at is None:  # `kubectl top` prints no time, so go by when the two were uploaded
        near |= Q(created_at__range=(snapshot.created_at - SAME_MOMENT, snapshot.created_at))
    hosts = snapshot.cluster.snapshots.ready().filter(near, pods__isnull=False, nodes__isnull=False)
    return min(hosts, key=lambda host: abs(host.captured_at - at), default=None)


def usage_join(snapshot: Snapshot, host: Snapshot) -> None:
    Snapshot.objects.filter(pk=snapshot.pk).update(usage_for=host)
    analysis_start(host)
