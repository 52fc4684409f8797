"""The jobs about a snapshot: its analysis, and the questions that people ask of it."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import wraps

from django.utils import timezone

from apps.clusters.models import ANALYSIS, Snapshot
from apps.jobs.leases import Lease, Progress
from apps.jobs.models import Job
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
    job, is_new = job_ensure(snapshot.cluster.team_id, path_of(work), argument, snapshot=snapshot)
    if again and not is_new:
        job_retry(job)
    if again or is_new:
        job.refresh_from_db()
    return job


def analysis_start(snapshot: Snapshot) -> None:
    """Any analysis under way loses its lease, since it may have read what has since been corrected."""
    job, is_new = job_ensure(snapshot.cluster.team_id, ANALYSIS, "", snapshot=snapshot)
    if not is_new:
        job_restart(job)


def is_freshly_analysed(snapshot: Snapshot) -> bool:
    at = snapshot.analysed_at
    return snapshot.analysis.is_done and at is not None and timezone.now() - at < FRESH
