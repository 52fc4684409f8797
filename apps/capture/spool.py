"""A bounded folder of snapshots, oldest first."""

import os
from datetime import datetime
from pathlib import Path

MOST_FILES = 2000
MOST_BYTES = 500 * 10**6
_PATTERN = "snapshot-????????T??????Z.json.gz"


def file_name(moment: datetime) -> str:
    return f"snapshot-{moment:%Y%m%dT%H%M%SZ}.json.gz"


def write_whole(path: Path, data: bytes) -> None:
    """Readable by its owner only, and never seen half written."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Spool:
    def __init__(self, folder: Path, most_files: int = MOST_FILES, most_bytes: int = MOST_BYTES) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder, self._most_files, self._most_bytes = folder, most_files, most_bytes

    def files(self) -> list[Path]:
        return sorted(self._folder.glob(_PATTERN))

    def add(self, moment: datetime, data: bytes) -> list[Path]:
        """Returns the oldest files, which it dropped to make room."""
        kept, dropped = self.files(), []
        size = len(data) + sum(path.stat().st_size for path in kept)
        while kept and (len(kept) >= self._most_files or size > self._most_bytes):
            dropped.append(kept.pop(0))
            size -= dropped[-1].stat().st_size
            dropped[-1].unlink()
        write_whole(self._folder / file_name(moment), data)
        return dropped
