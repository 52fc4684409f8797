"""Groups of pods that start together or not at all: Volcano's, coscheduling's and Kubernetes' own."""

from vacancy.cluster.meta import Conditioned, Fields, Int32, Name, Resource
from vacancy.cluster.pod import DEFAULT_SCHEDULER, Pod
from vacancy.cluster.quantity import ResourceList, validate
from vacancy.cluster.reference import ObjectRef

COSCHEDULING_LABEL = "scheduling.x-k8s.io/pod-group"


class GangPolicy(Fields):
    min_count: Int32 = 0


class SchedulingPolicy(Fields):
    gang: GangPolicy = GangPolicy()


class PodGroupSpec(Fields):
    """The union of the three kinds' specs."""

    min_member: Int32 = 0
    min_resources: ResourceList = {}
    queue: Name = ""
    scheduling_policy: SchedulingPolicy = SchedulingPolicy()

    def __post_init__(self) -> None:
        validate(self.min_resources)


class PodGroupStatus(Conditioned):
    phase: str = ""
    succeeded: Int32 = 0


class AnyPodGroup(Resource):
    spec: PodGroupSpec = PodGroupSpec()
    status: PodGroupStatus = PodGroupStatus()

    @property
    def minimum(self) -> int:
        return self.spec.min_member or self.spec.scheduling_policy.gang.min_count


class VolcanoPodGroup(AnyPodGroup, tag="PodGroup.scheduling.volcano.sh"):
    pass


class CoschedulingPodGroup(AnyPodGroup, tag="PodGroup.scheduling.x-k8s.io"):
    pass


class NativePodGroup(AnyPodGroup, tag="PodGroup.scheduling.k8s.io"):
    pass


class VolcanoQueueSpec(Fields):
    capability: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.capability)


class VolcanoQueueStatus(Fields):
    state: str = ""
    allocated: ResourceList = {}

    def __post_init__(self) -> None:
        validate(self.allocated)


class VolcanoQueue(Resource, tag="Queue.scheduling.volcano.sh"):
    spec: VolcanoQueueSpec = VolcanoQueueSpec()
    status: VolcanoQueueStatus = VolcanoQueueStatus()


def group_ref(pod: Pod) -> ObjectRef | None:
    """The pod group that the pod names."""
    spec, kind = pod.spec, AnyPodGroup
    if spec.scheduling_group and (name := spec.scheduling_group.pod_group_name):
        kind = NativePodGroup
    elif name := pod.labels.get(COSCHEDULING_LABEL, ""):
        kind = CoschedulingPodGroup
    elif spec.scheduler_name not in ("", DEFAULT_SCHEDULER):
        kind, name = VolcanoPodGroup, pod.metadata.annotations.pod_group or ""
    return ObjectRef.of(kind.qualified_kind, name, pod.namespace) if name else None
