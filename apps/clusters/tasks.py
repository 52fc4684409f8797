from django.conf import settings

from apps.clusters.captures import start_due_captures
from apps.clusters.jobs import run_job
from apps.clusters.metrics import note_worker_alive
from apps.clusters.runner import job_run
from apps.clusters.sweep import sweep_files, sweep_jobs
from apps.site.celery import periodic

# Imported as a worker starts: code that cannot load must stop it, not leave each job waiting unclaimed.
__all__ = ["job_run", "run_job"]


@periodic(seconds=settings.LEASE_SECONDS / 9)
def sweep() -> None:
    note_worker_alive()
    sweep_jobs()


@periodic(seconds=30)
def capture_on_schedule() -> None:
    start_due_captures()


@periodic(seconds=600)
def tidy() -> None:
    sweep_files()
