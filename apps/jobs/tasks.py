"""Whatever became of messages and workers, every job ends."""

from django.conf import settings
from django.utils import timezone

from apps.jobs.health import note_worker_alive
from apps.jobs.leases import job_failed, one_lease_on
from apps.jobs.models import PENDING, Job, State
from apps.jobs.queue import periodic
from apps.jobs.runner import job_send

MAX_ATTEMPTS = 3
WORKER_DIED = (
    f"The worker stopped {MAX_ATTEMPTS} times while it worked on this. "
    "It may need more memory or time than the server allows."
)


@periodic(seconds=settings.LEASE_SECONDS / 9)
def sweep_jobs() -> None:
    note_worker_alive()
    overdue = Job.objects.filter(state__in=[*PENDING, State.POSTPONED], due_at__lte=timezone.now())
    for job in overdue.select_related("snapshot").order_by("queued_at"):
        row = overdue.filter(pk=job.pk, attempts=job.attempts)
        since = timezone.now() if job.state == State.POSTPONED else job.queued_at
        if job.attempts >= MAX_ATTEMPTS:
            row.update(state=State.FAILED, lease=None, error=job.error or WORKER_DIED)
            job_failed.send(Job)
        elif row.update(state=State.QUEUED, lease=None, due_at=one_lease_on(), queued_at=since):
            job_send(job)
