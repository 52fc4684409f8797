"""Controllers that create pods, and the Services in front of them."""

from typing import Annotated

from msgspec import Meta

from vacancy.cluster.meta import (
    Conditioned,
    Fields,
    Int32,
    Int64,
    Labels,
    Metadata,
    Reference,
    Resource,
    Time,
)
from vacancy.cluster.pod import ClaimTemplate, PodTemplate
from vacancy.cluster.selectors import LabelSelector

# The label that tells a pod's revision: a Deployment's, a Rollout's, and a StatefulSet's or DaemonSet's.
TEMPLATE_HASH, ROLLOUT_HASH = "pod-template-hash", "rollouts-pod-template-hash"
REVISION_HASH = "controller-revision-hash"
SERVICE_NAME = "kubernetes.io/service-name"  # on an EndpointSlice

IntOrPercent = Int32 | Annotated[str, Meta(max_length=11)]


def scaled(value: IntOrPercent, total: int, *, round_up: bool) -> int:
    """Resolve a count or a percentage of `total`."""
    if isinstance(value, int) or not value.endswith("%"):
        return int(value)
    hundredths = int(value[:-1]) * total
    return -(-hundredths // 100) if round_up else hundredths // 100


def validate_counts(*values: IntOrPercent | None) -> None:
    for value in values:
        if isinstance(value, str) and not (value.isascii() and value.removesuffix("%").isdigit()):
            raise ValueError(f"{value[:40]!r} is neither a count nor a percentage")


class RollingUpdate(Fields):
    max_surge: IntOrPercent | None = None
    max_unavailable: IntOrPercent | None = None
    partition: Int32 = 0

    def __post_init__(self) -> None:
        validate_counts(self.max_surge, self.max_unavailable)


class UpdateStrategy(Fields):
    type: str = ""
    rolling_update: RollingUpdate = RollingUpdate()


class WorkloadSpec(Fields):
    """The union of the controllers' specs; each kind fills its own part."""

    replicas: Int32 | None = None
    selector: LabelSelector | None = None
    template: PodTemplate = PodTemplate()
    strategy: UpdateStrategy = UpdateStrategy()
    update_strategy: UpdateStrategy = UpdateStrategy()
    paused: bool = False
    pod_management_policy: str = ""
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()
    parallelism: Int32 | None = None
    completions: Int32 | None = None
    suspend: bool = False
    managed_by: str = ""


class WorkloadStatus(Conditioned):
    observed_generation: Int64 = 0
    replicas: Int32 = 0
    ready_replicas: Int32 = 0
    available_replicas: Int32 = 0
    updated_replicas: Int32 = 0
    current_revision: str = ""
    update_revision: str = ""
    desired_number_scheduled: Int32 = 0
    current_number_scheduled: Int32 = 0
    number_ready: Int32 = 0
    updated_number_scheduled: Int32 = 0
    active: Int32 = 0
    succeeded: Int32 = 0
    failed: Int32 = 0
    completion_time: Time | None = None


class Workload(Resource):
    spec: WorkloadSpec = WorkloadSpec()
    status: WorkloadStatus = WorkloadStatus()

    @property
    def wanted(self) -> int:
        return 1 if self.spec.replicas is None else self.spec.replicas

    @property
    def ready(self) -> int:
        return self.status.ready_replicas

    @property
    def from_events(self) -> bool:
        """A stand-in for one that only pasted events name: it lacks a pod, and its counts are unknown."""
        return not self.spec.template.spec.containers and self.spec.selector is None and not self.metadata.uid

    @property
    def revision(self) -> int:
        notes = self.metadata.annotations
        text = notes.revision or notes.rollout_revision or ""
        return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else 0


class Deployment(Workload):
    pass


class ReplicaSet(Workload):
    pass


class StatefulSet(Workload):
    pass


class DaemonSet(Workload):
    @property
    def wanted(self) -> int:
        return self.status.desired_number_scheduled

    @property
    def ready(self) -> int:
        return self.status.number_ready


class Job(Workload):
    @property
    def wanted(self) -> int:
        if self.spec.suspend or self.status.holds("Complete") or self.status.holds("Failed"):
            return 0
        parallel = 1 if self.spec.parallelism is None else self.spec.parallelism
        left = parallel if self.spec.completions is None else self.spec.completions - self.status.succeeded
        return max(0, min(parallel, left))


class JobTemplate(Fields):
    metadata: Metadata = Metadata()
    spec: WorkloadSpec = WorkloadSpec()


class CronJobSpec(Fields):
    job_template: JobTemplate = JobTemplate()
    schedule: str = ""
    concurrency_policy: str = ""
    suspend: bool = False


class CronJob(Resource):
    spec: CronJobSpec = CronJobSpec()


class ServiceSpec(Fields):
    type: str = ""
    selector: Labels | None = None
    publish_not_ready_addresses: bool = False


class Service(Resource):
    spec: ServiceSpec = ServiceSpec()


class EndpointConditions(Fields):
    ready: bool | None = None


class Endpoint(Fields):
    conditions: EndpointConditions = EndpointConditions()
    target_ref: Reference | None = None


class EndpointSlice(Resource):
    endpoints: tuple[Endpoint, ...] | None = None
