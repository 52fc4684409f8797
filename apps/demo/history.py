"""Ninety days of generated history that lead up to each demo cluster's first recorded snapshot."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple

from django.db import transaction
from msgspec.structs import replace

from apps.history.models import Origin, Preferences, Reading
from apps.history.periods import refresh
from apps.history.records import Record, Wait
from apps.teams.models import Team
from vacancy.capacity.rollup import Figures, Rollup, Room
from vacancy.cluster.quantity import CPU
from vacancy.review.codecs import BINARY

DAYS = 90
# Hourly readings for every cluster would slow the demo's first start by seconds.
HOURLY_CLUSTERS, HOURLY_DAYS = ("copied-default",), 7
OUTAGE = range(47, 50)  # days ago on which nothing was captured, to show what a gap looks like
WAIT_CAUSES = ("insufficient-resource", "insufficient-resource", "fragmentation", "topology-spread")


class _Trend(NamedTuple):
    """Shares of what the recorded snapshot shows."""

    nodes: float
    requests: float
    load: float


@transaction.atomic
def generate_history(team: Team) -> None:
    prices = {"cpu_price": Decimal("0.032"), "memory_price": Decimal("0.004")}
    Preferences.objects.update_or_create(team=team, defaults=prices)
    for cluster in team.clusters.all():
        if first := cluster.readings.order_by("at").first():
            readings = Reading.objects.bulk_create(_leading_up_to(first, cluster.name))
            refresh(cluster.pk, readings[0].at, first.at)


def _leading_up_to(first: Reading, name: str) -> Iterator[Reading]:
    model, dice = BINARY.decode(first.record, Record), Random(name)
    midnight = first.at.replace(hour=0, minute=0, second=0, microsecond=0)
    for ago in (day for day in range(DAYS, -1, -1) if day not in OUTAGE):
        hours = range(24) if name in HOURLY_CLUSTERS and ago <= HOURLY_DAYS else (3, 15)
        times = (midnight + timedelta(days=-ago, hours=hour) for hour in hours)
        for at in (time for time in times if time < first.at - timedelta(hours=1)):
            record = _record(model, _trend(at, ago / DAYS, dice), dice)
            yield Reading(
                cluster_id=first.cluster_id, at=at, origin=Origin.GENERATED, record=BINARY.encode(record)
            )


def _trend(at: datetime, age: float, dice: Random) -> _Trend:
    """Reservations and nodes creep up, while the work done stays about the same."""
    daily = 1 + 0.25 * math.cos((at.hour - 15) / 24 * math.tau)
    weekly = 0.75 if at.weekday() >= 5 else 1
    return _Trend(1 - 0.25 * age, 1 - 0.4 * age, daily * weekly * (1 - 0.1 * age) * dice.uniform(0.93, 1.07))


def _record(model: Record, trend: _Trend, dice: Random) -> Record:
    capacity = model.capacity
    pools, zones, namespaces = (
        {name: _scaled(figures, trend) for name, figures in groups.items()}
        for groups in (capacity.pools, capacity.zones, capacity.namespaces)
    )
    waits = []
    if (teams := sorted(namespaces.keys() - {"kube-system"})) and dice.random() < 0.03 * trend.requests:
        waits = [Wait(dice.choice(teams), dice.choice(WAIT_CAUSES), dice.randrange(120, 1500), 3)]
    return replace(
        model, capacity=Rollup(_total(list(pools.values())), pools, zones, namespaces), waits=waits
    )


def _scaled(figures: Figures, trend: _Trend) -> Figures:
    nodes = figures.nodes and math.ceil(figures.nodes * trend.nodes)
    size = nodes / figures.nodes if nodes and figures.nodes else 1
    rooms = figures.resources.items()
    return Figures(nodes, {name: _room(room, size, nodes, trend, name == CPU) for name, room in rooms})


def _room(room: Room, size: float, nodes: int | None, trend: _Trend, varies: bool) -> Room:
    requested = round((room.requested or 0) * trend.requests)
    used = None if room.used is None else round(room.used * (trend.load if varies else 1))
    scaled = Room(requested=requested, used=used, idle=None if used is None else max(requested - used, 0))
    if not nodes or room.allocatable is None:
        return scaled
    allocatable = round(room.allocatable * size)
    free = max(allocatable - requested, 0)
    return replace(
        scaled,
        allocatable=allocatable,
        daemons=round((room.daemons or 0) * size),
        free=free,
        largest_free=min(free, max(room.largest_free or 0, free // nodes)),
        stranded=min(free, round((room.stranded or 0) * size * trend.requests)),
    )


def _total(pools: Sequence[Figures]) -> Figures:
    resources = {name: _summed([pool.resources[name] for pool in pools]) for name in pools[0].resources}
    return Figures(sum(pool.nodes or 0 for pool in pools), resources)


def _summed(rooms: Sequence[Room]) -> Room:
    total = Room()
    for field in Room.__struct_fields__:
        known = [value for room in rooms if (value := getattr(room, field)) is not None]
        setattr(total, field, (max if field == "largest_free" else sum)(known) if known else None)
    return total
