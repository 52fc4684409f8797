from contextlib import suppress

import pytest
from django.utils import timezone

from apps.jobs.models import Job, State
from apps.jobs.queue import job_ensure, job_request
from apps.jobs.tasks import sweep_jobs

STEPS = []


def asks_for_itself_once(lease):
    STEPS.append("start")
    if len(STEPS) == 1:
        for _ in range(3):
            job_request(lease.job.team_id, asks_for_itself_once, lease.job.argument)
    STEPS.append("end")


def test_requests_during_a_run_share_one_more_run_after_it(team):
    job_request(team.pk, asks_for_itself_once, team.pk)
    assert (STEPS, Job.objects.count()) == (["start", "end"] * 2, 0)


def test_work_that_cannot_be_imported_stops_and_keeps_its_error(team):
    with pytest.raises(ImportError):
        job_ensure(team.pk, "apps.missing.work", "", snapshot=None)
    for _ in range(5):
        Job.objects.update(due_at=timezone.now())
        with suppress(ImportError):
            sweep_jobs()
    job = Job.objects.get()
    assert (job.state, job.attempts) == (State.FAILED, 3)
    assert "ModuleNotFoundError" in job.error
