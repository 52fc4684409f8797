"""Asking for background work. `leases.py` is the worker's side of it."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from celery import current_app
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.jobs.leases import Lease, one_lease_on
from apps.jobs.models import PENDING, Job, State
from apps.jobs.runner import job_send
from apps.teams.models import secret_digest

Work = Callable[[Lease], None]


def path_of(work: Work) -> str:
    return f"{work.__module__}.{work.__name__}"


def job_ensure(
    team_id: UUID, function: str, argument: str, line: str = "", **subject: Any
) -> tuple[Job, bool]:
    """The one job with this function and argument, and whether it is new and has just been queued."""
    job, is_new = Job.objects.get_or_create(
        function=function,
        argument_digest=secret_digest(argument),
        defaults={"team_id": team_id, "argument": argument, "line": line, "due_at": one_lease_on()},
        **subject,
    )
    if is_new:
        job_send(job)
    return job, is_new


def jobs_for(work: Work, subject: UUID) -> QuerySet[Job]:
    """The job that `job_request` made, until it has succeeded."""
    return Job.objects.filter(
        snapshot=None, function=path_of(work), argument_digest=secret_digest(str(subject))
    )


@transaction.atomic
def job_request(team_id: UUID, work: Work, subject: UUID) -> None:
    """Have the work start after this moment. Requests share a run, and two runs never overlap."""
    row = jobs_for(work, subject)
    while not row.update(is_asked_again=True):
        if job_ensure(team_id, path_of(work), str(subject), snapshot=None)[1]:
            return
    job_retry(row.get())


def job_retry(job: Job) -> None:
    _requeue(job, Job.objects.filter(pk=job.pk).exclude(state__in=PENDING))


def job_restart(job: Job) -> None:
    """A worker that has it loses its lease."""
    _requeue(job, Job.objects.filter(pk=job.pk))


def periodic(seconds: float) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Have a worker call a function at this interval."""

    def register(function: Callable[[], None]) -> Callable[[], None]:
        task = current_app.task(function)
        # Runs that pile up during an outage expire, rather than all running afterwards.
        current_app.add_periodic_task(seconds, task.s(), name=task.name, expires=max(seconds * 3, 60))
        return function

    return register


def _requeue(job: Job, row: QuerySet[Job]) -> None:
    fresh = {"attempts": 0, "lease": None, "progress": "", "error": "", "queued_at": timezone.now()}
    if row.update(state=State.QUEUED, due_at=one_lease_on(), **fresh):
        job_send(job)
