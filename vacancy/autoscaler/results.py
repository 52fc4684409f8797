"""What the analysis says of a cluster's autoscalers. Every `summary` is one or more full sentences."""

from datetime import datetime
from functools import cached_property
from typing import Literal

from msgspec import Struct

from vacancy.autoscaler.causes import GroupReason
from vacancy.cluster.evidence import Evidence, Gap
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.findings.finding import Finding
from vacancy.fixes.fix import Fix
from vacancy.simulate.node_template import NodeTemplate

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


class Controller(Struct, kw_only=True):
    name: str  # "Karpenter", "Cluster Autoscaler", "EKS Auto Mode"
    product: str  # "karpenter" or "cluster-autoscaler"
    state: State
    summary: str
    workload: ObjectRef = CLUSTER  # its Deployment or pod
    version: str = ""
    evidence: list[Evidence] = []
    findings: list[Finding] = []
    leftovers: list[ObjectRef] = []  # objects that would block a reinstall
    repairs: list[Fix] = []  # in order; never simulated

    @property
    def down(self) -> bool:
        return self.state in ("missing", "scaled-to-zero", "pending", "crashing")


class Group(Struct, kw_only=True):
    """A Cluster Autoscaler node group or a Karpenter pool."""

    name: str  # unique, and as short as people say it
    id: str  # as the autoscaler names it
    controller: str  # a Controller's name
    source: ObjectRef = CLUSTER  # the NodePool or the status ConfigMap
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


class GroupOption(Struct, kw_only=True):
    """A row of the table: would this group's new node take the pod?"""

    group: str
    outcome: Outcome
    fits: bool | None  # ignoring limits and failures; None if the node's shape is unknown
    node: str = ""  # "m5.xlarge in eu-west-1c"
    template: int | None = None  # an index into Autoscaling.templates
    reasons: list[GroupReason] = []  # every one, in the order in which the autoscaler checks
    note: str = ""


class Prospect(Struct, kw_only=True):
    """The table for one shape of Pending pod."""

    shape: int  # an index into the report's shapes
    workload: ObjectRef
    pod: str  # the first of them
    pods: int
    outcome: Outcome
    summary: str
    arriving: int = 0  # how many of the pods the nodes on their way will hold
    nodes: int | None = None  # how many new nodes the other pods need, if that was worked out
    findings: list[Finding] = []  # the causes that this table supports
    options: list[GroupOption] = []  # the most hopeful first
    omitted: int = 0  # rows left out to bound the report
    recorded: str = ""  # the autoscaler's latest event about these pods
    recorded_at: datetime | None = None
    agrees: bool | None = None
    cross_check: str = ""


class Hold(Struct, frozen=True):
    code: str  # such as "utilisation", "minimum-size", "local-storage" or "budget"
    summary: str
    subject: ObjectRef = CLUSTER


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
    templates: list[NodeTemplate] = []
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
