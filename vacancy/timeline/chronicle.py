"""All that a series of snapshots has shown of one incident. It outlives the snapshots and their events."""

from collections.abc import Iterable
from datetime import datetime
from itertools import count

from msgspec import Struct

from vacancy.autoscaler.results import Controller, Prospect
from vacancy.capacity.totals import ResourceTotals
from vacancy.causes.cause import Cause, Problem
from vacancy.cluster.evidence import Gap
from vacancy.remedies.remedy import Remedy
from vacancy.review.wells.view import View
from vacancy.timeline.entry import Entry, When, entry_key
from vacancy.timeline.outages import HARMS, Outage

MOST_WELLS = 12


class Scope(Struct, frozen=True):
    """The problems that an incident follows. A key can change as one unfolds, so workloads count too."""

    keys: frozenset[str] = frozenset()
    workloads: frozenset[str] = frozenset()

    def covers(self, problem: Problem) -> bool:
        return problem.key in self.keys or not self.workloads.isdisjoint(problem.workloads)

    def including(self, problems: Iterable[Problem]) -> "Scope":
        added = list(problems)
        workloads = (ref for problem in added for ref in problem.workloads)
        return Scope(self.keys.union(problem.key for problem in added), self.workloads.union(workloads))


class Point(Struct, kw_only=True):
    """One snapshot's figures."""

    snapshot: str
    at: datetime
    nodes: int | None
    pending: int | None  # of the incident's workloads; None if their pods were not collected
    missing: int | None  # replicas that are wanted and not ready
    blocked: bool  # its problem is present
    impaired: bool  # that, or its pods are placed and not yet ready
    resources: dict[str, ResourceTotals]


class Moment(Struct, kw_only=True):
    """The incident's part of one report."""

    snapshot: str
    at: datetime
    problems: list[Problem]
    causes: list[Cause]
    remedies: list[Remedy]
    rejected: list[Remedy]
    shape: int | None  # of the worst hit workload's Pending pods
    controllers: list[Controller]
    prospects: list[Prospect]
    gaps: list[Gap]

    def view(self, reveal: set[str] | None = None) -> View:
        workload = next((ref for problem in self.problems for ref in problem.workloads), "")
        return View(shape=self.shape, size=MOST_WELLS, workload=workload, reveal=reveal)


class Sighting(Struct, kw_only=True):
    """A cause or a risk, over time."""

    cause: Cause  # when it first blocked something, or else when it was first seen
    latest: Cause
    first_seen: datetime
    blocked_at: datetime | None = None  # when it first was a cause
    gone_by: datetime | None = None


class Chronicle(Struct, kw_only=True):
    format: int = 1
    scope: Scope
    points: list[Point] = []
    entries: dict[str, Entry] = {}
    outages: list[Outage] = []
    sightings: dict[str, Sighting] = {}
    latent: list[Cause] = []  # risks in the last healthy snapshot that went on to be causes
    controllers: dict[str, str] = {}  # the name of each autoscaler, by its own workload
    peak: Moment | None = None
    turns: list[Moment] = []  # later moments that brought new blockers, holding those only
    latest: Moment | None = None

    def point_at(self, moment: datetime) -> Point:
        return next(point for point in self.points if point.at == moment)

    def add(self, entries: Iterable[Entry]) -> None:
        """A row with a range is keyed by its turn among its like, since another snapshot may narrow it."""
        for entry in entries:
            if entry.when.after:
                keys = (entry_key(entry.kind, entry.text, turn) for turn in count())
                entry.key = next(key for key in keys if key not in self.entries)
            self.entries[entry.key] = entry

    @property
    def acts(self) -> list[Moment]:
        return [self.peak, *self.turns] if self.peak else []

    @property
    def start(self) -> When | None:
        return min((outage.start for outage in self.outages), key=lambda when: when.at, default=None)

    @property
    def recovery(self) -> When | None:
        ends = [outage.end for outage in self.outages if outage.end]
        return max(ends, key=lambda when: when.at) if ends and len(ends) == len(self.outages) else None

    @property
    def baseline(self) -> Point | None:
        """The last healthy snapshot before the impact."""
        first = next((index for index, point in enumerate(self.points) if point.impaired), 0)
        return self.points[first - 1] if first else None

    @property
    def worst_first(self) -> list[Outage]:
        return sorted(self.outages, key=lambda outage: HARMS.index(outage.harm))

    @property
    def involved(self) -> set[str]:
        """The `ref`s of everything that is part of the incident."""
        subjects = (sighting.cause.subject for sighting in self.sightings.values())
        return {*self.controllers, *self.scope.workloads, *subjects}
