"""Whatever became of messages and workers, every job ends and no raw file is left behind."""

import shutil
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from apps.clusters.files import UPLOADS, listing, names_under, remove_folder
from apps.clusters.jobs import job_send, one_lease_on
from apps.clusters.models import PENDING, Job, Snapshot, State
from apps.clusters.uploads import discard_failed_uploads

MAX_ATTEMPTS = 3
WORKER_DIED = (
    f"The worker stopped {MAX_ATTEMPTS} times while it worked on this. "
    "It may need more memory or time than the server allows."
)
ORPHAN_AGE = timedelta(hours=1)


def sweep_jobs() -> None:
    overdue = Job.objects.filter(state__in=PENDING, due_at__lte=timezone.now())
    for job in overdue.select_related("snapshot").order_by("queued_at"):
        row = overdue.filter(pk=job.pk, attempts=job.attempts)
        if job.attempts >= MAX_ATTEMPTS:
            row.update(state=State.FAILED, lease=None, error=job.error or WORKER_DIED)
        elif row.update(state=State.QUEUED, lease=None, due_at=one_lease_on()):
            job_send(job)
    discard_failed_uploads()


def sweep_files() -> None:
    """Remove what a killed process left: uploads that no snapshot waits on, and scratch files."""
    cutoff = timezone.now() - ORPHAN_AGE
    awaited = Snapshot.objects.filter(jobs__state__in=PENDING).values_list("pk", flat=True)
    for name in set(listing(UPLOADS)[0]) - set(map(str, awaited)):
        folder = f"{UPLOADS}/{name}"
        with suppress(FileNotFoundError):
            if all(default_storage.get_modified_time(file) < cutoff for file in names_under(folder)):
                remove_folder(folder)
    for path in settings.SCRATCH_DIR.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < cutoff.timestamp():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
