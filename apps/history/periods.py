"""Sum readings up into hours, hours into days, and days into weeks."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from msgspec.structs import asdict

from apps.history import tables
from apps.history.models import Grain, Origin, Period, Reading
from apps.history.records import LONGEST_WAIT, Record
from apps.history.tables import Table
from vacancy.capacity.rollup import CUTS, Figures
from vacancy.fit.arrays import Floats
from vacancy.review.codecs import BINARY

WHOLE = ""  # the one row of a `whole` table
AVERAGED = ("whole", *CUTS)
SUMMED = ("pending_causes", "pending_namespaces")


class _Part(NamedTuple):
    """A reading or a period, on its way into a longer period."""

    start: float
    backfilled: bool
    generated: bool
    tables: Mapping[str, Table]


def refresh(cluster_id: UUID, first: datetime, last: datetime) -> None:
    """Rebuild every period that touches these times. Call it with the cluster's row locked."""
    for grain, finer in ((Grain.HOUR, None), (Grain.DAY, Grain.HOUR), (Grain.WEEK, Grain.DAY)):
        start, end = grain.floor(first.timestamp()), grain.floor(last.timestamp()) + grain
        parts = _periods(cluster_id, finer, start, end) if finer else _readings(cluster_id, start, end)
        fresh = list(_grouped(cluster_id, grain, parts))
        Period.objects.filter(cluster=cluster_id, grain=grain, start__gte=start, start__lt=end).delete()
        Period.objects.bulk_create(fresh, batch_size=500)


def refresh_around(cluster_id: UUID, at: datetime) -> None:
    """The next reading counts its Pending time from this one, so it changes too."""
    refresh(cluster_id, at, at)
    later = Reading.objects.filter(cluster=cluster_id, at__gt=at, at__lt=at + LONGEST_WAIT)
    if (
        following := later.exclude(origin=Origin.BACKFILLED)
        .order_by("at")
        .values_list("at", flat=True)
        .first()
    ):
        refresh(cluster_id, following, following)


def _grouped(cluster_id: UUID, grain: Grain, parts: Iterator[_Part]) -> Iterator[Period]:
    for start, group in groupby(parts, lambda part: grain.floor(part.start)):
        yield _period(cluster_id, grain, start, list(group))


def _period(cluster_id: UUID, grain: Grain, start: int, parts: Sequence[_Part]) -> Period:
    merged = {
        name: _merged(
            [part.tables[name] for part in parts], tables.mean if name in AVERAGED else tables.known_sum
        )
        for name in AVERAGED + SUMMED
    }
    return Period(
        cluster_id=cluster_id,
        grain=grain,
        start=start,
        backfilled=any(part.backfilled for part in parts),
        generated=any(part.generated for part in parts),
        **{name: tables.encode(table) for name, table in merged.items()},
    )


def _merged(parts: Sequence[Table], combine: Callable[[Floats], Floats]) -> Table:
    if len(parts) == 1:
        return parts[0]
    columns = sorted({column for table in parts for column in table.columns})
    names, values = tables.stack(parts, columns)
    return Table.from_array(names, columns, combine(values))


def _periods(cluster_id: UUID, grain: Grain, start: int, end: int) -> Iterator[_Part]:
    found = Period.objects.filter(cluster=cluster_id, grain=grain, start__gte=start, start__lt=end)
    for period in found.order_by("start"):
        held = {name: tables.decode(getattr(period, name)) for name in AVERAGED + SUMMED}
        yield _Part(period.start, period.backfilled, period.generated, held)


def _readings(cluster_id: UUID, start: int, end: int) -> Iterator[_Part]:
    first, last = (datetime.fromtimestamp(seconds, UTC) for seconds in (start, end))
    readings = Reading.objects.filter(cluster=cluster_id).order_by("at", "pk")
    earlier = readings.filter(at__gt=first - LONGEST_WAIT, at__lt=first).exclude(origin=Origin.BACKFILLED)
    previous = earlier.values_list("at", flat=True).last() or first - LONGEST_WAIT
    for at, origin, data in readings.filter(at__gte=first, at__lt=last).values_list("at", "origin", "record"):
        held = _tables(BINARY.decode(data, Record), (at - previous).total_seconds())
        yield _Part(at.timestamp(), origin == Origin.BACKFILLED, origin == Origin.GENERATED, held)
        previous = previous if origin == Origin.BACKFILLED else at


def _tables(record: Record, since_previous: float) -> dict[str, Table]:
    capacity = record.capacity
    return {
        "whole": Table.of({WHOLE: _row(capacity.cluster) | _autoscaler_health(record)}),
        **{cut: Table.of({name: _row(each) for name, each in capacity.by(cut).items()}) for cut in CUTS},
        "pending_causes": _pending(record, "cause", since_previous),
        "pending_namespaces": _pending(record, "namespace", since_previous),
    }


def _row(figures: Figures) -> dict[str, float]:
    row = {"nodes": figures.nodes} | {
        f"{resource}.{field}": value
        for resource, room in figures.resources.items()
        for field, value in asdict(room).items()
    }
    return {column: value for column, value in row.items() if value is not None}


def _autoscaler_health(record: Record) -> dict[str, float]:
    known = [item.healthy for item in record.autoscalers if item.healthy is not None]
    return {"autoscaler": all(known)} if known else {}


def _pending(record: Record, by: str, since_previous: float) -> Table:
    """Each pod counts only the wait that the previous reading has not counted."""
    if record.waits is None:
        return Table()
    seconds: Counter[str] = Counter()
    for wait in record.waits:
        seconds[getattr(wait, by)] += round(min(wait.seconds, since_previous)) * wait.pods
    rows = {name: {"seconds": value} for name, value in seconds.items()}
    return Table.of(rows) if rows else Table(columns=("seconds",))
