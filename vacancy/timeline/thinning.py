"""Keeping a long history small: a problem that stands unchanged for a year is told by its changes."""

from bisect import bisect_left
from collections.abc import Collection
from datetime import timedelta

from vacancy.timeline.annotations import keys_of
from vacancy.timeline.entry import Entry
from vacancy.timeline.history import IncidentHistory, Point

WHOLE_AT_FIRST = timedelta(days=1)
WHOLE_AT_LAST = timedelta(hours=6)


def thin(history: IncidentHistory, kept: Collection[str] = ()) -> None:
    """Drop the snapshots in which nothing changed, but for one a day, and their rows about other things.

    `kept` holds the keys of rows that must stay. The result does not depend on how often this is called.
    """
    points = history.points
    if history.peak is None:
        return
    after, before = history.peak.at + WHOLE_AT_FIRST, points[-1].at - WHOLE_AT_LAST
    stages = {stage.at for stage in history.stages}
    dropped = {
        index
        for index, point in enumerate(points)
        if after < point.at < before and point.at not in stages and _is_steady(*points[index - 1 : index + 2])
    }
    if dropped:
        times = [point.at for point in points]
        history.points = [point for index, point in enumerate(points) if index not in dropped]
        history.entries = {
            key: entry
            for key, entry in history.entries.items()
            if bisect_left(times, entry.when.at) not in dropped
            or not _is_beside_the_point(entry)
            or keys_of(entry, kept)
        }


def _is_steady(previous: Point, point: Point, following: Point) -> bool:
    states = {
        (each.pending, each.missing, each.blocked, each.impaired) for each in (previous, point, following)
    }
    return len(states) == 1 and point.at.date() == following.at.date()


def _is_beside_the_point(entry: Entry) -> bool:
    return entry.foreign or (entry.lane == "nodes" and not entry.affects)
