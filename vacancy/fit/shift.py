"""Pods put on or taken off many nodes at once, each node seeing only its own changes.

The scheduler asks such questions one node at a time: would the pod fit here with the nominated pods
added, or with these victims removed? A Shift asks them of every node in one pass.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from vacancy.fit.arrays import Ints, sum_by
from vacancy.fit.cluster import GONE, Cluster


class Meter:
    """What each pod adds to something that a filter counts. Computed only if a Shift needs it."""

    def __init__(self, values: Callable[[], Ints]) -> None:
        self._values = values

    @cached_property
    def values(self) -> Ints:
        return self._values()


class Shift:
    """No change. `adding` and `removing` build on it."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def __bool__(self) -> bool:
        return False

    def adding(self, rows: Ints, nodes: Ints) -> "Shift":
        return _Step(self, rows, nodes, adds=True) if len(rows) else self

    def removing(self, rows: Ints, nodes: Ints) -> "Shift":
        return _Step(self, rows, nodes, adds=False) if len(rows) else self

    def moved(self, meter: Meter) -> tuple[Ints | int, Ints | int]:
        """Per node, how much was added and how much removed."""
        return 0, 0

    def net(self, meter: Meter) -> Ints | int:
        added, removed = self.moved(meter)
        return added - removed

    def placement(self) -> Ints:
        """`Cluster.node_of`, with the changes made."""
        return self.cluster.node_of.copy()


class _Step(Shift):
    def __init__(self, parent: Shift, rows: Ints, nodes: Ints, *, adds: bool) -> None:
        super().__init__(parent.cluster)
        self._parent, self._rows, self._nodes, self._adds = parent, rows, nodes, adds
        self._moved: dict[Meter, tuple[Ints | int, Ints | int]] = {}

    def __bool__(self) -> bool:
        return True

    def moved(self, meter: Meter) -> tuple[Ints | int, Ints | int]:
        if meter not in self._moved:
            added, removed = self._parent.moved(meter)
            own = sum_by(self._nodes, meter.values[self._rows], len(self.cluster.nodes))
            self._moved[meter] = (added + own, removed) if self._adds else (added, removed + own)
        return self._moved[meter]

    def placement(self) -> Ints:
        node_of = self._parent.placement()
        node_of[self._rows] = self._nodes if self._adds else np.int64(GONE)
        return node_of
