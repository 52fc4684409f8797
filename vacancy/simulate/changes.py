"""What can be done to a cluster. A workload is named by its `ref`, or by `namespace/name`."""

from msgspec import Struct

from vacancy.cluster.meta import Labels
from vacancy.cluster.node import Node
from vacancy.cluster.selectors import Toleration
from vacancy.cluster.workloads import DaemonSet, Deployment, IntOrPercent, Job, ReplicaSet, StatefulSet

AnyWorkload = Deployment | StatefulSet | DaemonSet | ReplicaSet | Job


class Change(Struct, tag_field="change", omit_defaults=True):
    pass


class AddNodes(Change, tag="add-nodes", omit_defaults=False):
    like: str  # a node or a pool
    count: int = 1
    labels: Labels = {}
    template: Node | None = None  # the shape of a node that does not exist yet, instead of `like`'s


class RemoveNode(Change, tag="remove-node"):
    """The node vanishes, whatever the budgets say."""

    node: str


class LoseZone(Change, tag="lose-zone"):
    zone: str


class Drain(Change, tag="drain"):
    node: str


class Cordon(Change, tag="cordon"):
    node: str


class Uncordon(Change, tag="uncordon"):
    node: str


class EditNode(Change, tag="edit-node"):
    node: str
    allocatable: dict[str, str] = {}


class SetGroupLimit(Change, tag="group-limit"):
    """How far an autoscaler may grow a node group or NodePool: its `nodes`, `cpu` or `memory`."""

    group: str
    limits: dict[str, str]


class SetRequests(Change, tag="requests"):
    workload: str
    requests: dict[str, str]
    container: str = ""  # needed if there are several
    limits: dict[str, str] = {}


class SetReplicas(Change, tag="replicas"):
    workload: str
    replicas: int


class Tolerate(Change, tag="tolerate"):
    workload: str
    toleration: Toleration


class SetSelector(Change, tag="selector"):
    """Set node selector labels; None drops that key from the selector and from required node affinity."""

    workload: str
    labels: dict[str, str | None]


class SetSpread(Change, tag="spread"):
    workload: str
    topology_key: str
    max_skew: int | None = None  # None makes the constraint a preference


class RelaxAffinity(Change, tag="relax-affinity"):
    """Turn required pod affinity or anti-affinity into a preference."""

    workload: str
    anti: bool = True


class RollBack(Change, tag="roll-back"):
    workload: str


class Restart(Change, tag="restart"):
    """Roll out the same template again."""

    workload: str


class SetUnavailable(Change, tag="max-unavailable"):
    """How many pods a Deployment's rollout may do without."""

    workload: str
    pods: int


class Evict(Change, tag="evict"):
    pod: str


class SetBudget(Change, tag="budget"):
    budget: str
    min_available: IntOrPercent | None = None
    max_unavailable: IntOrPercent | None = None


class SetQuota(Change, tag="quota"):
    quota: str
    hard: dict[str, str]


class UseDefaultScheduler(Change, tag="default-scheduler"):
    workload: str


class SetPriorityClass(Change, tag="priority-class"):
    workload: str
    name: str


class Ungate(Change, tag="ungate"):
    workload: str


class CopyStorageClass(Change, tag="storage-class"):
    name: str
    like: str


class Deploy(Change, tag="deploy"):
    """Apply a manifest, over the workload of the same name if there is one."""

    workload: AnyWorkload


NodeChange = AddNodes | RemoveNode | LoseZone | Drain | Cordon | Uncordon | EditNode | SetGroupLimit
TemplateChange = (
    SetRequests
    | Tolerate
    | SetSelector
    | SetSpread
    | RelaxAffinity
    | UseDefaultScheduler
    | SetPriorityClass
    | Ungate
    | Restart
)
ObjectChange = (
    SetReplicas | SetUnavailable | RollBack | Deploy | Evict | SetBudget | SetQuota | CopyStorageClass
)
AnyChange = NodeChange | TemplateChange | ObjectChange
