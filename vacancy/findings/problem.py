"""Impacts that share a root, with the facts from which any reader can word them."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from functools import total_ordering

from msgspec import Struct, field

from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.cause import Cause, as_recorded
from vacancy.findings.facts import Facts, Stored, restored


@total_ordering
class Harm(Enum):
    """Ordered worst first, so `min` gives the worst."""

    OUTAGE = "outage"  # a Service has no endpoint
    NONE_READY = "none-ready"  # a workload has no ready pod
    STALLED = "stalled"  # a rollout cannot finish, and the old pods still serve
    DRAIN = "drain"  # a node cannot be drained
    SHORT = "short"  # some pods are missing
    PASSING = "passing"  # nothing blocks its pods: they fit now, or are about to
    EXPECTED = "expected"  # they wait by design

    def __lt__(self, other: "Harm") -> bool:
        return _PLACES[self] < _PLACES[other]


_PLACES = {harm: place for place, harm in enumerate(Harm)}


@dataclass(frozen=True)
class Statement(Facts):
    """Something that is said of a problem and is not a cause: an impact, a trigger or a misleading signal."""

    @abstractmethod
    def words(self, voice: Voice) -> str: ...


@dataclass(frozen=True)
class RecordedStatement(Statement):
    """From a report that has no facts which this release can read."""

    sentence: str

    def words(self, voice: Voice) -> str:
        return as_recorded(self.sentence, voice)


class ProblemFacts(Struct, kw_only=True):
    impact: list[Stored] = []  # a statement for each sentence
    trigger: list[Stored] = []  # at most one
    why: list[Stored] = []  # causes
    misleading: list[Stored] = []


class Problem(Struct, kw_only=True):
    """Its sentences are for scripts and for the snapshot's own pages. Other readers word its facts."""

    id: str
    key: str  # the same in later snapshots, while the problem lasts
    impact: str  # "staging/catalog is down: 0 of 1 ready. 3 other pods are Pending."
    workloads: list[ObjectRef] = []  # worst hit first
    pods: list[str] = []
    since: datetime | None = None
    trigger: str = ""  # "node ip-10-0-9-77 went away", where the snapshot shows it
    why: list[str] = []  # at most three short sentences, for a phone's first screen
    misleading: list[str] = []  # signals that prove less than they seem to
    transient: bool = False  # nothing blocks its pods: they fit now, or are about to
    expected: bool = False  # its pods wait by design, or for a node that is on its way, and are not overdue
    harm: Harm | None = None  # that of its worst-hit workload; 0.1.0 did not record it
    facts: ProblemFacts = field(default_factory=ProblemFacts)

    @property
    def is_fault(self) -> bool:
        """Whether someone has to act. An outage is one even while its node is on its way."""
        return self.harm is Harm.OUTAGE or not (self.transient or self.expected)

    @property
    def is_by_design(self) -> bool:
        return self.expected and not self.is_fault

    def impact_in(self, voice: Voice) -> str:
        return " ".join(each.words(voice) for each in _statements(self.facts.impact, [self.impact]))

    def trigger_in(self, voice: Voice) -> str:
        """A clause, which is always in the past."""
        return "".join(each.words(voice) for each in _statements(self.facts.trigger, [self.trigger]))

    def why_in(self, voice: Voice) -> list[str]:
        causes = [restored(each, Cause) for each in self.facts.why]
        if causes and all(causes):
            return [line for cause in causes if cause and (line := cause.brief(voice))]
        return [line for each in self.why if (line := as_recorded(each, voice))]

    @property
    def signals(self) -> list[Statement]:
        """The statements behind `misleading`."""
        return _statements(self.facts.misleading, self.misleading)


def _statements(stored: list[Stored], sentences: list[str]) -> list[Statement]:
    typed = [found for each in stored if (found := restored(each, Statement))]
    return typed if stored and len(typed) == len(stored) else [RecordedStatement(s) for s in sentences if s]
