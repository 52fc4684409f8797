"""What the kubelet says of a placed pod that has not started."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

from vacancy.causes.refusals import LONGEST_MESSAGE
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause, capital
from vacancy.cluster.container import ContainerStatus
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.cause import Role

K = TypeVar("K", bound=str)
VOLUME_FAILURES = ("FailedAttachVolume", "FailedMount", "FailedMapVolume")
SANDBOX_FAILURES = ("FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady")
# The kubelet mounts volumes, then makes the sandbox, then pulls images.
_PAST_THE_SANDBOX = ("Pulling", "Pulled", "Created", "Started")
_TOLD = {
    "InvalidImageName": "InvalidImageName|^Failed to apply default image tag",
    "ErrImageNeverPull": "ErrImageNeverPull|pull policy of Never",
    "ImagePullBackOff": "^Error: (?:ErrImagePull|ImagePullBackOff)|^Failed to pull image|^Back-off pulling",
    "CreateContainerConfigError": "^Error: ",
    "CrashLoopBackOff": "^Back-off restarting failed container",
}
_LONGEST_GIST = 300
# The kubelet retries a mount every two minutes, and at worst records one event in five.
_STALE = timedelta(minutes=15)
_PREAMBLE = re.compile(
    r"^.{0,900}?(?:failed \(add\): |pod \S+ network: |network for sandbox \S+ "
    r"|for volume \S+ : (?!rpc)|desc = )"
)


class Wait(NamedTuple):
    """A container that waits for some reason other than its turn."""

    container: str
    reason: str
    message: str
    fact: Evidence
    status: ContainerStatus


class StartingPod:
    def __init__(self, pod: Pod, state: ClusterState) -> None:
        self.pod, self.state, self.snapshot, self.node = pod, state, state.snapshot, pod.spec.node_name

    @classmethod
    def of(cls, pod: Pod, state: ClusterState) -> "StartingPod":
        """Every rule reads the same statuses and events."""
        known: dict[str, StartingPod] = state.cluster.remember("starting pods", dict)
        return known.get(pod.key) or known.setdefault(pod.key, cls(pod, state))

    @cached_property
    def workload(self) -> ObjectRef:
        return workload_ref(self.pod, self.snapshot)

    @cached_property
    def waits(self) -> list[Wait]:
        status = self.pod.status
        stated = status.container_statuses or status.init_container_statuses
        return list(self._waits()) if stated else list(islice(self._told_waits(), 1))

    def _told_waits(self) -> Iterator[Wait]:
        """For a pod that is known only from pasted events."""
        for event in self.events("Failed", "BackOff", "InspectFailed", "ErrImageNeverPull"):
            if reason := kind_of(event.message, _TOLD, ""):
                message = event.message if reason == "CreateContainerConfigError" else ""
                yield Wait("", reason, message, observe(event, "message"), ContainerStatus())

    def _waits(self) -> Iterator[Wait]:
        status = self.pod.status
        groups = {
            "initContainerStatuses": status.init_container_statuses,
            "containerStatuses": status.container_statuses,
        }
        for group, statuses in groups.items():
            for index, each in enumerate(statuses):
                if (waiting := each.state.waiting) and waiting.is_fault:
                    fact = observe(self.pod, f"status.{group}", index, "state", "waiting", "reason")
                    yield Wait(each.name, waiting.reason, waiting.message[:LONGEST_MESSAGE], fact, each)

    @cached_property
    def has_sandbox(self) -> bool:
        status = self.pod.status
        statuses = status.init_container_statuses + status.container_statuses
        if self.waits or any(each.state.waiting is None for each in statuses):
            return True
        latest = self.events(*_PAST_THE_SANDBOX, *SANDBOX_FAILURES, *VOLUME_FAILURES)[:1]
        return latest[0].reason in _PAST_THE_SANDBOX if latest else status.holds("PodReadyToStartContainers")

    @cached_property
    def failures(self) -> list[Event]:
        """The events of the step that it is stuck at, newest first. Those of a step that it passed remain."""
        events = [] if self.has_sandbox else self.events(*SANDBOX_FAILURES, *VOLUME_FAILURES)
        step = SANDBOX_FAILURES if events and events[0].reason in SANDBOX_FAILURES else VOLUME_FAILURES
        return [each for each in events if each.reason in step and not self._passed(each, events[0])]

    def _passed(self, failure: Event, latest: Event) -> bool:
        """An attach can fail once and stand, where a mount that still fails keeps saying so."""
        seen = failure.last_seen or EPOCH
        if failure.reason != "FailedAttachVolume":
            return bool(failure.last_seen) and (latest.last_seen or EPOCH) - seen > _STALE
        return any(
            volume_named(each.message) == volume_named(failure.message) and (each.last_seen or EPOCH) > seen
            for each in self.events("SuccessfulAttachVolume")
        )

    def events(self, *reasons: str) -> list[Event]:
        return self.state.events.about(self.pod, *reasons)


def volume_named(message: str) -> str:
    """A PersistentVolume's name, or else that of the pod's volume."""
    found = re.search(r'for volume "([\w.-]+)"', message[:LONGEST_MESSAGE])
    return found[1] if found else ""


def kind_of(message: str, patterns: Mapping[K, str], default: K) -> K:
    text = message[:LONGEST_MESSAGE]
    return next((kind for kind, each in patterns.items() if re.search(each, text, re.IGNORECASE)), default)


def gist(message: str) -> str:
    """The end of a chain of wrapped errors, which holds the reason. Nothing within it is altered."""
    text = message[:LONGEST_MESSAGE]
    while (shorter := _PREAMBLE.sub("", text, count=1)) and shorter != text:
        text = shorter
    return text.strip() if len(text) <= _LONGEST_GIST else f"…{text[-_LONGEST_GIST:].strip()}"


@dataclass(frozen=True)
class StartFailure(WorkloadCause):
    """Why placed pods do not start. Its clause begins with a word of ours."""

    # Each pod's message has its own ids, so one stands for all.
    error: str = field(default="", kw_only=True, compare=False)

    role = Role.BLOCKER
    nodes_help = False
    rank = 20
    shared = True
    restates = True

    def summary(self, voice: Voice) -> str:
        return f"{self.brief(voice)}{voice.quote(self.error, ' The error: ')}"

    def common_to(self, node: str) -> str:
        """A key for failures with different subjects that have one origin, and so are one problem."""
        return ""

    def container_of(self, voice: Voice, name: str) -> str:
        return f"{f'container {self.own(voice, name)}' if name else 'a container'} of {self.name(voice)}"

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."


@dataclass(frozen=True)
class NodeFailure(StartFailure):
    """A fault of the nodes, whatever runs there. A rule names one; those that fail alike are joined."""

    nodes: tuple[str, ...]

    general = True

    @property
    def where(self) -> str:
        many = len(self.nodes) > 3
        return f"{count(len(self.nodes), 'node')}, such as {self.nodes[0]}" if many else listed(self.nodes)
