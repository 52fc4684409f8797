"""Accepting raw files, and making sure that they never outstay their use."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.http import Http404

from apps.clusters.files import remove_folder, upload_folder
from apps.clusters.jobs import analysis_start
from apps.clusters.models import Snapshot
from apps.disk import require_room
from apps.jobs.models import State
from apps.teams.audit import audit

LARGE_BYTES = 64 * 2**20
COMPRESSED = (b"\x1f\x8b", b"PK")
TYPICAL_EXPANSION = 25


def upload_accept(snapshot: Snapshot, files: Sequence[File[Any]]) -> Snapshot:
    """Save a new snapshot and queue its analysis. A repeated push gets the snapshot of the first."""
    if first := _first_push(snapshot):
        return first
    require_room()
    folder = upload_folder(snapshot.pk)
    snapshot.is_large = sum(map(_expanded_size, files)) > LARGE_BYTES
    try:
        snapshot.uploads = [
            default_storage.save(f"{folder}/{number}/{_safe_name(file)}", file)
            for number, file in enumerate(files)
        ]
        snapshot_create(snapshot)
    except IntegrityError:
        remove_folder(folder)
        if first := _first_push(snapshot):
            return first
        raise
    except Exception:
        remove_folder(folder)
        raise
    return snapshot


@transaction.atomic
def snapshot_create(snapshot: Snapshot) -> None:
    if not snapshot.lock_cluster():
        raise Http404("The cluster has been deleted.")
    snapshot.save(force_insert=True)
    if not snapshot.is_automatic:
        audit(snapshot.cluster.team, snapshot.created_by, "snapshot.uploaded", snapshot.audit_name)
    analysis_start(snapshot)


def content_digest(files: Sequence[File[Any]]) -> str:
    digest = hashlib.sha256()
    for file in files:
        for chunk in file.chunks(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def _first_push(snapshot: Snapshot) -> Snapshot | None:
    if not snapshot.push_key:
        return None
    same = snapshot.cluster.snapshots.filter(push_key=snapshot.push_key)
    # What failed for a passing reason, such as a full disk, deserves another try.
    same.filter(analysed_at=None, jobs__state=State.FAILED).update(push_key="")
    return same.first()


def _expanded_size(file: File[Any]) -> int:
    file.seek(0)
    return file.size * (TYPICAL_EXPANSION if file.read(2) in COMPRESSED else 1)


def _safe_name(file: File[Any]) -> str:
    """Errors name the file, so keep what any file system takes of its name."""
    name = re.sub(r"[^\w .()+=@-]", "_", PurePosixPath(file.name or "").name)[-60:]
    return name if name.strip(". ") else "upload"
