"""Right-size a snapshot with all the usage that the server has for its cluster."""

from collections.abc import Sequence
from datetime import timedelta

from apps.capture.prometheus import Prometheus
from apps.clusters.jobs import job_start, question
from apps.clusters.loaded import cluster_of
from apps.clusters.models import Snapshot
from apps.history.credentials import unsealed
from apps.history.models import PrometheusServer, Reading
from apps.jobs.leases import Progress
from apps.rightsizing.savings import capacity_shed
from vacancy.capacity.measurements import STALE_AFTER, Sample, take_sample
from vacancy.capacity.plan import rightsize
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.evidence import Gap
from vacancy.cluster.usage import PodMetrics, UsageSeries
from vacancy.review.analysis import Analysis
from vacancy.review.codecs import BINARY

SAMPLES_KEPT = timedelta(days=14)
SAMPLE_EVERY = timedelta(minutes=50)


@question
def plan_for(snapshot: Snapshot, _: str, progress: Progress) -> dict[str, object]:
    cluster, gaps = cluster_of(snapshot), []
    series: Sequence[UsageSeries] = ()
    if not cluster.snapshot.all(UsageSeries):
        progress("Gathering usage")
        try:
            series = _from_prometheus(snapshot)
        except InvalidInput as error:
            gaps.append(Gap("prometheus-failed", f"{error}."))
        series = series or _from_earlier_snapshot(snapshot)
    plan = rightsize(cluster, progress, series=series, samples=_samples(snapshot))
    plan.gaps[:0] = gaps
    return {"plan": plan, "shed": capacity_shed(plan, cluster)}


def _from_prometheus(snapshot: Snapshot) -> list[UsageSeries]:
    server = PrometheusServer.objects.filter(cluster=snapshot.cluster_id).first()
    return Prometheus(unsealed(server.url, server.credentials)).usage(snapshot.captured_at) if server else []


def _from_earlier_snapshot(snapshot: Snapshot) -> Sequence[UsageSeries]:
    recent = (snapshot.captured_at - STALE_AFTER, snapshot.captured_at)
    earlier = snapshot.cluster.snapshots.filter(captured_at__range=recent, reading__has_series=True).first()
    return earlier.load().all(UsageSeries) if earlier else ()


def _samples(snapshot: Snapshot) -> list[Sample]:
    recent = (snapshot.captured_at - SAMPLES_KEPT, snapshot.captured_at)
    readings = Reading.objects.filter(cluster=snapshot.cluster_id, at__range=recent).order_by("at")
    return [BINARY.decode(data, Sample) for data in readings.values_list("usage_sample", flat=True) if data]


def sample_when_due(snapshot: Snapshot, analysis: Analysis) -> None:
    """About hourly, and as a job of its own, so that a large cluster's report does not wait for it."""
    near = (snapshot.captured_at - SAMPLE_EVERY, snapshot.captured_at + SAMPLE_EVERY)
    sampled = Reading.objects.filter(cluster=snapshot.cluster_id, at__range=near, usage_sample__isnull=False)
    if analysis.cluster.snapshot.all(PodMetrics) and not sampled.exclude(snapshot=snapshot).exists():
        job_start(snapshot, sample_usage)


@question
def sample_usage(snapshot: Snapshot, _: str, progress: Progress) -> dict[str, object]:
    sample = take_sample(cluster_of(snapshot).snapshot, snapshot.captured_at)
    Reading.objects.filter(snapshot=snapshot).update(usage_sample=BINARY.encode(sample))
    return {}
