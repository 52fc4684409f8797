"""Health, readiness and metrics, for machines that reach a process by its own address."""

import logging
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile

from django.conf import settings
from django.core.files.storage import default_storage
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotFound, JsonResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from apps.clusters.models import Cluster, Snapshot
from apps.disk import require_room
from apps.jobs.health import job_metrics, workers_are_alive
from apps.site.celery import app
from apps.site.logs import Handler
from apps.teams.models import Team

logger = logging.getLogger(__name__)


def probe_middleware(get_response: Handler) -> Handler:
    """Answer before the host check and the redirect to HTTPS, which a probe would fail."""
    probes: dict[str, Handler] = {"/healthz": health, "/readyz": readiness, "/metrics": metrics}

    def answer(request: HttpRequest) -> HttpResponseBase:
        return probes.get(request.path, get_response)(request)

    return answer


def health(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def readiness(request: HttpRequest) -> HttpResponse:
    """Pages and uploads need only the database, storage and disk, so the rest is only reported."""
    checks = {
        "database": succeeds(Team.objects.exists),
        "storage": succeeds(lambda: default_storage.exists("probe")),
        "disk": succeeds(write_to_disk),
        "broker": succeeds(connect_to_broker),
    }
    is_ready = checks["database"] and checks["storage"] and checks["disk"]
    checks["workers"] = checks["database"] and workers_are_alive()
    return JsonResponse(checks, status=200 if is_ready else 503)


class WorkCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from job_metrics()
        yield GaugeMetricFamily("vacancy_clusters", "Clusters, in all teams.", Cluster.objects.count())
        yield GaugeMetricFamily("vacancy_snapshots", "Snapshots, in all teams.", Snapshot.objects.count())


def metrics(request: HttpRequest) -> HttpResponse:
    offered = request.headers.get("Authorization", "")
    if not settings.METRICS_TOKEN or not constant_time_compare(offered, f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponseNotFound()
    return HttpResponse(generate_latest(WorkCollector()), content_type=CONTENT_TYPE_LATEST)


def write_to_disk() -> None:
    """A quota or a read-only mount leaves space that cannot be used."""
    require_room()
    with TemporaryFile(dir=settings.SCRATCH_DIR, buffering=0) as probe:
        probe.write(b"probe")


def connect_to_broker() -> None:
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)


def succeeds(check: Callable[[], object]) -> bool:
    try:
        check()
    except Exception as error:
        logger.warning("A readiness check failed: %s", error)
        return False
    return True
