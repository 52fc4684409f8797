"""Events, from either API."""

import re
from datetime import datetime

from msgspec.structs import force_setattr

from vacancy.cluster.meta import Fields, Int32, Reference, Resource, Time
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.refusal_text import kept_refusal

# Other events can quote a probe's output or a command line, so their text is dropped.
_REASONS_WITH_TEXT = frozenset(
    """
    FailedScheduling Scheduled Preempted Evicted TaintManagerEviction UnexpectedAdmissionError NodeAffinity
    NodePorts TopologyAffinityError SuccessfulCreate SuccessfulDelete FailedCreate FailedPlacement
    ScalingReplicaSet SuccessfulRescale DeploymentRollback BackOff FailedCreatePodSandBox FailedMount
    FailedAttachVolume ProvisioningFailed ProvisioningSucceeded ExternalProvisioning FailedBinding
    WaitForFirstConsumer WaitForPodScheduled FailedToUpdateEndpointSlices NoPods NodeNotReady NodeReady
    RegisteredNode RemovingNode DeletingNode NodeNotSchedulable NodeSchedulable Rebooted NodeHasDiskPressure
    NodeHasInsufficientMemory NodeHasInsufficientPID EvictionThresholdMet TriggeredScaleUp NotTriggerScaleUp
    ScaledUpGroup FailedToScaleUpGroup ScaleUpTimedOut ScaleUpFailed FailedScaleUp MaxNodesTotalReached
    ClusterUnhealthy DeleteUnregistered ScaleDown ScaleDownEmpty ScaleDownFailed Nominated FailedDraining
    NoCompatibleInstanceTypes InsufficientCapacityError DisruptionBlocked DisruptionTerminating
    DisruptionLaunching Unconsolidatable SpotInterrupted InstanceTerminating InstanceStopping
    TerminatingOnInterruption Preempting NetworkNotReady FailedCreatePodContainer FailedMapVolume
    FailedPrepareDynamicResources SandboxChanged InspectFailed ErrImageNeverPull SuccessfulAttachVolume
    Suspended Resumed ReplicaSetCreateError FailedDaemonPod VolumeMismatch ClaimLost ClaimMisbound
    EvictedByVPA RolloutAborted RolloutPaused FailedToRetrieveImagePullSecret
    """.split()  # noqa: SIM905
)


# The kubelet gives one reason, Failed, to these and to errors that quote the container's command.
_FAILURE_WITH_TEXT = re.compile(
    r"Failed to pull image |Failed to apply default image tag |Error: (?:ErrImage|ImagePull|InvalidImageName"
    r"|(?:configmap|secret) \"|couldn't find key |container has runAsNonRoot|container's runAsUser)"
)


class EventSource(Fields):
    component: str = ""


class EventSeries(Fields):
    count: Int32 = 1
    last_observed_time: Time | None = None


class Event(Resource):
    """Construction moves events.k8s.io fields to their core/v1 names."""

    type: str = ""
    reason: str = ""
    message: str = ""
    involved_object: Reference = Reference()
    related: Reference | None = None  # such as the pod that preempted this one
    source: EventSource = EventSource()
    reporting_component: str = ""
    count: Int32 | None = None
    first_timestamp: Time | None = None
    last_timestamp: Time | None = None
    event_time: Time | None = None
    series: EventSeries | None = None

    note: str | None = None
    regarding: Reference | None = None
    reporting_controller: str | None = None
    deprecated_source: EventSource | None = None
    deprecated_count: Int32 | None = None
    deprecated_first_timestamp: Time | None = None
    deprecated_last_timestamp: Time | None = None

    def __post_init__(self) -> None:
        for newer, core in _CORE_NAMES.items():
            if (value := getattr(self, newer)) is not None:
                force_setattr(self, core, value)
                force_setattr(self, newer, None)
        if not self._text_is_safe():
            force_setattr(self, "message", kept_refusal(self.message))

    def _text_is_safe(self) -> bool:
        if self.reason == "Failed":
            return bool(_FAILURE_WITH_TEXT.match(self.message))
        return self.reason in _REASONS_WITH_TEXT or self.reason.startswith("OutOf")

    @property
    def reports_refusal(self) -> bool:
        """Whether its object says that the API server refused it something, which need not be a pod."""
        if not self.message or self.reason == "FailedCreate":
            return bool(self.message)
        return self.involved_object.kind != "Pod" and kept_refusal(self.message) == self.message

    @property
    def about(self) -> ObjectRef:
        return self.involved_object.ref()

    def predates(self, item: Resource) -> bool:
        """Whether it is about an earlier object of the same name, such as a StatefulSet's last pod."""
        # The kubelet gives a node's name as its uid.
        return item.qualified_kind != "Node" and len({self.involved_object.uid, item.metadata.uid} - {""}) > 1

    @property
    def reporter(self) -> str:
        return self.reporting_component or self.source.component

    @property
    def first_seen(self) -> datetime | None:
        return self.first_timestamp or self.event_time or self.metadata.creation_timestamp

    @property
    def last_seen(self) -> datetime | None:
        return (
            (self.series.last_observed_time if self.series else None)
            or self.last_timestamp
            or self.first_seen
        )

    @property
    def times(self) -> int:
        return self.series.count if self.series else self.count or 1


_CORE_NAMES = {
    "note": "message",
    "regarding": "involved_object",
    "reporting_controller": "reporting_component",
    "deprecated_source": "source",
    "deprecated_count": "count",
    "deprecated_first_timestamp": "first_timestamp",
    "deprecated_last_timestamp": "last_timestamp",
}

_SCALED_UP = re.compile(r"Scaled up replica set \S+ (?:from (\d+) to (\d+)|to (\d+) from (\d+))")


def scaled_up(message: str) -> tuple[int, int] | None:
    """The replicas before and after, from a ScalingReplicaSet event of any release."""
    found = _SCALED_UP.match(message)
    return (int(found[1] or found[4]), int(found[2] or found[3])) if found else None
