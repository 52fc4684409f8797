"""Whatever became of a process, no raw file is left behind."""

import shutil
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from apps import disk
from apps.clusters.files import UPLOADS, listing, names_under, remove_folder, stored_folder
from apps.clusters.models import Snapshot, SnapshotQuerySet
from apps.jobs.models import PENDING

ORPHAN_AGE = timedelta(hours=1)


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


def make_room(doomed: SnapshotQuerySet) -> None:
    """On a full disk their files go first, since deleting many rows takes more room than the reserve."""
    for snapshot_id in doomed.values_list("pk", flat=True) if disk.make_room() else ():
        remove_folder(stored_folder(snapshot_id))
