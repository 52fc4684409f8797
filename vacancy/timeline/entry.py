"""A row of the timeline."""

import hashlib
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from vacancy.cluster.evidence import Evidence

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
# A clause that opens with anything else opens with a name, whose case matters.
_ORDINARY_WORDS = frozenset(
    """
    a all an another budget budgets claim container each every it its no node nodes none nothing only pods
    quota revision scheduling some that the there this those when
    """.split()  # noqa: SIM905
)


class When(Struct, frozen=True, omit_defaults=True):
    """A moment; or, with `after`, the end of the range in which it is known to lie."""

    at: datetime
    after: datetime | None = None

    @property
    def earliest(self) -> datetime:
        return self.after or self.at


class Entry(Struct, kw_only=True, omit_defaults=True):
    when: When
    kind: str
    lane: Lane = "workloads"
    text: str  # a clause in the past tense
    detail: str = ""  # further sentences
    objects: list[str] = []  # the `ref`s that it is about
    evidence: list[Evidence] = []
    until: datetime | None = None  # the last of its repeats
    times: int = 1
    affects: list[str] = []  # for a change to nodes, the incident's workloads that had pods on them
    foreign: bool = False  # about workloads that are not part of the incident
    growth: int = 0  # for a change to a workload, the size that it added
    mark: Mark = ""
    key: str = ""  # the same when the timeline is built again, so that annotations keep their row
    author: str = ""
    annotation: str = ""
    hidden: bool = False

    def __post_init__(self) -> None:
        self.key = self.key or entry_key(self.kind, self.text, self.when.at.timestamp())

    @property
    def sentence(self) -> str:
        return self.text if self.kind == "note" else f"{sentence(self.text)} {self.detail}".strip()


def minute(when: When | None) -> tuple[int, bool] | None:
    return None if when is None else (int(when.earliest.timestamp() // 60), when.after is not None)


def entry_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def sentence(clause: str) -> str:
    opened = clause[:1].upper() + clause[1:] if clause.partition(" ")[0] in _ORDINARY_WORDS else clause
    return opened if opened.endswith((".", ".”", "…”")) else f"{opened}."


def clause(text: str) -> str:
    """A sentence, fit to continue another."""
    first = text.partition(" ")[0].lower().removesuffix("'")
    return (text[:1].lower() + text[1:] if first in _ORDINARY_WORDS else text).removesuffix(".")


def stamp(moment: datetime) -> str:
    """As Kubernetes writes a time."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
