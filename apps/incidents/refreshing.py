"""Analysing an incident's snapshots again, where an earlier release stored too few facts about them.

Someone has to ask, because a newer engine can change a draft that people have already read.
"""

from datetime import timedelta

from django.db.models import QuerySet

from apps.clusters.models import ANALYSIS
from apps.incidents.models import Incident
from apps.incidents.opening import SEEN
from apps.jobs.leases import Lease, Postponed
from apps.jobs.models import PENDING, Job, State
from apps.jobs.queue import job_retry

AT_ONCE, PAUSE = 5, timedelta(seconds=2)


def _old_analyses(incident: Incident) -> QuerySet[Job]:
    return Job.objects.filter(snapshot__in=incident.snapshots(), function=ANALYSIS).exclude(
        results__name=SEEN
    )


def old_snapshots(incident: Incident) -> int:
    return _old_analyses(incident).exclude(state=State.FAILED).count()


def refresh(lease: Lease) -> None:
    """A few at a time, so that a new upload never waits behind many."""
    incident = Incident.objects.filter(pk=lease.job.argument).first()
    if incident is None or not old_snapshots(incident):
        return
    old = _old_analyses(incident)
    if not old.filter(state__in=PENDING).exists():
        for job in old.filter(state=State.DONE).order_by("snapshot__captured_at")[:AT_ONCE]:
            job_retry(job)
    raise Postponed(PAUSE)
