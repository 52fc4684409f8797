"""Volumes, claims, classes and what CSI drivers publish."""

from msgspec import field

from vacancy.cluster.container import NO_RESOURCES, Resources
from vacancy.cluster.meta import Fields, Int32, Reference, Resource
from vacancy.cluster.quantity import Quantity, ResourceList, amount, validate
from vacancy.cluster.selectors import LabelSelector, NodeSelector, Requirement


class Disk(Fields):
    """The identifying fields of any in-tree disk source."""

    volume_id: str = field(default="", name="volumeID")
    pd_name: str = ""
    disk_name: str = ""
    iqn: str = ""
    pool: str = ""
    image: str = ""
    monitors: tuple[str, ...] = ()
    read_only: bool = False


class DiskSources(Fields):
    aws_elastic_block_store: Disk | None = None
    gce_persistent_disk: Disk | None = None
    azure_disk: Disk | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None


class CSISource(Fields):
    driver: str = ""
    volume_handle: str = ""


class VolumeNodeAffinity(Fields):
    required: NodeSelector | None = None


class VolumeSpec(DiskSources):
    capacity: ResourceList = {}
    access_modes: tuple[str, ...] = ()
    storage_class_name: str = ""
    volume_mode: str | None = None
    volume_attributes_class_name: str | None = None
    claim_ref: Reference | None = None
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    csi: CSISource | None = None

    def __post_init__(self) -> None:
        validate(self.capacity)


class Phase(Fields):
    phase: str = ""


class PersistentVolume(Resource):
    spec: VolumeSpec = VolumeSpec()
    status: Phase = Phase()

    @property
    def size(self) -> int:
        return amount("storage", self.spec.capacity.get("storage", 0))

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.storage_class or self.spec.storage_class_name


class ClaimSpec(Fields):
    access_modes: tuple[str, ...] = ()
    resources: Resources = NO_RESOURCES
    selector: LabelSelector | None = None
    storage_class_name: str | None = None
    volume_name: str = ""
    volume_mode: str | None = None
    volume_attributes_class_name: str | None = None


class PersistentVolumeClaim(Resource):
    spec: ClaimSpec = ClaimSpec()
    status: Phase = Phase()

    @property
    def size(self) -> int:
        return amount("storage", self.spec.resources.requests.get("storage", 0))

    @property
    def class_name(self) -> str:
        annotated = self.metadata.annotations.storage_class
        return (self.spec.storage_class_name or "") if annotated is None else annotated

    @property
    def bound(self) -> bool:
        """The scheduler's test, which ignores the phase."""
        return bool(self.spec.volume_name) and self.metadata.annotations.bind_completed is not None


class TopologyTerm(Fields):
    match_label_expressions: tuple[Requirement, ...] = ()


class StorageClass(Resource):
    provisioner: str = ""
    volume_binding_mode: str = ""
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def is_default(self) -> bool:
        return self.metadata.annotations.default_class == "true"

    @property
    def static(self) -> bool:
        """Whether its volumes are made by hand."""
        return self.provisioner in ("", "kubernetes.io/no-provisioner")

    @property
    def waits_for_consumer(self) -> bool:
        return self.volume_binding_mode == "WaitForFirstConsumer"


class AttachLimit(Fields):
    count: Int32 | None = None


class NodeDriver(Fields):
    name: str = ""
    topology_keys: tuple[str, ...] | None = None
    allocatable: AttachLimit = AttachLimit()


class CSINodeSpec(Fields):
    drivers: tuple[NodeDriver, ...] | None = None


class CSINode(Resource):
    spec: CSINodeSpec = CSINodeSpec()


class DriverSpec(Fields):
    storage_capacity: bool = False
    prevent_pod_scheduling_if_missing: bool = False


class CSIDriver(Resource):
    spec: DriverSpec = DriverSpec()


class CSIStorageCapacity(Resource):
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None

    def __post_init__(self) -> None:
        validate({"capacity": self.capacity or 0, "maximum": self.maximum_volume_size or 0})

    @property
    def largest(self) -> int:
        size = self.capacity if self.maximum_volume_size is None else self.maximum_volume_size
        return amount("storage", size or 0)


class AttachmentSource(Fields):
    persistent_volume_name: str | None = None


class AttachmentSpec(Fields):
    attacher: str = ""
    node_name: str = ""
    source: AttachmentSource = AttachmentSource()


class AttachmentStatus(Fields):
    attached: bool = False


class VolumeAttachment(Resource):
    spec: AttachmentSpec = AttachmentSpec()
    status: AttachmentStatus = AttachmentStatus()
