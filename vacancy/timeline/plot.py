"""The lines under a timeline, for the page's chart and the report's figure alike."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.timeline.entry import Entry
from vacancy.timeline.history import IncidentHistory, Point

# A line across a longer gap would claim to know what happened in it.
LONGEST_GAP = timedelta(minutes=16)
LEAST_REACH, LEAST_WINDOW = timedelta(hours=1), timedelta(minutes=5)

Run = list[tuple[datetime, float]]


class Plot(Struct):
    """Each line is a list of unbroken runs. Capacity is in percent of allocatable."""

    resource: str
    requested: list[Run]
    used: list[Run]
    pending: list[Run]


def plot(points: Sequence[Point]) -> Plot:
    resource = tightest(points)
    return Plot(
        resource,
        requested=_runs(points, lambda point: share(point, resource, "requested")),
        used=_runs(points, lambda point: share(point, resource, "used")),
        pending=_runs(points, lambda point: point.pending),
    )


def window(history: IncidentHistory, rows: Sequence[Entry]) -> tuple[datetime, datetime]:
    """The time to draw. What lies so far off that it would flatten the impact is left to the table."""
    assert history.start is not None
    start, end = history.start.earliest, (history.recovery or history.points[-1]).at
    reach = max(8 * (end - start), LEAST_REACH)
    moments = [point.at for point in history.points] + [
        at for r in rows for at in (r.when.earliest, r.when.at)
    ]
    near = [start, end, *(moment for moment in moments if start - reach <= moment <= end + reach)]
    return min(near), max(*near, min(near) + LEAST_WINDOW)


def tightest(points: Sequence[Point]) -> str:
    return max(
        (CPU, MEMORY), key=lambda name: max((share(p, name, "requested") or 0 for p in points), default=0)
    )


def share(point: Point, resource: str, part: str) -> float | None:
    totals = point.resources.get(resource)
    amount = getattr(totals, part, None)
    return (
        round(100 * amount / totals.allocatable, 1)
        if totals and totals.allocatable and amount is not None
        else None
    )


def _runs(points: Sequence[Point], value: Callable[[Point], float | None]) -> list[Run]:
    runs: list[Run] = [[]]
    for point in points:
        known = value(point)
        if runs[-1] and (known is None or point.at - runs[-1][-1][0] > LONGEST_GAP):
            runs.append([])
        if known is not None:
            runs[-1].append((point.at, known))
    return [run for run in runs if run]
