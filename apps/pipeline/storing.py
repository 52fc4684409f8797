"""Replace a snapshot's raw files with what intake kept of them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connections

from apps.clusters.files import names_under, remove_folder, stored_folder, upload_folder
from apps.clusters.models import CAPTURED_BY_SERVER, Snapshot
from apps.jobs.leases import Lease, LeaseLost
from vacancy.cluster.snapshot import Snapshot as Content
from vacancy.intake import stored

CLOCKS_DIFFER = timedelta(minutes=5)


@contextmanager
def storing(snapshot: Snapshot, content: Content, lease: Lease) -> Iterator[None]:
    """A large snapshot takes seconds to compress, so that happens while the block analyses it."""
    is_changed = _agree_on_time(snapshot, content)

    def keep() -> None:
        if is_changed or not snapshot.stored_as:
            _store(snapshot, content, lease)
        remove_folder(upload_folder(snapshot.pk))

    if not snapshot.is_large:
        keep()
        yield
        return
    with ThreadPoolExecutor(1) as thread:
        kept = thread.submit(keep)
        thread.submit(connections.close_all)
        yield
    kept.result()


def _agree_on_time(snapshot: Snapshot, content: Content) -> bool:
    """A person's correction wins over the data, and so does arrival. Returns whether the content changed."""
    is_from_the_future = (
        snapshot.source not in CAPTURED_BY_SERVER
        and content.captured_at is not None
        and content.captured_at > snapshot.created_at + CLOCKS_DIFFER
    )
    if is_from_the_future and not snapshot.time_corrected:
        snapshot.captured_at = snapshot.created_at
    if (snapshot.time_corrected or is_from_the_future) and content.captured_at != snapshot.captured_at:
        content.captured_at = snapshot.captured_at
        return True
    snapshot.captured_at = content.captured_at or snapshot.captured_at
    return False


def _store(snapshot: Snapshot, content: Content, lease: Lease) -> None:
    """Each attempt writes its own file, and the row says which one is whole."""
    folder = stored_folder(snapshot.pk)
    earlier = list(names_under(folder))
    name = default_storage.save(f"{folder}/{lease.key}.json.gz", ContentFile(stored.dump(content)))
    snapshot.stored_as, snapshot.uploads = name, []
    try:
        with lease.held():
            snapshot.save(update_fields=["stored_as", "uploads", "captured_at"])
    except LeaseLost:
        default_storage.delete(name)
        raise
    for leftover in earlier:
        default_storage.delete(leftover)
