"""What the analysis says of a cluster's autoscalers. Every `summary` is one or more full sentences."""

from datetime import datetime
from functools import cached_property
from typing import Literal

from msgspec import Struct

from vacancy.cluster.evidence import Basis, Evidence, Gap
from vacancy.cluster.node import Node
from vacancy.cluster.quantity import Amounts

Product = Literal["cluster-autoscaler", "karpenter"]
State = Literal["running", "managed", "missing", "scaled-to-zero", "pending", "crashing", "unknown"]
# From the most hopeful to the least.
Outcome = Literal["scaling-up", "would-scale", "at-limit", "failing", "unknown", "no-fit", "not-considered"]

OUTCOME_LABELS: dict[Outcome, str] = {
    "scaling-up": "On its way",
    "would-scale": "Would fit",
    "at-limit": "At its limit",
    "failing": "Cannot launch",
    "unknown": "Unknown",
    "no-fit": "Would not fit",
    "not-considered": "Not considered",
}


class Finding(Struct, frozen=True):
    """One fault, under a cause code."""

    code: str
    summary: str
    evidence: tuple[Evidence, ...] = ()
    basis: Basis = "observed"
    subject: str = ""  # the `ref` of the object at fault
    assumption: str = ""
    brief: str = ""  # the same in a few words
    because: tuple["Finding", ...] = ()


class Repair(Struct, frozen=True):
    """A step that mends a controller. It is never simulated."""

    kind: str
    summary: str  # an instruction, with no full stop
    commands: tuple[str, ...] = ()
    undo: tuple[str, ...] = ()
    caution: str = ""


class Controller(Struct, kw_only=True):
    name: str  # "Karpenter", "Cluster Autoscaler", "EKS Auto Mode"
    product: Product
    state: State
    summary: str
    workload: str = ""  # the `ref` of its Deployment or pod
    version: str = ""
    evidence: list[Evidence] = []
    findings: list[Finding] = []
    leftovers: list[str] = []  # `ref`s that would block a reinstall
    repairs: list[Repair] = []  # in order

    @property
    def down(self) -> bool:
        return self.state in ("missing", "scaled-to-zero", "pending", "crashing")


class Group(Struct, kw_only=True):
    """A Cluster Autoscaler node group or a Karpenter pool."""

    name: str  # unique, and as short as people say it
    id: str  # as the autoscaler names it
    controller: str  # a Controller's name
    source: str = ""  # the `ref` of the NodePool or the status ConfigMap
    size: str = ""  # "3 nodes, of 1 to 3" or "12 of 200 CPU"
    nodes: int = 0
    target: int | None = None
    minimum: int | None = None
    maximum: int | None = None
    limits: Amounts = {}
    used: Amounts = {}
    arriving: int = 0  # nodes asked for and not yet ready
    zones: list[str] = []
    instance_types: list[str] = []  # of its present nodes
    taints: list[str] = []
    findings: list[Finding] = []  # what keeps it from growing, whatever the pod

    @property
    def is_pool(self) -> bool:
        return self.source.startswith("NodePool/")

    @property
    def title(self) -> str:
        return f"{'NodePool' if self.is_pool else 'Node group'} {self.name}"


class Template(Struct, kw_only=True):
    """A node that a group would add."""

    group: str
    node: Node
    like: str = ""  # the node that gave it its size, if any
    daemons: Amounts = {}  # what its DaemonSet pods request
    estimated: bool = False  # sized from the instance table, not from a node


class Reason(Struct, frozen=True):
    code: str  # a cause code
    summary: str
    wording: str = ""  # as the autoscaler would record it


class Option(Struct, kw_only=True):
    """A row of the table: would this group's new node take the pod?"""

    group: str
    outcome: Outcome
    fits: bool | None  # ignoring limits and failures; None if the node's shape is unknown
    node: str = ""  # "m5.xlarge in eu-west-1c"
    template: int | None = None  # an index into Autoscaling.templates
    reasons: list[Reason] = []  # every one, in the order in which the autoscaler checks
    note: str = ""


class Prospect(Struct, kw_only=True):
    """The table for one shape of Pending pod."""

    shape: int  # an index into the report's shapes
    workload: str
    pod: str  # the first of them
    pods: int
    outcome: Outcome
    summary: str
    arriving: int = 0  # how many of the pods the nodes on their way will hold
    findings: list[Finding] = []  # the causes that this table supports
    options: list[Option] = []  # the most hopeful first
    omitted: int = 0  # rows left out to bound the report
    recorded: str = ""  # the autoscaler's latest event about these pods
    recorded_at: datetime | None = None
    agrees: bool | None = None
    cross_check: str = ""


class Hold(Struct, frozen=True):
    code: str  # such as "utilisation", "minimum-size", "local-storage" or "budget"
    summary: str
    subject: str = ""


class KeptNode(Struct, kw_only=True):
    """Why a node is not removed. With no holds, `summary` says what is expected to happen."""

    node: str
    group: str = ""
    utilisation: float  # the larger share of CPU and memory that is requested
    summary: str = ""
    holds: list[Hold] = []
    recorded: str = ""  # the autoscaler's latest event about it


class Autoscaling(Struct, kw_only=True, dict=True):
    summary: str = ""
    controllers: list[Controller] = []
    groups: list[Group] = []
    templates: list[Template] = []
    prospects: list[Prospect] = []  # one per shape, in order, if there is a controller
    kept: list[KeptNode] = []  # emptiest first
    kept_omitted: int = 0
    absent: Finding | None = None  # set if the input supports saying that there is no autoscaler
    assumptions: list[str] = []
    gaps: list[Gap] = []

    @cached_property
    def by_pod(self) -> dict[str, Prospect]:
        """Each prospect, under the key of its shape's first pod."""
        return {prospect.pod: prospect for prospect in self.prospects}
