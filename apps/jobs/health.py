"""Whether work is being done, and how much waits. From the database, so every web process agrees."""

import time
from collections.abc import Iterator

from django.conf import settings
from django.core.cache import cache
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily

from apps.jobs.models import PENDING, Job, State

LAST_SWEEP = "last-sweep"


def note_worker_alive() -> None:
    cache.set(LAST_SWEEP, time.time(), timeout=None)


def workers_are_alive() -> bool:
    """A sweep proves the whole path, from beat through the broker to a worker. So does a live lease."""
    has_swept = time.time() - cache.get(LAST_SWEEP, 0) < 2 * settings.LEASE_SECONDS
    return bool(has_swept) or Job.objects.filter(state=State.RUNNING, due_at__gt=timezone.now()).exists()


def job_metrics() -> Iterator[GaugeMetricFamily]:
    yield _jobs_by_state()
    yield GaugeMetricFamily("vacancy_oldest_job_seconds", "Age of the oldest unfinished job.", _oldest())
    yield GaugeMetricFamily("vacancy_workers_up", "Whether work is being done.", workers_are_alive())


def _jobs_by_state() -> GaugeMetricFamily:
    counts = dict(Job.objects.values_list("state").annotate(Count("pk")))
    family = GaugeMetricFamily("vacancy_jobs", "Analyses and other background jobs.", labels=["state"])
    for state in State.values:
        family.add_metric([state], counts.get(state, 0))
    return family


def _oldest() -> float:
    since = Job.objects.filter(state__in=PENDING).aggregate(since=Min("queued_at"))["since"]
    return (timezone.now() - since).total_seconds() if since else 0
