"""Clearing up after analyses that failed."""

from django.db.models import Exists, OuterRef
from django.dispatch import receiver

from apps.clusters.files import remove_folder, upload_folder
from apps.clusters.models import ANALYSIS, CAPTURED_BY_SERVER, Snapshot
from apps.jobs.leases import job_failed
from apps.jobs.models import State


@receiver(job_failed)
def discard_failed_uploads(**_: object) -> None:
    """Raw files hold what redaction would have dropped, so they go as soon as nothing will read them."""
    failed = Snapshot.objects.filter(jobs__function=ANALYSIS, jobs__state=State.FAILED).exclude(uploads=[])
    for snapshot_id in failed.values_list("pk", flat=True):
        remove_folder(upload_folder(snapshot_id))
        Snapshot.objects.filter(pk=snapshot_id).update(uploads=[])


@receiver(job_failed)
def keep_latest_failures(**_: object) -> None:
    """A cluster that is out of reach shows its latest failure, not one for each try."""
    later = Snapshot.objects.filter(
        cluster=OuterRef("cluster"), source__in=CAPTURED_BY_SERVER, created_at__gt=OuterRef("created_at")
    )
    has_ended = later.filter(jobs__function=ANALYSIS, jobs__state__in=[State.DONE, State.FAILED])
    for failed in Snapshot.objects.uncaptured().filter(Exists(has_ended), jobs__state=State.FAILED):
        failed.delete()
