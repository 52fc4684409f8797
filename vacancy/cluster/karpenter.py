"""Karpenter's objects."""

from msgspec import field

from vacancy.cluster.meta import Conditioned, Fields, Metadata, Resource
from vacancy.cluster.quantity import ResourceList, validate
from vacancy.cluster.selectors import Taint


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


class NodeClaimSpec(Fields):
    requirements: tuple[PoolRequirement, ...] = ()
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()
    node_class_ref: ClassReference = ClassReference()


class NodeClaimTemplate(Fields):
    metadata: Metadata = Metadata()
    spec: NodeClaimSpec = NodeClaimSpec()


class NodePoolSpec(Fields):
    template: NodeClaimTemplate = NodeClaimTemplate()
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
    capacity: ResourceList = {}
    allocatable: ResourceList = {}


class NodeClaim(Resource):
    spec: NodeClaimSpec = NodeClaimSpec()
    status: NodeClaimStatus = NodeClaimStatus()


class Subnet(Fields):
    zone: str = ""


class NodeClassStatus(Conditioned):
    subnets: tuple[Subnet, ...] = ()


class EC2NodeClass(Resource):
    status: NodeClassStatus = NodeClassStatus()


class NodeClass(Resource):
    """EKS Auto Mode's node class."""

    status: NodeClassStatus = NodeClassStatus()
