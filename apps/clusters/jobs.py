"""The jobs about a snapshot: its analysis, and the questions that people ask of it."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import wraps

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from apps.clusters.models import ANALYSIS, CAPTURED_BY_SERVER, Snapshot, snapshot_withdrawn
from apps.jobs.leases import Lease, Progress
from apps.jobs.models import QUESTIONS, Job
from apps.jobs.queue import Work, job_ensure, job_restart, job_retry, path_of
from apps.teams.models import secret_digest

# Results as new as this were written by this release, so computing them again would only loop.
FRESH = timedelta(seconds=30)


def question(answer: Callable[[Snapshot, str, Progress], Mapping[str, object]]) -> Work:
    """Make a function a job whose results are what it returns."""

    @wraps(answer)
    def work(lease: Lease) -> None:
        assert lease.job.snapshot
        with lease.finishing(answer(lease.job.snapshot, lease.job.argument, lease.report)):
            pass

    return work


def job_find(snapshot: Snapshot, work: Work, argument: str = "") -> Job | None:
    return snapshot.jobs.filter(function=path_of(work), argument_digest=secret_digest(argument)).first()


def job_start(snapshot: Snapshot, work: Work, argument: str = "", again: bool = False) -> Job:
    """The one job that answers this question, queued if it is new."""
    if not (job := job_find(snapshot, work, argument)):
        with transaction.atomic():
            snapshot.lock_cluster()
            line = _line(snapshot) + QUESTIONS
            job, _ = job_ensure(snapshot.cluster.team_id, path_of(work), argument, line, snapshot=snapshot)
    elif again:
        job_retry(job)
    else:
        return job
    job.refresh_from_db()
    return job


def analysis_start(snapshot: Snapshot) -> None:
    """Any analysis under way loses its lease, since it may have read what has since been corrected."""
    # A capture may wait minutes for its API server, and an upload must not wait behind that.
    line = "" if snapshot.source in CAPTURED_BY_SERVER else _line(snapshot)
    job, is_new = job_ensure(snapshot.cluster.team_id, ANALYSIS, "", line, snapshot=snapshot)
    if not is_new:
        job_restart(job)


def _line(snapshot: Snapshot) -> str:
    return f"{snapshot.cluster_id} {snapshot.is_large}"


def is_freshly_analysed(snapshot: Snapshot) -> bool:
    at = snapshot.analysed_at
    return snapshot.analysis.is_done and at is not None and timezone.now() - at < FRESH


@receiver(snapshot_withdrawn)
def take_back_usage(snapshot: Snapshot, **_: object) -> None:
    if snapshot.usage_for:
        analysis_start(snapshot.usage_for)
