"""Pods that were placed, and that the kubelet then refused or could not start."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.affected import AffectedWorkloads
from vacancy.causes.starting import NodeFailure, StartFailure, StartingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause, capital, does_not, excerpt
from vacancy.cluster.meta import created
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.simulate.members import group_by_workload

_REFUSALS = frozenset(
    {
        "NodeAffinity", "NodeName", "NodePorts", "TaintToleration", "UnexpectedAdmissionError",
        "TopologyAffinityError", "SMTAlignmentError", "PodOSNotSupported", "SysctlForbidden", "AppArmor",
    }
)  # fmt: skip
_PRESSURE = re.compile(r"(?:Disk|Memory|PID)Pressure")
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

    @property
    def pressures(self) -> list[str]:
        """The node's conditions for which it refused, such as DiskPressure."""
        return _PRESSURE.findall(self.message)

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
        reason = listed(self.pressures) or self.reason
        return f"{refused}: {reason}." if reason else f"{refused}."

    def clause(self, voice: Voice) -> str:
        what = "pod" if self.subject.kind == "Pod" else f"{count(self.pods, 'pod')} of"
        return f"the kubelet on {listed(self.nodes, most=3)} refused {what} {self.name(voice)}"


def note_rejections(workloads: AffectedWorkloads) -> Iterator[Finding]:
    """Yields, as risks, the rejections that have been made good."""
    state = workloads.state
    refused = [
        pod for pod in state.snapshot.pods_not_running if pod.status.phase == "Failed" and _refused(pod)
    ]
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
    explained: bool = False  # a deeper cause says why
    pulling: bool = False
    node_gone: bool = False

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
        return f"{self.clause(voice)}. The scheduler {voice.be()} not at fault."

    def brief(self, voice: Voice) -> str:
        if self.node_gone:
            return f"{self.it(voice)} {voice.be()} bound to node {self.node}, which {does_not(voice)} exist."
        return f"{self.it(voice)} {voice.have()} a node, but {self._why(voice)}."

    def clause(self, voice: Voice) -> str:
        stuck = f"{self.name(voice)} {voice.have()} {count(self.pods, 'pod')} placed but still Pending"
        return stuck if self.explained else f"{stuck}: on {self.node}, {self._why(voice)}"

    def _why(self, voice: Voice) -> str:
        if self.node_gone:
            return f"no such node {voice.pick('exists', 'existed')}"
        if self.container:
            return f"container {self.own(voice, self.container)} {voice.be()} in {self.reason}"
        if self.reason:
            return f"the kubelet {voice.pick('reports', 'reported')} {self.reason}"
        if self.pulling:
            return f"an image {voice.be()} still being pulled"
        return f"a container {voice.have()} not started, and the input {voice.have()} no event that says why"


def note_stuck(workloads: AffectedWorkloads) -> None:
    state = workloads.state
    placed = (p for p in state.snapshot.pods_not_running if p.status.phase == "Pending" and p.spec.node_name)
    stuck = [pod for pod in placed if not pod.terminating and _stuck(StartingPod.of(pod, state))]
    reasons = _across_nodes({pod.key: rules.not_starting.run(pod, state) for pod in stuck})
    for ref, pods in group_by_workload(stuck, state.snapshot).items():
        alike: dict[frozenset[Cause], list[Pod]] = {}
        for pod in pods:
            alike.setdefault(frozenset(each.cause for each in reasons[pod.key]), []).append(pod)
        for group in sorted(alike.values(), key=lambda each: (not reasons[each[0].key], -len(each))):
            finding = _stuck_starting(ref, group, reasons[group[0].key], state)
            workloads[ref].add([finding], (pod.placed_at for pod in group))
            workloads[ref].roots.update(_origins(group[0], reasons[group[0].key]))
        workloads[ref].falls_short(len(pods), "starting")


def _origins(pod: Pod, reasons: list[Finding]) -> Iterator[ObjectRef]:
    node, causes = pod.spec.node_name, (each.cause for each in reasons)
    keys = [each.common_to(node) for each in causes if isinstance(each, StartFailure)]
    return (ObjectRef.of("Failure", key) for key in (keys if reasons else [f"unknown on {node}"]) if key)


def _across_nodes(reasons: dict[str, list[Finding]]) -> dict[str, list[Finding]]:
    """Nodes that fail in the same way have one fault between them, such as a subnet with no addresses."""
    alike: dict[NodeFailure, dict[str, Finding]] = {}
    for finding in (each for findings in reasons.values() for each in findings):
        if isinstance(cause := finding.cause, NodeFailure):
            alike.setdefault(replace(cause, subject=CLUSTER, nodes=()), {}).setdefault(
                cause.nodes[0], finding
            )
    joined: dict[Cause, Finding] = {}
    for fault, by_node in alike.items():
        nodes = sorted(by_node)
        whole = replace(fault, subject=by_node[nodes[0]].subject, nodes=tuple(nodes))
        finding = Finding.of(whole, [fact for node in nodes[:4] for fact in by_node[node].evidence])
        joined |= {each.cause: finding for each in by_node.values()}
    return {key: [joined.get(each.cause, each) for each in findings] for key, findings in reasons.items()}


def _stuck(start: StartingPod) -> bool:
    placed = start.pod.placed_at
    return (
        placed is None or start.state.older_than(placed, _USUAL_START) or bool(start.waits or start.failures)
    )


def _stuck_starting(
    ref: ObjectRef, pods: Sequence[Pod], because: list[Finding], state: ClusterState
) -> Finding:
    start = StartingPod.of(pods[0], state)
    evidence, reason, container = (
        [observe(start.pod, "status.phase"), observe(start.pod, "spec.nodeName")],
        "",
        "",
    )
    if start.waits:
        container, reason = start.waits[0].container, start.waits[0].reason
        evidence.append(start.waits[0].fact)
    elif start.failures:
        reason = start.failures[0].reason
        evidence.append(observe(start.failures[0], "message"))
    latest = start.events("Pulling", "Pulled", "Failed")[:1]
    pulling = any(each.reason == "Pulling" for each in latest)
    gone = state.sees_all_nodes and start.node not in state.cluster.nodes.row
    cause = StuckStarting(
        ref, len(pods), start.node, reason, container, bool(because), pulling, gone and not because
    )
    return Finding.of(cause, evidence, because=because, pods=[each.key for each in pods])
