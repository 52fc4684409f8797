"""The result of analysing one snapshot: what `explain --json` prints and the pages read."""

from datetime import datetime

from msgspec import Struct, field

from vacancy.autoscaler.results import Autoscaling
from vacancy.capacity.totals import Totals
from vacancy.causes import families  # noqa: F401  (defines the types that stored facts name)
from vacancy.causes.gaps import REFUSALS_UNKNOWN
from vacancy.cluster.evidence import Gap
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import BlindSpot
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.remedies.remedy import Remedy

SCHEMA = 1
# Raise this whenever the same snapshot would give a different report, so that stored ones can be redone.
ENGINE = "0.2.0"


class Unplaced(Struct, gc=False):
    pod: str
    feasible_nodes: list[str]
    victims: dict[str, list[str]]
    message: str | None
    recorded_message: str | None
    shape: int  # a position in `Report.shapes`
    cross_check: str = ""  # where the two messages disagree, why, and which to trust


class BlockerSummary(Struct, gc=False):
    code: str
    label: str
    nodes: int
    example: str

    @property
    def detail(self) -> str:
        """The example, unless it only repeats the label."""
        return "" if self.label.lower() in self.example.lower() else self.example


class ShapeSummary(Struct, kw_only=True):
    """Waiting pods that the scheduler cannot tell apart."""

    workload: ObjectRef
    pods: list[str]
    requests: Amounts
    feasible: int  # nodes that fit now
    preempts: int  # nodes where preemption would work
    held: str
    message: str | None
    recorded_message: str | None
    cross_check: str
    blockers: list[BlockerSummary]


class Report(Struct, kw_only=True):
    schema: int = SCHEMA
    engine: str = ENGINE
    captured_at: datetime | None = None
    kubernetes: str | None = None
    cluster: Totals
    unplaced: list[Unplaced] = []
    shapes: list[ShapeSummary] = []
    problems: list[Problem] = []
    causes: list[Finding] = []
    risks: list[Finding] = []
    harmless: list[str] = []  # things that look alarming and are not
    remedies: list[Remedy] = []
    rejected_remedies: list[Remedy] = []
    autoscaler: Autoscaling = field(default_factory=Autoscaling)
    gaps: list[Gap] = []
    blind_spots: list[BlindSpot] = []

    @property
    def sees_waiting_pods(self) -> bool:
        """Whether every pod that waits for a node is in `unplaced`."""
        # Reports stored before `blind_spots` existed tell only through their totals.
        listed = self.cluster.pods is not None and not self.cluster.partial
        return listed and not {BlindSpot.PODS, BlindSpot.UNPLACED_PODS} & set(self.blind_spots)

    @property
    def doubt(self) -> str:
        """Why finding no problem is not an all-clear, or "" if it is one."""
        if BlindSpot.UNPLACED_PODS in self.blind_spots:
            return "kubectl describe nodes lists only the pods that have a node, never a waiting one."
        if not self.sees_waiting_pods:
            return "It holds only some of the pods." if self.cluster.pods else "It holds no pods."
        if self.cluster.nodes is None or BlindSpot.NODES in self.blind_spots:
            return "It holds only some of the nodes." if self.cluster.nodes else "It holds no nodes."
        if refusals := [gap.summary for gap in self.gaps if gap.code == REFUSALS_UNKNOWN]:
            return " ".join(refusals)
        if BlindSpot.WORKLOADS in self.blind_spots:
            return "No pod is waiting, but without the Deployments a pod that was never created cannot show."
        return ""

    def shapes_of(self, problem: Problem) -> list[int]:
        """Positions in `shapes`, the worst-hit workload's first."""
        pods = set(problem.pods)
        rank = {workload: place for place, workload in enumerate(problem.workloads)}
        found = [index for index, shape in enumerate(self.shapes) if shape.pods[0] in pods]
        return sorted(found, key=lambda index: rank.get(self.shapes[index].workload, len(rank)))
