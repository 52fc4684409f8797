"""Files, folders and archives in; one Snapshot out."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.logs import recognise
from vacancy.cluster.snapshot import Snapshot
from vacancy.intake.documents import read_document
from vacancy.intake.files import Walk
from vacancy.intake.findings import Findings
from vacancy.intake.moment import latest
from vacancy.intake.objects import Malformed, collection_paused


def read(paths: Sequence[Path], progress: Callable[[str], None] = lambda _: None) -> Snapshot:
    walk, found = Walk(), Findings("")
    with collection_paused():
        for path in paths:
            for file in walk.files(path):
                progress(f"Reading {file.name}")
                try:
                    if file.name.endswith(".log"):
                        found.loose += recognise(file.data[:].decode(errors="replace"))
                    else:
                        read_document(memoryview(file.data), found)
                except (Malformed, msgspec.DecodeError) as error:
                    raise InvalidInput(f"{file.name}: {error}") from error
    return Snapshot(
        found.objects,
        recorded=found.declared,
        server_version=found.server_version,
        captured_at=found.captured_at or latest(found.objects),
    )
