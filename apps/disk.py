"""Room in the data folder. A database needs some even to delete, so a reserve is kept for that."""

import errno
import shutil
from pathlib import Path

from django.conf import settings

RESERVE_BYTES = 16 * 2**20
# Above the reserve, so that uploads do not take the room that giving it up makes.
LEAST_FREE_BYTES = 2 * RESERVE_BYTES


def is_full() -> bool:
    return shutil.disk_usage(settings.DATA_DIR).free < LEAST_FREE_BYTES


def require_room() -> None:
    if is_full():
        raise OSError(errno.ENOSPC, "The data folder's disk is full")


def keep_reserve() -> None:
    if not _reserve().exists() and shutil.disk_usage(settings.DATA_DIR).free > 2 * LEAST_FREE_BYTES:
        _reserve().write_bytes(bytes(RESERVE_BYTES))


def make_room() -> bool:
    """Before a deletion. Returns whether the disk was full."""
    if was_full := is_full():
        _reserve().unlink(missing_ok=True)
    return was_full


def _reserve() -> Path:
    return Path(settings.DATA_DIR, "reserve")
