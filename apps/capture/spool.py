"""A bounded folder of snapshots, oldest first."""

import fcntl
import hashlib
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

    def claim(self) -> bool:
        """Whether no running agent has it. It is then this process's, until that ends."""
        self._claim = (self._folder / ".lock").open("w")
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def take_over(self, other: "Spool") -> None:
        if other.claim():
            for path in other.files():
                path.replace(self._folder / path.name)
        other._claim.close()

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


def own_spool(root: Path, route: str, token: str) -> Spool:
    """One for each cluster, server and token, so that no agent sends a running one's snapshots.

    What a stopped agent left on the same route was spooled under a token that has since been replaced.
    """
    shared, name = root / _digest(route), _digest(f"{route} {token}")
    spool = Spool(shared / name)
    spool.claim()
    # Release 0.1.0 kept its folder directly under the root.
    for folder in (*shared.iterdir(), root / name):
        if folder != shared / name and folder.is_dir():
            spool.take_over(Spool(folder))
    return spool


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
