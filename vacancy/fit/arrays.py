"""Array types, and lazy views of a list that only grows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def ints(values: Sequence[int]) -> Ints:
    return np.array(values, dtype=np.int64)


def some(mask: Mask) -> bool:
    """`mask.any()`, in a third of its time on arrays as short as ours."""
    return bool(np.count_nonzero(mask))


def occurring(values: Ints) -> list[int]:
    """The distinct values, in order. `np.unique` is slower on these, and imports numpy.ma."""
    ordered = np.sort(values)
    return [*ordered[:1].tolist(), *ordered[1:][ordered[1:] != ordered[:-1]].tolist()]


def sum_by(groups: Ints, values: Ints | int, size: int) -> Ints:
    """Exact totals for groups 0 to size - 1. Groups -1 and -2, which mean "none", are dropped."""
    totals = np.zeros(size + 2, np.int64)
    np.add.at(totals, groups, values)
    return totals[:size]


def padded(values: NDArray[Any], size: int, fill: int) -> NDArray[Any]:
    """A copy, lengthened to `size`."""
    return np.concatenate((values, np.full(size - len(values), fill, values.dtype)))


def combined(*keys: Ints | Mask) -> Ints:
    """One key that is equal exactly where all these are."""
    result, span = np.zeros(len(keys[0]), np.int64), 1
    for key in keys:
        if span > 2**32:
            result, span = _numbered(result), len(key)
        codes, size = (key, 2) if key.dtype == np.bool_ else (_numbered(key), len(key))
        result, span = result * size + codes, span * size
    return result


def _numbered(values: Ints | Mask) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def mixed(values: Ints) -> Ints:
    """SplitMix64's finalizer. A sum of mixed values identifies them, in any order."""
    bits = values.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    result: Ints = (bits ^ (bits >> np.uint64(31))).view(np.int64)
    return result


def ranks(*keys: Ints) -> Ints:
    """Each position's place in its run of equal keys: 0, 1, 2, 0, 1 for a, a, a, b, b."""
    positions = np.arange(len(keys[0]))
    starts = np.zeros(len(positions), np.int64)
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    first: Ints = np.maximum.accumulate(positions * starts)
    return positions - first


class LazyColumn(Generic[Item]):
    """One value per item, each computed once. With `bounds`, item i stands for the positions from
    `bounds[i]` up to `bounds[i + 1]`."""

    def __init__(
        self,
        items: list[Item],
        value: Callable[[Item], object],
        dtype: type = np.int64,
        bounds: list[int] | None = None,
    ) -> None:
        self._items, self._value, self._bounds, self._done = items, value, bounds, 0
        self._buffer: NDArray[Any] = np.zeros(0, dtype)
        self._filled = self._buffer

    def __call__(self) -> NDArray[Any]:
        if self._done < len(self._items):
            values: Any = list(map(self._value, self._items[self._done :]))
            start, size = len(self._filled), self._bounds[-1] if self._bounds else len(self._items)
            if self._bounds and len(values) < size - start:
                values = np.array(values, self._buffer.dtype).repeat(np.diff(self._bounds[self._done :]))
            if len(self._buffer) < size:
                self._buffer = padded(self._buffer, size + size // 4, 0)
            self._buffer[start:size] = values
            self._filled, self._done = self._buffer[:size], len(self._items)
        return self._filled


class LazyIndex(Generic[Item, Key]):
    """The positions of the items that have each key. `bounds` is as in a LazyColumn."""

    def __init__(
        self, items: list[Item], keys: Callable[[Item], Iterable[Key]], bounds: list[int] | None = None
    ) -> None:
        self._items, self._keys, self._bounds, self._done = items, keys, bounds, 0
        self._rows: defaultdict[Key, list[int]] = defaultdict(list)

    def __call__(self) -> dict[Key, list[int]]:
        if self._done < len(self._items):
            rows, keys, bounds = self._rows, self._keys, self._bounds
            for at, item in enumerate(self._items[self._done :], self._done):
                for key in keys(item):
                    rows[key] += range(bounds[at], bounds[at + 1]) if bounds else (at,)
            self._done = len(self._items)
        return self._rows

    def get(self, key: Key) -> Sequence[int]:
        return self().get(key, ())
