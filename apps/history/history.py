"""Answer a scope's questions from its periods, in the same few queries whatever its size."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import OuterRef, Q, Subquery

from apps.clusters.models import Cluster
from apps.history import tables
from apps.history.figures import Track, measured_sum, reported
from apps.history.models import Grain, Origin, Period, Preferences, Reading, newest_of
from apps.history.records import Record
from apps.history.scope import Scope
from apps.history.tables import Table
from apps.incidents.models import Incident
from vacancy.capacity.rollup import RESOURCES
from vacancy.fit.arrays import Floats, Mask
from vacancy.review.codecs import BINARY

AMOUNTS = ("allocatable", "requested", "used", "daemons", "free", "largest_free", "stranded")
HOURS_A_MONTH = 730
STANDS_FOR = timedelta(days=35)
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
        self._made: dict[str, dict[Cluster, Track]] = {}
        self._load(list(dict.fromkeys(["whole", *fields])))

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
        """Each figure of the scope over time, summed over its clusters. NaN where none was captured."""
        length, name = len(self.scope.span.starts), self.scope.name or None
        captured = reported(self._scope_tracks, name, length)
        shown = np.where(captured > 0, 1, np.nan)

        def courses(tracks: Iterable[Track]) -> Floats:
            found = [track.course(name, length) for track in tracks]
            return np.reshape(found, (len(found), length, len(self._columns))) * shown[:, None]

        costs = self._monthly_cost(tables.known_sum(courses(self._tracks(self.scope.by).values())))
        return self._summed(courses(self._scope_tracks)) | {
            "monthly_cost": costs,
            "clusters": captured * shown,
        }

    @cached_property
    def average(self) -> dict[str, float]:
        """Each figure over the range: the sum of each cluster's average, however seldom it is captured."""
        name = self.scope.name or None
        found = [tables.known_sum(track.average[track.rows(name)]) for track in self._scope_tracks]
        figures = self._summed(np.reshape(found, (len(found), 1, len(self._columns))))
        costs = np.array([group.monthly_cost for group in self.groups if name in (None, group.name)])
        return {key: float(each[0]) for key, each in figures.items()} | {
            "monthly_cost": float(tables.known_sum(costs))
        }

    @cached_property
    def groups(self) -> list[Group]:
        """The most waste first."""
        members: dict[tuple[str, Cluster | None], list[Floats]] = defaultdict(list)
        for cluster, track in self._tracks(self.scope.by).items():
            for name, row in zip(track.names, track.average, strict=True):
                members[name, cluster if self.scope.by == "pool" else None].append(row)
        if not members:
            return []
        padded = np.full((max(map(len, members.values())), len(members), len(self._columns)), np.nan)
        for place, held in enumerate(members.values()):
            padded[: len(held), place] = held
        total = tables.known_sum(padded)
        figures = [*total.T[:3], measured_sum(padded[..., 3], padded[..., 2]), self._monthly_cost(total)]
        groups = [Group(*key, *row) for key, row in zip(members, np.transpose(figures).tolist(), strict=True)]
        return sorted(groups, key=_by_waste)

    @property
    def left_out(self) -> list[Cluster]:
        """Clusters with some history that a team's totals do not count."""
        counted = {cluster for cluster, track in self._tracks("whole").items() if len(track.values)}
        return [each for each in self.scope.clusters if each not in counted and getattr(each, "newest", None)]

    @property
    def _scope_tracks(self) -> list[Track]:
        return list(self._tracks(self.scope.by if self.scope.name else "whole").values())

    def _tracks(self, field: str) -> dict[Cluster, Track]:
        if field not in self._made:
            own = {
                cluster: Track(rows.points, rows.tables[field], self._columns)
                for cluster, rows in self._rows.items()
            }
            earlier = {
                cluster: Track([], [tables.decode(getattr(period, field))], self._columns)
                for cluster, period in self._earlier.items()
            }
            self._made[field] = own | earlier
        return self._made[field]

    @cached_property
    def _earlier(self) -> dict[Cluster, Period]:
        """A cluster that is captured weekly still exists on the days between: its last capture stands in."""
        span, found = self.scope.span, self._rows.items()
        shown = {cluster for cluster, rows in found if any(each.columns for each in rows.tables["whole"])}
        absent = {cluster.pk: cluster for cluster in self.scope.clusters if cluster not in shown}
        if not (shown and absent):
            return {}
        recent = Reading.objects.filter(
            cluster=OuterRef("pk"), is_whole=True, at__gte=span.start - STANDS_FOR, at__lt=span.start
        )
        last = Cluster.objects.filter(pk__in=absent).annotate(
            at=Subquery(recent.order_by("-at").values("at")[:1])
        )
        hours = Q(pk=None)
        for pk, at in last.exclude(at=None).values_list("pk", "at"):
            hours |= Q(cluster=pk, grain=Grain.HOUR, start=Grain.HOUR.floor(at.timestamp()))
        return {absent[period.cluster_id]: period for period in Period.objects.filter(hours)}

    def _summed(self, values: Floats) -> dict[str, Floats]:
        """`values` is by cluster, point and column."""
        figures = dict(zip(("nodes", *AMOUNTS), np.moveaxis(values, 2, 0), strict=False))
        return {
            **{figure: tables.known_sum(each) for figure, each in figures.items()},
            "used": measured_sum(figures["used"], figures["requested"]),
            "largest_free": np.fmax.reduce(figures["largest_free"], initial=np.nan),
        }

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
        health = {cluster: np.full(len(self.scope.span.starts), np.nan) for cluster in self._rows}
        for cluster, rows in self._rows.items():
            health[cluster][rows.points] = tables.stack(rows.tables["whole"], ["autoscaler"]).values[:, 0, 0]
        return {cluster: row for cluster, row in health.items() if not np.isnan(row).all()}

    @cached_property
    def latest(self) -> list[Latest]:
        """Each cluster's last whole capture up to the end of the range."""
        readings = Reading.objects.filter(cluster=OuterRef("pk"), at__lt=self.scope.span.end)
        newest = newest_of(readings.exclude(origin=Origin.BACKFILLED), "pk")
        by_id = {cluster.pk: cluster for cluster in self.scope.clusters}
        keys = Cluster.objects.filter(pk__in=by_id).annotate(last=newest).values("last")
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


def _by_waste(group: Group) -> tuple[float, float, float, str, str]:
    cost, idle, requested = np.nan_to_num([group.monthly_cost, group.requested - group.used, group.requested])
    return -cost, -idle, -requested, group.name, str(group.cluster)
