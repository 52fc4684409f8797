"""The results of diagnosis: problems, and the chain of causes under each."""

from datetime import datetime

from msgspec import Struct

from vacancy.cluster.evidence import Basis, Evidence, Gap


class Comparison(Struct):
    """A small table, such as the old pod, new pod, template and LimitRange side by side."""

    columns: list[str]
    rows: list[list[str]]


class Cause(Struct, kw_only=True):
    id: str
    problem: str | None  # None for a risk
    code: str
    summary: str
    because: list[str] = []
    pods: list[str] = []
    evidence: list[Evidence] = []
    basis: Basis = "observed"
    subject: str = ""  # the `ref` of the object at fault; with `code`, it identifies the cause over time
    assumption: str = ""  # what an inferred cause takes for granted
    comparison: Comparison | None = None


class Problem(Struct, kw_only=True):
    """Impacts that share a root."""

    id: str
    key: str  # the same in later snapshots, while the problem lasts
    impact: str  # "catalog is down: 0 of 1 ready. 3 other pods are Pending."
    workloads: list[str] = []  # `ref`s, worst hit first
    pods: list[str] = []
    since: datetime | None = None
    trigger: str = ""  # "node ip-10-0-9-77 went away", where the snapshot shows it
    why: list[str] = []  # at most three short sentences, for a phone's first screen
    misleading: list[str] = []  # signals that prove less than they seem to
    transient: bool = False  # nothing blocks its pods: they fit now, or are about to


class Diagnosis(Struct):
    problems: list[Problem] = []  # worst first
    causes: list[Cause] = []
    risks: list[Cause] = []
    gaps: list[Gap] = []
    harmless: list[str] = []  # what looks alarming and needs no action
