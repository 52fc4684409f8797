"""Karpenter's objects."""

from msgspec import field

from vacancy.cluster.container import NO_RESOURCES, Resources
from vacancy.cluster.events import Event
from vacancy.cluster.messages import parse
from vacancy.cluster.meta import Conditioned, Fields, Metadata, Resource, Time
from vacancy.cluster.quantity import Quantity, ResourceList, validate
from vacancy.cluster.selectors import Taint
from vacancy.cluster.workloads import IntOrPercent, validate_counts

NODEPOOL = "karpenter.sh/nodepool"


def by_autoscaler(event: Event) -> bool:
    """Whether a FailedScheduling event is Karpenter's, and not the scheduler's."""
    return event.reporter == "karpenter" or parse(event.message).form == "karpenter"


def defines_own_kind(definition: Resource) -> bool:
    """Whether a CustomResourceDefinition is Karpenter's, or one of its cloud providers'."""
    return "karpenter" in definition.name


class PoolRequirement(Fields):
    key: str = ""
    operator: str = "In"
    values: tuple[str, ...] = ()
    min_values: int | None = None


class ClassReference(Fields):
    group: str = ""
    api_version: str = ""
    kind: str = ""
    name: str = ""

    @property
    def api_group(self) -> str:
        return self.group or self.api_version.partition("/")[0]


class Kubelet(Fields):
    max_pods: int | None = None
    pods_per_core: int | None = None
    kube_reserved: ResourceList = {}
    system_reserved: ResourceList = {}
    eviction_hard: ResourceList = {}  # quantities or percentages

    def __post_init__(self) -> None:
        thresholds = {signal: str(value).removesuffix("%") for signal, value in self.eviction_hard.items()}
        validate(self.kube_reserved, self.system_reserved, thresholds)


class NodeClaimSpec(Fields):
    requirements: tuple[PoolRequirement, ...] = ()
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()
    node_class_ref: ClassReference = ClassReference()
    resources: Resources = NO_RESOURCES
    kubelet: Kubelet | None = None  # v1beta1; v1 moved it to the node class
    expire_after: str | None = None
    termination_grace_period: str | None = None


class NodeClaimTemplate(Fields):
    metadata: Metadata = Metadata()
    spec: NodeClaimSpec = NodeClaimSpec()


class DisruptionBudget(Fields):
    nodes: IntOrPercent = "10%"
    reasons: tuple[str, ...] = ()
    schedule: str = ""
    duration: str = ""

    def __post_init__(self) -> None:
        validate_counts(self.nodes)


class Disruption(Fields):
    consolidation_policy: str = ""
    consolidate_after: str | None = None
    budgets: tuple[DisruptionBudget, ...] = (DisruptionBudget(),)


class NodePoolSpec(Fields):
    template: NodeClaimTemplate = NodeClaimTemplate()
    disruption: Disruption = Disruption()
    limits: ResourceList = {}
    weight: int = 0
    replicas: int | None = None


class NodePoolStatus(Conditioned):
    resources: ResourceList = {}


class NodePool(Resource):
    spec: NodePoolSpec = NodePoolSpec()
    status: NodePoolStatus = NodePoolStatus()

    def __post_init__(self) -> None:
        validate(self.spec.limits, self.status.resources)


class NodeClaimStatus(Conditioned):
    provider_id: str = field(default="", name="providerID")
    node_name: str = ""
    image_id: str = field(default="", name="imageID")
    capacity: ResourceList = {}
    allocatable: ResourceList = {}
    last_pod_event_time: Time | None = None

    def __post_init__(self) -> None:
        validate(self.capacity, self.allocatable)


class NodeClaim(Resource):
    spec: NodeClaimSpec = NodeClaimSpec()
    status: NodeClaimStatus = NodeClaimStatus()


class BlockVolume(Fields):
    volume_size: Quantity | None = None

    def __post_init__(self) -> None:
        validate({"volumeSize": self.volume_size or 0})


class BlockDevice(Fields):
    device_name: str = ""
    root_volume: bool = False
    ebs: BlockVolume = BlockVolume()


class ImageTerm(Fields):
    alias: str = ""


class EphemeralStorage(Fields):
    size: Quantity = "80Gi"

    def __post_init__(self) -> None:
        validate({"size": self.size})


class NodeClassSpec(Fields):
    """The union of the two classes' specs. User data is never decoded."""

    ami_family: str | None = None
    ami_selector_terms: tuple[ImageTerm, ...] = ()
    block_device_mappings: tuple[BlockDevice, ...] = ()
    instance_store_policy: str | None = None
    kubelet: Kubelet | None = None
    ephemeral_storage: EphemeralStorage | None = None

    @property
    def family(self) -> str:
        """Such as al2023, bottlerocket or windows2022."""
        aliases = (term.alias.partition("@")[0] for term in self.ami_selector_terms)
        return (self.ami_family or next(filter(None, aliases), "")).lower()

    @property
    def windows(self) -> bool:
        return self.family.startswith("windows")


class Subnet(Fields):
    zone: str = ""
    zone_id: str = field(default="", name="zoneID")


class Image(Fields):
    id: str = ""
    requirements: tuple[PoolRequirement, ...] = ()


class NodeClassStatus(Conditioned):
    subnets: tuple[Subnet, ...] = ()
    amis: tuple[Image, ...] = ()


class EC2NodeClass(Resource):
    spec: NodeClassSpec = NodeClassSpec()
    status: NodeClassStatus = NodeClassStatus()


class NodeClass(Resource):
    """EKS Auto Mode's node class."""

    spec: NodeClassSpec = NodeClassSpec()
    status: NodeClassStatus = NodeClassStatus()
