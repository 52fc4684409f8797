"""Everything that is wrong with one workload."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.cluster.owners import short_name


class Harm(IntEnum):
    """Worst first."""

    OUTAGE = 0  # a Service has no endpoint
    NONE_READY = 1
    STALLED = 2
    DRAIN = 3
    SHORT = 4
    PASSING = 5


@dataclass(eq=False)
class Case:
    workload: str
    impacts: list[Finding] = field(default_factory=list)  # the outermost first
    findings: list[Finding] = field(default_factory=list)
    leads: list[Finding] = field(default_factory=list)  # the findings whose roots can join cases
    subjects: list[Subject] = field(default_factory=list)  # the shapes that were examined in full
    unplaced: list[str] = field(default_factory=list)
    roots: set[str] = field(default_factory=set)  # `ref`s: cases that share one are one problem
    since: datetime | None = None
    trigger: str = ""
    harm: Harm = Harm.PASSING
    headline: str = ""

    @property
    def name(self) -> str:
        return short_name(self.workload)

    def add(self, findings: Sequence[Finding], moments: Iterable[datetime | None]) -> None:
        self.findings += findings
        # A shortage is also the doing of any node that would have had room, had it been in service.
        lost = [each for each in findings[1:] if findings[0].contended and each.joins]
        self.leads += [*findings[:1], *lost]
        self.since = min(filter(None, (self.since, *moments)), default=None)

    def suffers(self, harm: Harm, headline: str) -> None:
        if harm < self.harm or not self.headline:
            self.harm, self.headline = harm, headline


class Cases(dict[str, Case]):
    def __missing__(self, workload: str) -> Case:
        return self.setdefault(workload, Case(workload))
