"""Nodes and namespaces."""

import msgspec
from msgspec import field

from vacancy.cluster.meta import Conditioned, Fields, Labels, Resource
from vacancy.cluster.quantity import ResourceList, validate
from vacancy.cluster.selectors import Taint, Toleration

HOSTNAME = "kubernetes.io/hostname"
ZONE, BETA_ZONE = "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"
REGION, BETA_REGION = "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
POOL_LABELS = (
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
)


class NodeSpec(Fields):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()
    provider_id: str = field(default="", name="providerID")


class NodeInfo(Fields):
    kubelet_version: str = ""


class NodeStatus(Conditioned):
    allocatable: ResourceList = {}
    capacity: ResourceList = {}
    node_info: NodeInfo = NodeInfo()
    declared_features: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        validate(self.allocatable, self.capacity)


class Node(Resource):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()
    modelled_on: str = ""  # for a simulated node, the real one whose volume limits it shares

    @property
    def zone(self) -> str:
        zone = self.labels.get(ZONE) or self.labels.get(BETA_ZONE, "")
        # Outside any zone, Azure puts a fault domain's number there.
        return (
            "" if zone == "0" or (zone.isdigit() and "kubernetes.azure.com/cluster" in self.labels) else zone
        )

    @property
    def instance_type(self) -> str:
        return self.labels.get(INSTANCE_TYPE) or self.labels.get("beta.kubernetes.io/instance-type", "")

    @property
    def pool(self) -> str:
        """The provider's name for the node's group, or "" if it has none."""
        labels = self.metadata.labels
        for key in POOL_LABELS:
            if key in labels:
                return labels[key]
        return ""

    @property
    def virtual(self) -> bool:
        """It stands for a serverless service or another cluster, and its capacity is a nominal figure."""
        return (
            self.labels.get("type") == "virtual-kubelet"
            or self.labels.get("liqo.io/type") == "virtual-node"
            or any(taint.key == "virtual-kubelet.io/provider" for taint in self.spec.taints)
        )

    @property
    def ready(self) -> bool:
        return self.status.holds("Ready")

    @property
    def failed(self) -> bool:
        """Not ready, as opposed to having no Ready condition at all."""
        return self.status.condition("Ready") is not None and not self.ready


class Namespace(Resource):
    """Its annotations take effect only where the API server runs the admission plugin that reads them."""

    @property
    def pod_security(self) -> str:
        """The Pod Security level that it enforces, or "" for the cluster's default."""
        return self.labels.get("pod-security.kubernetes.io/enforce", "")

    @property
    def selector_note(self) -> tuple[str, str]:
        """The key and value of the annotation that states its node selector."""
        notes = self.metadata.annotations
        if notes.namespace_node_selector:
            return "scheduler.alpha.kubernetes.io/node-selector", notes.namespace_node_selector
        return "openshift.io/node-selector", notes.openshift_node_selector or ""

    @property
    def node_selector(self) -> Labels:
        pairs = (term.partition("=") for term in self.selector_note[1].split(","))
        return {key.strip(): value.strip() for key, equals, value in pairs if equals}

    @property
    def default_tolerations(self) -> tuple[Toleration, ...]:
        """Empty if the annotation is malformed. Go reads its keys in any case."""
        names = {name.lower(): name for name in Toleration.__struct_encode_fields__}
        try:
            written = self.metadata.annotations.default_tolerations or "[]"
            entries = msgspec.json.decode(written, type=list[dict[str, str | int | None]])
            fields = [{names.get(key.lower(), key): value for key, value in each.items()} for each in entries]
            return msgspec.convert(fields, tuple[Toleration, ...])
        except msgspec.DecodeError:
            return ()
