"""A snapshot as columns in which a run of equal values stands once, so that it loads several times as fast.

This is a cache for the process that has let go of a cluster. The stored form stays the record.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, compress, count, groupby, islice, repeat
from operator import ne, sub
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import FieldInfo, astuple, fields

from vacancy.cluster.kinds import KINDS
from vacancy.cluster.snapshot import Snapshot
from vacancy.intake.objects import collection_paused
from vacancy.intake.stored import Record, record_of, snapshot_of

# Replicas differ somewhere within these, so each of their fields is a column of its own.
_SPLIT = ("metadata", "spec", "status")
_ROWS = 1_000  # of one table: few enough to stay in the processor's cache while each column is read
_fields = cache(fields)


class _Column(Struct):
    values: Raw
    repeats: list[int]  # of each value; empty if none repeats


class _Table(Struct):
    columns: dict[str, _Column] = {}
    parts: dict[str, "_Table"] = {}


class _Columnar(Struct):
    record: Record
    tables: list[tuple[str, _Table]]  # each with its kind


def pack(snapshot: Snapshot, pause: Callable[[], object] = lambda: None) -> bytes:
    """`pause` is called every few milliseconds."""
    tables = []
    for _, items in groupby(snapshot.objects(), type):
        while rows := list(islice(items, _ROWS)):
            pause()
            tables.append((rows[0].qualified_kind, _table(rows, _SPLIT)))
    return zlib.compress(msgspec.json.encode(_Columnar(record_of(snapshot), tables)), 1)


def unpack(data: bytes) -> Snapshot | None:
    """None if it was written for other kinds or fields than this release has."""
    try:
        with collection_paused():
            packed = msgspec.json.decode(zlib.decompress(data), type=_Columnar)
            kinds = (_structs(KINDS[name].type, table) for name, table in packed.tables)
            return snapshot_of(packed.record, chain.from_iterable(kinds))
    except (KeyError, msgspec.ValidationError):
        return None


def _table(items: Sequence[Struct], split: Sequence[str] = ()) -> _Table:
    table = _Table()
    for field, values in zip(_fields(type(items[0])), zip(*map(astuple, items), strict=True), strict=True):
        if field.name in split and isinstance(field.default, Struct):
            table.parts[field.name] = _table(values)
        else:
            table.columns[field.name] = _column(values)
    return table


def _column(values: Sequence[object]) -> _Column:
    if values[0] == values[-1] and values.count(values[0]) == len(values):
        return _Column(Raw(msgspec.json.encode(values[:1])), [len(values)])
    starts = [0, *compress(count(1), map(ne, values, values[1:]))]
    repeats = list(map(sub, [*starts[1:], len(values)], starts)) if len(starts) < len(values) else []
    return _Column(Raw(msgspec.json.encode(list(map(values.__getitem__, starts)))), repeats)


def _structs(kind: Any, table: _Table) -> Iterator[Any]:
    return map(kind, *(_values(field, table) for field in _fields(kind)))


def _values(field: FieldInfo, table: _Table) -> Iterable[object]:
    if field.name in table.parts:
        return _structs(field.type, table.parts[field.name])
    column = table.columns[field.name]
    values = _list_of(field.type).decode(column.values)
    return chain.from_iterable(map(repeat, values, column.repeats)) if column.repeats else values


@cache
def _list_of(kind: Any) -> msgspec.json.Decoder[list[object]]:
    return msgspec.json.Decoder(list[kind])
