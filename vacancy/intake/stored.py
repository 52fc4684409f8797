"""The stored form of a snapshot: a gzipped Kubernetes List that also records what is known."""

import gzip
from collections.abc import Iterable
from typing import Generic, TypeVar

import msgspec

from vacancy.cluster.evidence import Gap
from vacancy.cluster.meta import Resource, Time
from vacancy.cluster.snapshot import Coverage, Snapshot
from vacancy.intake.objects import AnyResource, collection_paused

FORMAT = 1
Item = TypeVar("Item")


class Format(msgspec.Struct, rename="camel"):
    format: int


class Record(Format):
    server_version: str = ""
    captured_at: Time | None = None
    coverage: dict[str, Coverage] = {}
    listed_in: dict[str, list[str]] = {}
    gaps: list[Gap] = []


class _Stored(msgspec.Struct, Generic[Item], rename="camel", kw_only=True):
    api_version: str = "v1"
    kind: str = "List"
    vacancy: Record
    items: list[Item]


def record_of(snapshot: Snapshot) -> Record:
    listed_in = {kind: sorted(namespaces) for kind, namespaces in snapshot.listed_in.items()}
    return Record(
        FORMAT, snapshot.server_version, snapshot.captured_at, snapshot.recorded, listed_in, snapshot.gaps
    )


def dump(snapshot: Snapshot) -> bytes:
    stored = _Stored(vacancy=record_of(snapshot), items=list(snapshot.objects()))
    return gzip.compress(msgspec.json.encode(stored), compresslevel=1, mtime=0)


def load(data: bytes) -> Snapshot:
    """For what `dump` wrote. Anything from outside goes through `read`, which checks it."""
    text = gzip.decompress(data)
    with collection_paused():
        try:
            stored = msgspec.json.decode(text, type=_Stored[AnyResource])
        except msgspec.ValidationError:
            stored = _within_limits(msgspec.json.decode(text, type=_Stored[msgspec.Raw]))
    return snapshot_of(stored.vacancy, stored.items)


def snapshot_of(record: Record, objects: Iterable[Resource]) -> Snapshot:
    return Snapshot(
        objects,
        recorded=record.coverage,
        listed_in=record.listed_in,
        server_version=record.server_version,
        captured_at=record.captured_at,
        gaps=record.gaps,
    )


def _within_limits(stored: _Stored[msgspec.Raw]) -> _Stored[AnyResource]:
    """Release 0.1.0 stored values that no API server accepts. They stay in the file, unanalysed."""
    items, decoder, record = [], msgspec.json.Decoder(AnyResource), stored.vacancy
    for raw in stored.items:
        try:
            items.append(decoder.decode(raw))
        except msgspec.ValidationError as error:
            kind = msgspec.json.decode(raw)["kind"]
            record.coverage[kind] = Coverage.PARTIAL
            record.listed_in.pop(kind, None)
            record.gaps.append(Gap("impossible-object", f"A {kind} is left out: {error}."))
    return _Stored(vacancy=record, items=items)
