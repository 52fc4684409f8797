"""What a rule yields: one claim, its evidence, and the deeper findings that say why it holds."""

from dataclasses import dataclass, field

from vacancy.causes.cause import Comparison
from vacancy.cluster.evidence import Basis, Evidence
from vacancy.fit.arrays import Mask


@dataclass(eq=False)
class Finding:
    """Within a problem, findings with the same code, subject and summary become one cause."""

    code: str
    subject: str  # the `ref` of the object at fault, or "" for the cluster as a whole
    summary: str
    evidence: list[Evidence]
    brief: str = ""  # one short sentence for a phone's first screen; without it, the finding stays off it
    because: list["Finding"] = field(default_factory=list)
    basis: Basis = "observed"
    assumption: str = ""
    comparison: Comparison | None = None
    joins: bool = False  # a root: impacts that share its subject are one problem
    passing: bool = False  # likely to clear by itself within minutes
    pods: list[str] = field(default_factory=list)  # if empty, those of the finding that it explains
    contended: dict[str, Mask] = field(default_factory=dict)  # by resource, the nodes that are short of it

    def walk(self) -> list["Finding"]:
        return [self, *(found for deeper in self.because for found in deeper.walk())]
