"""The little of a snapshot that a timeline needs, so that a series is reviewed without reloading any."""

from datetime import datetime

from msgspec import Struct, field

from vacancy.cluster.meta import Labels
from vacancy.cluster.quantity import Amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.review.report import Report
from vacancy.timeline.format1 import upgraded_terms

NODE_GROUP = "NodeGroup"  # a Cluster Autoscaler group, which is no Kubernetes object


class ObjectState(Struct, kw_only=True, omit_defaults=True, gc=False):
    created: datetime | None = None


class NodeState(ObjectState, kw_only=True):
    zone: str = ""
    ready: bool = True
    ready_changed: datetime | None = None
    cordoned: bool = False
    taints: list[str] = []  # those set as policy
    labels: Labels = {}  # the selected ones
    allocatable: Amounts = {}


class TemplateState(ObjectState, kw_only=True):
    revision: int = 0
    requests: Amounts = {}
    unsized: int = 0  # containers that ask for neither CPU nor memory
    images: list[str] = []
    rules: dict[str, int] = {}  # a checksum of each kind of placement rule


class Transition(Struct, gc=False):
    """When a pod's condition last changed."""

    at: datetime
    pod: str


class WorkloadState(ObjectState, kw_only=True):
    wanted: int = 0
    ready: int = 0  # counted from pod conditions, if its pods were collected
    unplaced: int = 0
    size: int = 0  # what its pods request, in millicores, with 4Gi of memory counted as one CPU
    hosts: list[int] = []  # the nodes of its pods, as positions in `Digest.hosts`
    templates: list[
        TemplateState
    ] = []  # the latest few, oldest first; none if its controller was not collected
    first_ready: Transition | None = None
    last_ready: Transition | None = None
    waiting: Transition | None = None  # the oldest unplaced pod
    unready: Transition | None = None  # the first placed pod that is not ready


class SettingState(ObjectState, kw_only=True):
    """A policy or autoscaler object."""

    terms: dict[str, str] | None = {}  # None if they are unknown
    value: str = ""  # only in what release 0.1.0 stored

    def __post_init__(self) -> None:
        if self.value:
            self.terms, self.value = upgraded_terms(self.value), ""


class EventGroup(Struct, kw_only=True, omit_defaults=True):
    """Events that say the same thing of one workload or object."""

    subject: ObjectRef
    reason: str
    message: str = ""
    first: datetime
    last: datetime
    times: int = 1
    scaler: ObjectRef | None = None  # the HorizontalPodAutoscaler that rescaled it


class Digest(Struct, kw_only=True):
    format: int = 1
    known: list[str] = []  # kinds listed in full, as "Kind" or "Kind/namespace"
    selected: list[str] = []  # the keys of node labels that some pod selects by
    nodes: dict[str, NodeState] = {}
    hosts: list[str] = []
    workloads: dict[ObjectRef, WorkloadState] = {}
    settings: dict[ObjectRef, SettingState] = {}
    events: list[EventGroup] = field(default_factory=list, name="signals")

    def hosts_of(self, workload: WorkloadState) -> list[str]:
        return [self.hosts[position] for position in workload.hosts]

    def knows(self, kind: str, namespace: str = "") -> bool:
        return kind in self.known or f"{kind}/{namespace}" in self.known

    def would_list(self, ref: ObjectRef) -> bool:
        """Whether the object's absence means that it does not exist."""
        return self.knows(ref.qualified_kind, ref.namespace)


class Observation(Struct):
    """One snapshot of a series."""

    id: str
    at: datetime
    report: Report
    digest: Digest
