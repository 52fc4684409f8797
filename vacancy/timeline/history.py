"""All that a series of snapshots has shown of one incident. It outlives the snapshots and their events."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct, ValidationError

from vacancy.autoscaler.results import Controller, Prospect
from vacancy.capacity.totals import ResourceTotals
from vacancy.cluster import serial
from vacancy.cluster.evidence import Gap
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.remedies.remedy import Remedy
from vacancy.review.codecs import JSON
from vacancy.review.wells.view import View
from vacancy.timeline import changes, diagnosed
from vacancy.timeline.entry import When
from vacancy.timeline.format1 import WordedEntry, upgraded_history
from vacancy.timeline.outages import HARMS, Outage

MOST_WELLS = 12
# A cause about one of these, beside the incident's workloads, makes it part of the incident.
_BELONGINGS = frozenset({"PersistentVolumeClaim", "Service", "PodDisruptionBudget"})

StoredEntry = (
    changes.NodeChange
    | changes.Deployed
    | changes.Deleted
    | changes.Scaled
    | changes.NewRevision
    | changes.SettingChange
    | changes.RepeatedEvent
    | diagnosed.AutoscalerFault
    | diagnosed.AutoscalerStarted
    | diagnosed.NewObstacle
    | WordedEntry
)


class Scope(Struct, frozen=True):
    """The problems that an incident follows. A key can change as one unfolds, so workloads count too."""

    keys: frozenset[str] = frozenset()
    workloads: frozenset[ObjectRef] = frozenset()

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
    causes: list[Finding]
    remedies: list[Remedy]
    rejected: list[Remedy]
    shape: int | None  # of the worst hit workload's Pending pods
    controllers: list[Controller]
    prospects: list[Prospect]
    gaps: list[Gap]

    def view(self, reveal: frozenset[ObjectRef] | None = None) -> View:
        workload = next((ref for problem in self.problems for ref in problem.workloads), "")
        return View(shape=self.shape, size=MOST_WELLS, workload=workload, reveal=reveal)


class CauseHistory(Struct, kw_only=True):
    """A cause or a risk, over time."""

    first: Finding  # when it first blocked something, or else when it was first seen
    latest: Finding
    first_seen: datetime
    blocked_at: datetime | None = None  # when it first was a cause
    gone_by: datetime | None = None


class Spell(NamedTuple):
    start: When
    end: When  # the last snapshot, if it has not ended
    dated: bool  # otherwise it may have begun before `start`


class IncidentHistory(Struct, kw_only=True):
    format: Literal[2] = 2
    scope: Scope
    points: list[Point] = []
    entries: dict[str, StoredEntry] = {}
    outages: list[Outage] = []
    causes: dict[str, CauseHistory] = {}
    latent: list[Finding] = []  # risks in the last healthy snapshot that went on to be causes
    controllers: dict[ObjectRef, str] = {}  # the name of each autoscaler, by its own workload
    peak: Moment | None = None
    turns: list[Moment] = []  # later moments that brought new blockers, holding those only
    latest: Moment | None = None

    @classmethod
    def decode(cls, data: bytes | memoryview) -> Self:
        try:
            return JSON.decode(data, cls)
        except ValidationError:
            stored = JSON.decode(data, dict[str, Any])
            if stored["format"] != 1:
                raise
        history = serial.convert(upgraded_history(stored), cls)
        history.entries = {entry.key: entry for entry in history.entries.values()}
        return history

    def point_at(self, moment: datetime) -> Point:
        return next(point for point in self.points if point.at == moment)

    def add(self, entries: Iterable[StoredEntry]) -> None:
        self.entries.update((entry.key, entry) for entry in entries)

    @property
    def stages(self) -> list[Moment]:
        return [self.peak, *self.turns] if self.peak else []

    @property
    def start(self) -> When | None:
        return min((outage.start for outage in self.outages), key=lambda when: when.at, default=None)

    @property
    def recovery(self) -> When | None:
        ends = [outage.end for outage in self.outages if outage.end]
        return max(ends, key=lambda when: when.at) if ends and len(ends) == len(self.outages) else None

    @property
    def spells(self) -> list[Spell]:
        """The stretches of time in which some workload was affected, in order."""
        spells: list[Spell] = []
        now = When(self.points[-1].at)
        for outage in sorted(self.outages, key=lambda outage: outage.start.at):
            end = outage.end or now
            if not spells or outage.start.at > spells[-1].end.at:
                spells.append(Spell(outage.start, end, outage.dated))
            elif end.at > spells[-1].end.at:
                spells[-1] = spells[-1]._replace(end=end)
        return spells

    @property
    def relapses(self) -> list[When]:
        """The start of each impact that came after all before it had ended."""
        return [spell.start for spell in self.spells[1:]]

    @property
    def baseline(self) -> Point | None:
        """The last healthy snapshot before the impact."""
        first = next((index for index, point in enumerate(self.points) if point.impaired), 0)
        return self.points[first - 1] if first else None

    @property
    def worst_first(self) -> list[Outage]:
        return sorted(self.outages, key=lambda outage: HARMS.index(outage.harm))

    @property
    def involved(self) -> set[ObjectRef]:
        """Everything whose changes and events bear on the incident."""
        subjects = (each.first.subject for each in self.causes.values())
        return {*self.controllers, *self.scope.workloads, *subjects}

    @property
    def nameable(self) -> frozenset[ObjectRef]:
        """What a shared link may name. Another team's workload can be a cause, and stays anonymous."""
        namespaces = {ref.namespace for ref in self.scope.workloads}
        subjects = (each.first.subject for each in self.causes.values() if each.blocked_at)
        own = (ref for ref in subjects if ref.kind in _BELONGINGS and ref.namespace in namespaces)
        return frozenset({*self.controllers, *self.scope.workloads, *own})
