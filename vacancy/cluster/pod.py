"""Pods and pod templates."""

from typing import Annotated

from vacancy.cluster.container import Container, ContainerStatus, Resources
from vacancy.cluster.meta import (
    FEW,
    Condition,
    Conditioned,
    Fields,
    Int32,
    Int64,
    Labels,
    Metadata,
    Resource,
    Time,
)
from vacancy.cluster.placement import Affinity, SpreadConstraint
from vacancy.cluster.quantity import ResourceList, validate
from vacancy.cluster.selectors import Taint, Toleration
from vacancy.cluster.storage import ClaimSpec, DiskSources

DEFAULT_SCHEDULER = "default-scheduler"
ALL_CONTAINERS = "all-containers"  # stands for the containers of a pod that only a node's table names


class ClaimSource(Fields):
    claim_name: str = ""


class ClaimTemplate(Fields):
    metadata: Metadata = Metadata()
    spec: ClaimSpec = ClaimSpec()


class EphemeralSource(Fields):
    volume_claim_template: ClaimTemplate = ClaimTemplate()


class EmptyDir(Fields):
    medium: str = ""


class HostPath(Fields):
    pass


class Volume(DiskSources):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None
    empty_dir: EmptyDir | None = None
    host_path: HostPath | None = None

    @property
    def attaches(self) -> bool:
        """Whether it is a claim or a disk, the only volumes that bear on scheduling."""
        disks = (
            self.aws_elastic_block_store,
            self.gce_persistent_disk,
            self.azure_disk,
            self.iscsi,
            self.rbd,
        )
        return bool(self.persistent_volume_claim or self.ephemeral or any(disks))


class Named(Fields):
    name: str = ""


class PodResourceClaim(Fields):
    """In a pod's status, the claim that was made from the template, or None if it needed none."""

    name: str = ""
    resource_claim_name: str | None = None
    resource_claim_template_name: str = ""


class SchedulingGroup(Fields):
    pod_group_name: str = ""


class PodSpec(Fields):
    node_name: str = ""
    containers: Annotated[tuple[Container, ...], FEW] = ()
    init_containers: Annotated[tuple[Container, ...], FEW] = ()
    resources: Resources | None = None
    overhead: ResourceList | None = None
    runtime_class_name: str | None = None
    node_selector: Labels | None = None
    affinity: Affinity = Affinity()
    tolerations: Annotated[tuple[Toleration, ...], FEW] = ()
    topology_spread_constraints: Annotated[tuple[SpreadConstraint, ...], FEW] = ()
    volumes: Annotated[tuple[Volume, ...], FEW] = ()
    host_network: bool = False
    host_users: bool | None = None
    os: Named | None = None
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: str | None = None
    scheduler_name: str = ""
    scheduling_gates: tuple[Named, ...] = ()
    scheduling_group: SchedulingGroup | None = None
    resource_claims: tuple[PodResourceClaim, ...] = ()
    service_account_name: str = ""
    active_deadline_seconds: Int64 | None = None
    termination_grace_period_seconds: Int64 | None = None

    def __post_init__(self) -> None:
        if self.overhead:
            validate(self.overhead)

    @property
    def all_containers(self) -> tuple[Container, ...]:
        return self.containers + self.init_containers

    def indexed(self) -> list[tuple[str, int, Container]]:
        """Every container, with the field and position that it has in the manifest."""
        groups = {"containers": self.containers, "initContainers": self.init_containers}
        return [(name, index, each) for name, group in groups.items() for index, each in enumerate(group)]

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)


class PodTemplate(Fields):
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()


class PodStatus(Conditioned):
    phase: str = ""
    reason: str = ""
    message: str = ""
    start_time: Time | None = None
    nominated_node_name: str = ""
    qos_class: str = ""
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: Resources | None = None
    allocated_resources: ResourceList | None = None
    resource_claim_statuses: tuple[PodResourceClaim, ...] = ()

    def __post_init__(self) -> None:
        if self.allocated_resources:
            validate(self.allocated_resources)


class Pod(Resource):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()

    @property
    def finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def unplaced(self) -> bool:
        return not self.spec.node_name and not self.finished

    @property
    def ready(self) -> bool:
        return self.status.holds("Ready") and not self.terminating

    @property
    def placed_at(self) -> Time | None:
        scheduled = self.status.condition("PodScheduled")
        return (scheduled and scheduled.last_transition_time) or self.metadata.creation_timestamp

    @property
    def tabled(self) -> bool:
        """Known only as a row of `kubectl describe node`: its owner, labels and rules are unknown."""
        return not self.status.phase and any(each.name == ALL_CONTAINERS for each in self.spec.containers)

    @property
    def priority(self) -> int:
        return self.spec.priority or 0

    @property
    def daemon(self) -> bool:
        """Tied to its node: a DaemonSet's pod or a static pod."""
        for owner in self.metadata.owner_references:
            # By the kind's name alone, as OpenKruise's DaemonSet ties its pods too.
            if owner.kind in ("DaemonSet", "Node") and owner.controller:
                return True
        return self.metadata.annotations.mirror is not None

    @property
    def unscheduled(self) -> Condition | None:
        """The scheduler's record of its last failed attempt."""
        condition = self.status.condition("PodScheduled")
        return condition if condition and condition.status == "False" else None

    def claim_name(self, volume: Volume) -> str | None:
        if volume.persistent_volume_claim:
            return volume.persistent_volume_claim.claim_name
        return f"{self.name}-{volume.name}" if volume.ephemeral else None
