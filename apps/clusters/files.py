"""A snapshot's files in storage, which is a folder or an S3 bucket."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage

logger = logging.getLogger(__name__)
UPLOADS = "uploads"


def upload_folder(snapshot_id: UUID) -> str:
    return f"{UPLOADS}/{snapshot_id}"


def stored_folder(snapshot_id: UUID) -> str:
    return f"snapshots/{snapshot_id}"


def listing(folder: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []


def names_under(folder: str) -> Iterator[str]:
    folders, files = listing(folder)
    yield from (f"{folder}/{name}" for name in files)
    for inner in folders:
        yield from names_under(f"{folder}/{inner}")


def remove_folder(folder: str) -> None:
    if isinstance(default_storage, FileSystemStorage):
        with suppress(FileNotFoundError):
            shutil.rmtree(default_storage.path(folder))
    else:
        _remove_versions(folder)
        for name in names_under(folder):
            default_storage.delete(name)


def _remove_versions(folder: str) -> None:
    """In a versioned bucket, deleting by name only hides an object."""
    from botocore.exceptions import ClientError

    try:
        for version in default_storage.bucket.object_versions.filter(Prefix=f"{folder}/"):  # type: ignore[attr-defined]
            version.delete()
    except ClientError as error:
        if error.response["Error"]["Code"] != "NotImplemented":  # a server that has no versions
            logger.warning("If the bucket is versioned, it still holds %s: %s", folder, error)


@contextmanager
def on_disk(names: list[str]) -> Iterator[list[Path]]:
    """Stored files as local paths, which intake maps into memory rather than reads."""
    if isinstance(default_storage, FileSystemStorage):
        yield [Path(default_storage.path(name)) for name in names]
        return
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR) as folder:
        yield [_download(name, Path(folder, name)) for name in names]


def _download(name: str, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(name) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    return path
