"""A row of the timeline: facts, from which its key and its words both follow."""

import hashlib
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from vacancy.causes.words import capital
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import PAST, Voice

Lane = Literal["workloads", "nodes", "autoscaler", "people"]
Mark = Literal["", "trigger", "impact", "mitigation", "recovery"]

LANES: dict[Lane, str] = {
    "workloads": "Workloads",
    "nodes": "Nodes",
    "autoscaler": "Autoscaler",
    "people": "People",
}
MARKS: dict[Mark, str] = {
    "trigger": "Trigger",
    "impact": "First impact",
    "mitigation": "Mitigation",
    "recovery": "Recovery",
}


class When(Struct, frozen=True, omit_defaults=True, gc=False):
    """A moment; or, with `after`, the end of the range in which it is known to lie."""

    at: datetime
    after: datetime | None = None

    @property
    def earliest(self) -> datetime:
        return self.after or self.at


class Entry(Struct, kw_only=True, omit_defaults=True, tag=True):
    """A subclass is stored under its name, so renaming one needs a new format of the history."""

    when: When
    kind: str  # as the JSON export documents it
    lane: Lane = "workloads"
    objects: list[ObjectRef] = []
    evidence: list[Evidence] = []
    until: datetime | None = None  # the last of its repeats
    times: int = 1
    affects: list[ObjectRef] = []  # for a change to nodes, the incident's workloads that had pods on them
    foreign: bool = False  # about workloads that are not part of the incident
    growth: int = 0  # for a change to a workload, the size that it added
    mark: Mark = ""
    author: str = ""
    annotation: str = ""
    hidden: bool = False

    def clause(self, voice: Voice) -> str:
        """What happened, in words that can follow "At 09:00,"."""
        raise NotImplementedError

    def gist(self, voice: Voice) -> str:
        """The same for a summary: without lists, and with what it changed that mattered."""
        return self.clause(voice)

    def detail(self, voice: Voice) -> str:
        """Further sentences."""
        return ""

    def quotation(self, voice: Voice) -> str:
        return ""

    def opens_with_name(self, voice: Voice) -> bool:
        """A name keeps its case at the start of a sentence."""
        return False

    def headline(self, voice: Voice) -> str:
        clause = self.clause(voice)
        return clause if self.opens_with_name(voice) else capital(clause)

    def words(self, voice: Voice, aside: str = "") -> str:
        return f"{ended(self.headline(voice) + aside + self.quotation(voice))} {self.detail(voice)}".strip()

    @property
    def sentence(self) -> str:
        """For a reader who may see everything."""
        return self.words(PAST)

    @property
    def subject(self) -> ObjectRef:
        return self.objects[0] if self.objects else CLUSTER

    @property
    def aspect(self) -> object:
        """What tells apart two rows of one kind, subject and time, such as two taints."""
        return ""

    @property
    def key(self) -> str:
        """What happened to which object, then the first and last second in which it can have."""
        when = self.when
        first, last = int(when.earliest.timestamp()) + bool(when.after), int(when.at.timestamp())
        what, aspect = checksum(self.kind, self.subject)[:10], checksum(self.aspect)[:4]
        return f"{what}_{aspect}_{first:x}_{last:x}"


def same_change(key: str, other: str) -> bool:
    """Whether two keys can mean one change, since another snapshot may narrow or widen its time."""
    match key.split("_"), other.split("_"):
        case [what, _, first, last], [other_what, _, other_first, other_last] if what == other_what:
            return int(first, 16) <= int(other_last, 16) and int(other_first, 16) <= int(last, 16)
    return False


def minute(when: When | None) -> tuple[int, bool] | None:
    return None if when is None else (int(when.earliest.timestamp() // 60), when.after is not None)


def checksum(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def ended(words: str) -> str:
    return words if words.endswith((".”", "…”")) else f"{words}."


def stamp(moment: datetime) -> str:
    """As Kubernetes writes a time."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
