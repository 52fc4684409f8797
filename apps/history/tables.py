"""Named rows of figures, stored as one block so that thousands of them read quickly."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from vacancy.cluster import serial
from vacancy.fit.arrays import Floats, Ints


class Table(msgspec.Struct, array_like=True):
    """NaN is unknown, and so is a column that is absent. A row that is absent is zero."""

    names: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    values: bytes = b""
    format: int = 1

    @classmethod
    def of(cls, rows: Mapping[str, Mapping[str, float]]) -> Self:
        columns = sorted({column for row in rows.values() for column in row})
        values = [[row.get(column, np.nan) for column in columns] for row in rows.values()]
        return cls.from_array(list(rows), columns, np.array(values))

    @classmethod
    def from_array(cls, names: Sequence[str], columns: Sequence[str], values: Floats) -> Self:
        return cls(tuple(names), tuple(columns), values.astype("<f4").tobytes())

    def array(self) -> Floats:
        return np.frombuffer(self.values, "<f4").reshape(len(self.names), len(self.columns))


encode = serial.to_msgpack
decode = msgspec.msgpack.Decoder(Table).decode


class Stack(NamedTuple):
    names: list[str]
    values: Floats  # by table, name and column


def stack(tables: Sequence[Table], columns: Sequence[str]) -> Stack:
    """Line tables up. Most share their layout, and those are moved together."""
    layouts: dict[tuple[tuple[str, ...], tuple[str, ...]], list[int]] = {}
    for position, table in enumerate(tables):
        layouts.setdefault((table.names, table.columns), []).append(position)
    names = sorted({name for held, _ in layouts for name in held})
    row_of = {name: row for row, name in enumerate(names)}
    values = np.full((len(tables), len(names), len(columns)), np.nan)
    for (held, known), positions in layouts.items():
        wanted = [index for index, column in enumerate(columns) if column in known]
        block = np.zeros((len(positions), len(names), len(wanted)))
        found = np.stack([tables[position].array() for position in positions])
        block[:, [row_of[name] for name in held]] = found[:, :, [known.index(columns[i]) for i in wanted]]
        values[positions, :, :] = _widened(block, wanted, len(columns))
    return Stack(names, values)


def _widened(block: Floats, places: list[int], width: int) -> Floats:
    wide = np.full((*block.shape[:-1], width), np.nan)
    wide[..., places] = block
    return wide


def mean(values: Floats) -> Floats:
    """Over the first axis, of what is known."""
    known: Ints = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    return known_sum(values) / known


def known_sum(values: Floats) -> Floats:
    """Over the first axis. Unlike `nansum`, it leaves unknown what nothing knows."""
    return np.where(np.isnan(values).all(axis=0), np.nan, np.nansum(values, axis=0))
