"""What differs between Karpenter's cloud providers."""

from dataclasses import dataclass, field

from vacancy.cluster.karpenter import ClassReference, EC2NodeClass, NodeClass
from vacancy.cluster.meta import Labels


@dataclass(frozen=True, eq=False)
class Cloud:
    # Begins the labels that come from the table of EC2 types. Without one, only the types in use are known.
    type_prefix: str = ""
    well_known: tuple[str, ...] = ()  # prefixes of other labels that a pool need not mention
    class_type: type[EC2NodeClass | NodeClass] | None = None
    chart: str = ""
    hosted_as: str = ""  # the service that runs Karpenter for it
    labels: Labels = field(default_factory=dict)  # of every node


_EC2_LABELS = ("capacity-reservation", "placement-group", "instance-tenancy")
AWS = Cloud(
    "karpenter.k8s.aws/instance-",
    tuple(f"karpenter.k8s.aws/{name}" for name in _EC2_LABELS),
    EC2NodeClass,
    "oci://public.ecr.aws/karpenter/karpenter",
)
AUTO_MODE = Cloud(
    "eks.amazonaws.com/instance-",
    ("eks.amazonaws.com/instance-", "eks.amazonaws.com/capacity-reservation"),
    NodeClass,
    hosted_as="EKS Auto Mode",
    labels={"eks.amazonaws.com/compute-type": "auto"},
)
AZURE = Cloud(
    well_known=("karpenter.azure.com/", "kubernetes.azure.com/"),
    chart="oci://mcr.microsoft.com/aks/karpenter/karpenter",
    hosted_as="AKS node auto-provisioning",
)
_BY_KIND = {"EC2NodeClass": AWS, "NodeClass": AUTO_MODE, "AKSNodeClass": AZURE}


def cloud_of(reference: ClassReference) -> Cloud:
    return _BY_KIND.get(reference.kind) or Cloud(well_known=(f"{reference.api_group}/",))
