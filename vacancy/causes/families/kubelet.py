"""Pods that were placed, and that the kubelet then refused or could not start."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.affected import AffectedWorkloads
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause, capital, excerpt
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.meta import created
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.simulate.members import group_by_workload

_REFUSALS = frozenset(
    {
        "NodeAffinity", "NodeName", "NodePorts", "TaintToleration", "UnexpectedAdmissionError",
        "TopologyAffinityError", "SMTAlignmentError", "PodOSNotSupported", "SysctlForbidden", "AppArmor",
    }
)  # fmt: skip
_ORDINARY_WAITS = ("", "ContainerCreating", "PodInitializing")
_START_FAILURES = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
_USUAL_START = timedelta(minutes=1)


@dataclass(frozen=True)
class KubeletRejected(WorkloadCause):
    pods: int
    nodes: tuple[str, ...]
    reason: str
    message: str
    outcome: Literal["replaced", "unwanted", "missing"]

    code = "kubelet-rejected"
    role = Role.BLOCKER
    nodes_help = True
    rank = 39
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        runs, bare = voice.pick("runs", "ran"), self.subject.kind == "Pod"
        outcome = {
            "replaced": f"A replacement {runs}, so no action {voice.be()} needed.",
            "unwanted": (
                f"The workload {voice.pick('wants no pod now', 'wanted no pod')}, "
                f"so no action {voice.be()} needed."
            ),
            "missing": "Nothing replaces a bare pod." if bare else f"No replacement {runs}.",
        }[self.outcome]
        said = self.reason + voice.quote(self.message, ": " if self.reason else "")
        return f"{capital(self.clause(voice))}{f' ({said})' if said else ''}. {outcome}"

    def brief(self, voice: Voice) -> str:
        refused = f"The kubelet on {listed(self.nodes, most=2)} refused {voice.pick('it', self.name(voice))}"
        return f"{refused}: {self.reason}." if self.reason else f"{refused}."

    def clause(self, voice: Voice) -> str:
        what = "pod" if self.subject.kind == "Pod" else f"{count(self.pods, 'pod')} of"
        return f"the kubelet on {listed(self.nodes, most=3)} refused {what} {self.name(voice)}"


def note_rejections(workloads: AffectedWorkloads) -> Iterator[Finding]:
    """Yields, as risks, the rejections that have been made good."""
    state = workloads.state
    refused = [pod for pod in state.snapshot.all(Pod) if pod.status.phase == "Failed" and _refused(pod)]
    for ref, pods in group_by_workload(refused, state.snapshot).items():
        latest = max(pods, key=created)
        replaced, status = _replaced(ref, latest, state), latest.status
        cause = KubeletRejected(
            ref,
            len(pods),
            tuple(sorted({pod.spec.node_name for pod in pods})),
            status.reason,
            excerpt(status.message),
            ("replaced" if state.members(ref) else "unwanted") if replaced else "missing",
        )
        fields = {"status.reason": status.reason, "status.message": status.message, "spec.nodeName": True}
        evidence = [observe(latest, name) for name, present in fields.items() if present]
        finding = Finding.of(cause, evidence, pods=[pod.key for pod in pods], workloads=[ref])
        if replaced:
            yield finding
        else:
            workloads[ref].add([finding], [latest.metadata.creation_timestamp])
            workloads[ref].falls_short(len(pods), "rejected")


def _refused(pod: Pod) -> bool:
    status = pod.status
    return (
        status.reason in _REFUSALS
        or status.reason.startswith("OutOf")
        or "was rejected" in status.message[:20]
    )


def _replaced(ref: ObjectRef, pod: Pod, state: ClusterState) -> bool:
    workload = state.workload(ref)
    if workload and workload.ready >= workload.wanted:
        return True
    running = [each for each in state.members(ref) if each.status.phase == "Running"]
    if workload and len(running) >= workload.wanted:
        return True
    # With a replica still missing, only a pod made after the refused one can be its replacement.
    return any(
        created(each) > created(pod) or (created(each) == created(pod) and not workload) for each in running
    )


@dataclass(frozen=True)
class StuckStarting(WorkloadCause):
    pods: int
    node: str  # of the first
    reason: str  # a container's reason for waiting, or else an event's
    container: str

    code = "stuck-starting"
    role = Role.BLOCKER
    nodes_help = False
    rank = 38
    advice = (
        Advice(
            "mend-start {workload}", "Mend what keeps the placed pods of {workload} from starting", "pods-run"
        ),
    )
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return (
            f"{self.clause(voice)}: on {self.node}, {self._why(voice)}. "
            f"The scheduler {voice.be()} not at fault."
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {voice.have()} a node, but {self._why(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.have()} {count(self.pods, 'pod')} placed but still Pending"

    def _why(self, voice: Voice) -> str:
        if self.container:
            return f"container {self.own(voice, self.container)} {voice.be()} in {self.reason}"
        if self.reason:
            return f"the kubelet {voice.pick('reports', 'reported')} {self.reason}"
        return f"no container {voice.have()} started"


def note_stuck(workloads: AffectedWorkloads) -> None:
    state = workloads.state
    starting = (p for p in state.cluster.pods.items if p.status.phase == "Pending" and p.spec.node_name)
    stuck = [pod for pod in starting if not pod.terminating and _stuck(pod, state)]
    for ref, pods in group_by_workload(stuck, state.snapshot).items():
        workloads[ref].add([_stuck_starting(ref, pods, state)], map(_placed_at, pods))
        workloads[ref].falls_short(len(pods), "starting")


def _placed_at(pod: Pod) -> datetime | None:
    scheduled = pod.status.condition("PodScheduled")
    return (scheduled and scheduled.last_transition_time) or pod.metadata.creation_timestamp


def _stuck(pod: Pod, state: ClusterState) -> bool:
    placed = _placed_at(pod)
    return placed is None or state.older_than(placed, _USUAL_START) or _failure(pod, state) is not None


def _failure(pod: Pod, state: ClusterState) -> tuple[str, str, Evidence] | None:
    """The reason, the container if it is one's, and the field that says so."""
    status = pod.status
    groups = {
        "initContainerStatuses": status.init_container_statuses,
        "containerStatuses": status.container_statuses,
    }
    for group, statuses in groups.items():
        for index, each in enumerate(statuses):
            if (waiting := each.state.waiting) and waiting.reason not in _ORDINARY_WAITS:
                fact = observe(pod, f"status.{group}", index, "state", "waiting", "reason")
                return waiting.reason, each.name, fact
    for event in state.events.about(pod, *_START_FAILURES)[:1]:
        return event.reason, "", observe(event, "message")
    return None


def _stuck_starting(ref: ObjectRef, pods: Sequence[Pod], state: ClusterState) -> Finding:
    pod = pods[0]
    reason, container, fact = _failure(pod, state) or ("", "", None)
    return Finding.of(
        StuckStarting(ref, len(pods), pod.spec.node_name, reason, container),
        filter(None, (observe(pod, "status.phase"), observe(pod, "spec.nodeName"), fact)),
        because=rules.not_starting.run(pod, state),
        pods=[each.key for each in pods],
    )
