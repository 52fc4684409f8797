"""Answer a scope's questions from its periods, in the same few queries whatever its size."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import OuterRef, Subquery

from apps.clusters.models import Cluster
from apps.history import tables
from apps.history.models import Origin, Period, Preferences, Reading
from apps.history.periods import WHOLE
from apps.history.records import Record
from apps.history.scope import Scope
from apps.history.tables import Stack, Table
from apps.incidents.models import Incident
from vacancy.capacity.rollup import MEASURED_ENOUGH, RESOURCES
from vacancy.fit.arrays import Floats, Mask
from vacancy.review.codecs import BINARY

AMOUNTS = ("allocatable", "requested", "used", "daemons", "free", "largest_free", "stranded")
HOURS_A_MONTH = 730
_INCIDENT_FIELDS = (
    "cluster__name",
    "title",
    "status",
    "root_codes",
    "started_at",
    "recovered_at",
    "last_snapshot_at",
)


class Group(NamedTuple):
    """A pool, zone or namespace, averaged over the range. NaN is unknown."""

    name: str
    cluster: Cluster | None  # set for a pool, whose name means nothing outside its cluster
    nodes: float
    allocatable: float
    requested: float
    used: float
    monthly_cost: float


class Latest(NamedTuple):
    cluster: Cluster
    at: datetime
    record: Record


class _Rows(NamedTuple):
    """One cluster's periods."""

    points: list[int]
    tables: dict[str, list[Table]]


class History:
    def __init__(self, scope: Scope, fields: Sequence[str]) -> None:
        """`fields` names the tables of each period to load."""
        self.scope, self.generated, self.backfilled = scope, False, False
        self._rows: dict[Cluster, _Rows] = {}
        self._load(fields)

    def _load(self, fields: Sequence[str]) -> None:
        starts, by_id = self.scope.span.starts, {cluster.pk: cluster for cluster in self.scope.clusters}
        periods = Period.objects.filter(
            cluster__in=by_id, grain=self.scope.span.grain, start__gte=starts.start, start__lt=starts.stop
        )
        found = periods.values_list("cluster", "start", "generated", "backfilled", *fields)
        for cluster_id, start, generated, backfilled, *blocks in found:
            rows = self._rows.setdefault(by_id[cluster_id], _Rows([], defaultdict(list)))
            rows.points.append(starts.index(start))
            for field, block in zip(fields, blocks, strict=True):
                rows.tables[field].append(tables.decode(block))
            self.generated |= generated
            self.backfilled |= backfilled

    @property
    def empty(self) -> bool:
        return not self._rows

    @cached_property
    def preferences(self) -> Preferences:
        return Preferences.of(self.scope.team)

    @cached_property
    def course(self) -> dict[str, Floats]:
        """Each figure of the scope over time, summed over the clusters that reported at each point."""
        field, name = (self.scope.by, self.scope.name) if self.scope.name else ("whole", WHOLE)
        values = self._by_cluster(field, name, self._columns)
        figures = dict(zip(("nodes", *AMOUNTS), np.moveaxis(values, 2, 0), strict=False))
        return {
            **{figure: tables.known_sum(each) for figure, each in figures.items()},
            "used": _used(figures["used"], figures["requested"]),
            "largest_free": np.fmax.reduce(figures["largest_free"], initial=np.nan),
            "monthly_cost": self._monthly_cost(tables.known_sum(values)),
            "clusters": tables.known_sum(np.where(np.isnan(values).all(axis=2), np.nan, 1)),
        }

    @cached_property
    def groups(self) -> list[Group]:
        """Largest reservation first."""
        members: dict[tuple[str, Cluster | None], list[Floats]] = defaultdict(list)
        for cluster, rows in self._rows.items():
            names, values = tables.stack(rows.tables[self.scope.by], self._columns)
            for name, row in zip(names, tables.mean(values), strict=True):
                members[name, cluster if self.scope.by == "pool" else None].append(row)
        if not members:
            return []
        padded = np.full((max(map(len, members.values())), len(members), len(self._columns)), np.nan)
        for place, held in enumerate(members.values()):
            padded[: len(held), place] = held
        total = tables.known_sum(padded)
        figures = [*total.T[:3], _used(padded[..., 3], padded[..., 2]), self._monthly_cost(total)]
        groups = [Group(*key, *row) for key, row in zip(members, np.transpose(figures).tolist(), strict=True)]
        return sorted(
            groups, key=lambda group: (-np.nan_to_num(group.requested), group.name, str(group.cluster))
        )

    def pending_hours(self, field: str) -> dict[str, Floats]:
        """Pod-hours at each point, longest first."""
        seconds: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(self.watched))
        for rows in self._rows.values():
            for point, table in zip(rows.points, rows.tables[field], strict=True):
                for name, [waited] in zip(table.names, table.array().tolist(), strict=True):
                    seconds[name][point] += waited
        names = sorted((name for name in seconds if any(seconds[name])), key=lambda n: (-sum(seconds[n]), n))
        return {name: np.where(self.watched, seconds[name], np.nan) / 3600 for name in names}

    @cached_property
    def watched(self) -> Mask:
        """The points at which some capture looked for Pending pods."""
        watched = np.zeros(len(self.scope.span.starts), dtype=bool)
        for rows in self._rows.values():
            watched[rows.points] |= [bool(table.columns) for table in rows.tables["pending_causes"]]
        return watched

    def autoscaler_health(self) -> dict[Cluster, Floats]:
        """The share of each point's captures in which the autoscaler ran."""
        values = self._by_cluster("whole", WHOLE, ["autoscaler"])[..., 0]
        return {
            cluster: row for cluster, row in zip(self._rows, values, strict=True) if not np.isnan(row).all()
        }

    @cached_property
    def latest(self) -> list[Latest]:
        """Each cluster's last capture up to the end of the range."""
        readings = Reading.objects.filter(cluster=OuterRef("pk"), at__lt=self.scope.span.end)
        newest = readings.exclude(origin=Origin.BACKFILLED).order_by("-at", "-pk").values("pk")[:1]
        by_id = {cluster.pk: cluster for cluster in self.scope.clusters}
        keys = Cluster.objects.filter(pk__in=by_id).annotate(last=Subquery(newest)).values("last")
        found = Reading.objects.filter(pk__in=keys).values_list("cluster", "at", "record")
        latest = (Latest(by_id[cluster], at, BINARY.decode(record, Record)) for cluster, at, record in found)
        return sorted(latest, key=lambda each: each.cluster.name)

    @cached_property
    def incidents(self) -> list[Incident]:
        span = self.scope.span
        found = Incident.objects.filter(cluster__in=self.scope.clusters, started_at__lt=span.end)
        found = found.exclude(recovered_at__lt=span.start).exclude(last_snapshot_at__lt=span.start)
        return list(found.select_related("cluster").only(*_INCIDENT_FIELDS).order_by("started_at"))

    @cached_property
    def _columns(self) -> list[str]:
        amounts = (f"{self.scope.resource}.{amount}" for amount in AMOUNTS)
        return ["nodes", *amounts, *(f"{resource}.idle" for resource in RESOURCES)]

    def _monthly_cost(self, values: Floats) -> Floats:
        """`values` ends with the idle amount of each resource."""
        prices = np.array([self.preferences.prices.get(resource, np.nan) for resource in RESOURCES])
        return tables.known_sum((values[:, -len(RESOURCES) :] * prices).T) * HOURS_A_MONTH

    def _by_cluster(self, field: str, name: str, columns: Sequence[str]) -> Floats:
        values = np.full((len(self._rows), len(self.scope.span.starts), len(columns)), np.nan)
        for place, rows in enumerate(self._rows.values()):
            values[place, rows.points] = _row_of(tables.stack(rows.tables[field], columns), name)
        return values


def _row_of(found: Stack, name: str) -> Floats | float:
    return found.values[:, found.names.index(name)] if name in found.names else np.nan


def _used(used: Floats, requested: Floats) -> Floats:
    """A sum over clusters, unknown where those with no usage hold too much of the requests to leave out."""
    measured = np.nansum(np.where(np.isnan(used), 0, requested), axis=0)
    return np.where(
        measured >= MEASURED_ENOUGH * np.nansum(requested, axis=0), tables.known_sum(used), np.nan
    )
