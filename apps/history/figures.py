"""One cluster's figures over a range, and how those of several add up."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from apps.history import tables
from apps.history.tables import Table
from vacancy.capacity.rollup import MEASURED_ENOUGH
from vacancy.fit.arrays import Floats, Mask


class Track:
    """One cluster's pools, zones or namespaces. Every total is a sum of its `average`."""

    def __init__(self, points: Sequence[int], held: Sequence[Table], columns: Sequence[str]) -> None:
        """`points` is empty if the one table is from before the range."""
        self.points = list(points)
        self.names, self.values = tables.stack(held, columns)
        if self.points:
            # A paste of one pod is a point that shows nothing, not a cluster that shrank to nothing.
            shown: Mask = np.array([bool(set(table.columns) & set(columns)) for table in held])
            self.points, self.values = np.array(self.points)[shown].tolist(), self.values[shown]

    @cached_property
    def average(self) -> Floats:
        """By name and column."""
        return tables.mean(self.values)

    def rows(self, name: str | None) -> list[int]:
        """None is every name."""
        return [row for row, each in enumerate(self.names) if name in (None, each)]

    def course(self, name: str | None, length: int) -> Floats:
        """By point and column. Its average stands in where it was not captured, so the mean is unchanged."""
        rows = self.rows(name)
        course = np.tile(tables.known_sum(self.average[rows]), (length, 1))
        if self.points:
            course[self.points] = tables.known_sum(np.moveaxis(self.values[:, rows], 1, 0))
        return course


def reported(tracks: Iterable[Track], name: str | None, length: int) -> Floats:
    """How many clusters were captured at each point."""
    counts = np.zeros(length)
    for track in tracks:
        counts[track.points] += bool(track.rows(name))
    return counts


def measured_sum(used: Floats, requested: Floats) -> Floats:
    """Over the first axis; unknown where the unmeasured parts hold too much of the requests."""
    measured = np.nansum(np.where(np.isnan(used), 0, requested), axis=0)
    return np.where(
        measured >= MEASURED_ENOUGH * np.nansum(requested, axis=0), tables.known_sum(used), np.nan
    )
