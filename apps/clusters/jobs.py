"""Asking for background work. `leases.py` is the worker's side of it."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

from celery import shared_task
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from apps.clusters.models import ANALYSIS, PENDING, Job, Snapshot, State
from apps.site.celery import send_on_commit
from apps.teams.models import secret_digest

Progress = Callable[[str], None]
Work = Callable[[Snapshot, str, Progress], Mapping[str, object]]


@shared_task
def run_job(job_id: int) -> None:
    from apps.clusters.runner import job_run  # only workers need the engine

    job_run(job_id)


def job_find(snapshot: Snapshot, work: Work, argument: str = "") -> Job | None:
    return snapshot.jobs.filter(function=_name(work), argument_digest=secret_digest(argument)).first()


def job_start(snapshot: Snapshot, work: Work, argument: str = "", again: bool = False) -> Job:
    """The one job that answers this question, queued if it is new."""
    job, is_new = _ensure(snapshot, _name(work), argument)
    if again and not is_new:
        job_retry(job)
    if again or is_new:
        job.refresh_from_db()
    return job


def analysis_start(snapshot: Snapshot) -> None:
    """Any analysis under way loses its lease, since it may have read what has since been corrected."""
    job, is_new = _ensure(snapshot, ANALYSIS, "")
    if not is_new:
        _requeue(job, Job.objects.filter(pk=job.pk))


def job_retry(job: Job) -> None:
    _requeue(job, Job.objects.filter(pk=job.pk).exclude(state__in=PENDING))


def job_send(job: Job) -> None:
    """Large snapshots have their own queue and workers, so that they never hold up a small one."""
    send_on_commit(run_job, job.pk, queue="large" if job.snapshot.is_large else "small")


def one_lease_on() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def _ensure(snapshot: Snapshot, function: str, argument: str) -> tuple[Job, bool]:
    job, is_new = snapshot.jobs.get_or_create(
        function=function,
        argument_digest=secret_digest(argument),
        defaults={"argument": argument, "due_at": one_lease_on()},
    )
    if is_new:
        job_send(job)
    return job, is_new


def _requeue(job: Job, row: QuerySet[Job]) -> None:
    fresh = {"attempts": 0, "lease": None, "progress": "", "error": "", "queued_at": timezone.now()}
    if row.update(state=State.QUEUED, due_at=one_lease_on(), **fresh):
        job_send(job)


def _name(work: Work) -> str:
    return f"{work.__module__}.{work.__name__}"
