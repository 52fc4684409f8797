"""Kueue's objects. The structs read both v1beta1 and v1beta2."""

from datetime import datetime

from vacancy.cluster.meta import Conditioned, Fields, Int32, Labels, Name, Resource, created
from vacancy.cluster.pod import Pod, PodTemplate
from vacancy.cluster.quantity import Amounts, Quantity, ResourceList, amounts, milli, validate
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.selectors import LabelSelector, Taint, Toleration

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
ADMISSION_GATE = "kueue.x-k8s.io/admission"
# On a pod, each names its Workload.
WORKLOAD_LABELS = ("kueue.x-k8s.io/prebuilt-workload-name", "kueue.x-k8s.io/pod-group-name")


def awaits_admission(pod: Pod) -> bool:
    return any(gate.name == ADMISSION_GATE for gate in pod.spec.scheduling_gates) and not pod.terminating


class FlavorSpec(Fields):
    node_labels: Labels = {}
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()


class ResourceFlavor(Resource):
    spec: FlavorSpec = FlavorSpec()


class QuotaLimits(Fields):
    name: Name = ""
    nominal_quota: Quantity = 0
    borrowing_limit: Quantity | None = None
    lending_limit: Quantity | None = None

    def __post_init__(self) -> None:
        for quantity in (self.nominal_quota, self.borrowing_limit, self.lending_limit):
            milli(quantity or 0)


class FlavorQuotas(Fields):
    name: Name = ""
    resources: tuple[QuotaLimits, ...] = ()


class ResourceGroup(Fields):
    covered_resources: tuple[Name, ...] = ()
    flavors: tuple[FlavorQuotas, ...] = ()


class CohortSpec(Fields):
    parent_name: Name = ""
    resource_groups: tuple[ResourceGroup, ...] = ()


class Cohort(Resource):
    spec: CohortSpec = CohortSpec()

    @property
    def parent(self) -> str:
        return self.spec.parent_name


class AdmissionScope(Fields):
    admission_mode: str = ""


class ClusterQueueSpec(Fields):
    resource_groups: tuple[ResourceGroup, ...] = ()
    cohort: Name = ""  # v1beta1
    cohort_name: Name = ""
    queueing_strategy: str = ""
    namespace_selector: LabelSelector | None = None
    stop_policy: str = ""
    admission_scope: AdmissionScope = AdmissionScope()


class ReservedAmount(Fields):
    name: Name = ""
    total: Quantity = 0

    def __post_init__(self) -> None:
        milli(self.total)


class FlavorUsage(Fields):
    name: Name = ""
    resources: tuple[ReservedAmount, ...] = ()


class ClusterQueueStatus(Conditioned):
    flavors_reservation: tuple[FlavorUsage, ...] = ()
    flavors_usage: tuple[FlavorUsage, ...] = ()
    pending_workloads: Int32 = 0
    reserving_workloads: Int32 = 0


class ClusterQueue(Resource):
    spec: ClusterQueueSpec = ClusterQueueSpec()
    status: ClusterQueueStatus = ClusterQueueStatus()

    @property
    def parent(self) -> str:
        """Its cohort, which need not exist as an object."""
        return self.spec.cohort_name or self.spec.cohort

    @property
    def strict(self) -> bool:
        return self.spec.queueing_strategy == "StrictFIFO"

    def group_of(self, resource: str) -> ResourceGroup | None:
        return next((each for each in self.spec.resource_groups if resource in each.covered_resources), None)


class LocalQueueSpec(Fields):
    cluster_queue: Name = ""
    stop_policy: str = ""


class LocalQueue(Resource):
    spec: LocalQueueSpec = LocalQueueSpec()


def is_stopped(queue: LocalQueue | ClusterQueue) -> bool:
    return queue.spec.stop_policy in ("Hold", "HoldAndDrain")


class PodSet(Fields):
    name: Name = ""
    count: Int32 = 1
    min_count: Int32 | None = None  # it accepts as few pods as this
    template: PodTemplate = PodTemplate()


class KueueWorkloadSpec(Fields):
    queue_name: Name = ""
    pod_sets: tuple[PodSet, ...] = ()
    priority: Int32 = 0
    active: bool = True


class PodSetAssignment(Fields):
    flavors: dict[Name, Name] = {}  # by resource
    resource_usage: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.resource_usage)


class QuotaReservation(Fields):
    cluster_queue: Name = ""
    pod_set_assignments: tuple[PodSetAssignment, ...] = ()


class PodSetRequest(Fields):
    resources: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.resources)


class CheckState(Fields):
    name: Name = ""
    state: str = ""
    message: str = ""


class KueueWorkloadStatus(Conditioned):
    admission: QuotaReservation | None = None
    admission_checks: tuple[CheckState, ...] = ()
    resource_requests: tuple[PodSetRequest, ...] = ()


class KueueWorkload(Resource, tag="Workload.kueue.x-k8s.io"):
    """What Kueue queues on behalf of a Job, a pod or any other owner."""

    spec: KueueWorkloadSpec = KueueWorkloadSpec()
    status: KueueWorkloadStatus = KueueWorkloadStatus()

    @property
    def over(self) -> bool:
        return self.terminating or self.status.holds("Finished")

    @property
    def reserves(self) -> bool:
        return self.status.admission is not None or self.status.holds("QuotaReserved")

    @property
    def admitted(self) -> bool:
        ready = all(check.state == "Ready" for check in self.status.admission_checks)
        return self.status.holds("Admitted") or (self.reserves and ready)

    @property
    def order(self) -> tuple[int, datetime, str]:
        """Its place in a queue. Two kinds of eviction send it to the back."""
        evicted = self.status.condition("Evicted")
        again = (
            evicted and evicted.status == "True" and evicted.reason in ("PodsReadyTimeout", "AdmissionCheck")
        )
        moment = evicted.last_transition_time if evicted and again else None
        return -self.spec.priority, moment or created(self), self.key

    def requests(self) -> list[Amounts]:
        """Each pod set's total. Kueue's own figures come first, as its configuration can change them."""
        if self.status.resource_requests:
            return [amounts(each.resources) for each in self.status.resource_requests]
        return [
            {name: value * each.count for name, value in spec_requests(each.template.spec).items()}
            for each in self.spec.pod_sets
        ]
