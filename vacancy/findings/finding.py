"""A cause with its evidence, its pods and the deeper findings that say why it holds."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from vacancy.cluster.evidence import Basis, Evidence
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import PRESENT
from vacancy.findings.cause import Cause, RecordedCause
from vacancy.findings.facts import Stored, restored


class Comparison(Struct):
    """A small table, such as the old pod, new pod, template and LimitRange side by side."""

    columns: list[str]
    rows: list[list[str]]


class Finding(Struct, kw_only=True, dict=True):
    """Made by `Finding.of`. `code`, `summary` and `subject` repeat what `cause` says, for scripts."""

    id: str = ""  # given when it enters a report's `causes` or `risks`
    problem: str | None = None  # None for a risk
    code: str
    summary: str
    # Rules nest their findings. A report's `causes` and `risks` are flat, and link by id.
    links: "list[Finding | str]" = field(default_factory=list, name="because")
    pods: list[str] = []  # if a rule names none, those of the finding that this explains
    workloads: list[ObjectRef] = []  # those that it affects, worst hit first; only a risk's rule names them
    evidence: list[Evidence] = []
    basis: Basis = "observed"
    subject: ObjectRef = CLUSTER
    assumption: str = ""  # what it takes for granted: a sentence that names no workload and is never reworded
    comparison: Comparison | None = None
    facts: Stored | None = None

    @classmethod
    def of(
        cls,
        cause: Cause,
        evidence: Iterable[Evidence],
        basis: Basis = "observed",
        *,
        because: Iterable["Finding"] = (),
        assumption: str = "",
        comparison: Comparison | None = None,
        pods: Iterable[str] = (),
        workloads: Iterable[ObjectRef] = (),
    ) -> Self:
        finding = cls(
            code=cause.code,
            summary=cause.summary(PRESENT),
            links=list(because),
            pods=list(pods),
            workloads=list(workloads),
            evidence=list(evidence),
            basis=basis,
            subject=cause.subject,
            assumption=assumption,
            comparison=comparison,
            facts=cause.stored(),
        )
        finding.cause = cause
        return finding

    @cached_property
    def cause(self) -> Cause:
        typed = restored(self.facts, Cause)
        return typed or RecordedCause(self.subject, self.code, self.summary)

    @property
    def because(self) -> list[str]:
        """The ids of its deeper causes, in a report's `causes` or `risks`."""
        return [link for link in self.links if isinstance(link, str)]

    @property
    def deeper(self) -> list["Finding"]:
        """Its deeper findings, anywhere else."""
        return [link for link in self.links if isinstance(link, Finding)]

    def walk(self) -> list["Finding"]:
        found: list[Finding] = [self]
        for link in self.links:
            found += link.walk() if isinstance(link, Finding) else ()
        return found

    def explained_by(self, *deeper: "Finding") -> Self:
        return self.but(links=[*self.links, *deeper])

    def assuming(self, assumption: str) -> Self:
        return self.but(basis="inferred", assumption=assumption)

    def about(self, pods: list[str]) -> Self:
        return self.but(pods=pods, links=list(self.links))

    def but(self, **changes: object) -> Self:
        """A copy that need not read its cause back from its facts."""
        copy = replace(self, **changes)
        copy.cause = self.cause
        return copy
