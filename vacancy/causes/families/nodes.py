"""Nodes that are closed to a pod: tainted, cordoned or unhealthy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker, union
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import NodeNames, WorkloadCause, confined, does_not
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import CORDON, Taint
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import LATER, Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.taints import UntoleratedTaint

_AILMENTS = {
    "not-ready": "not ready",
    "unreachable": "unreachable",
    "memory-pressure": "under memory pressure",
    "disk-pressure": "under disk pressure",
    "pid-pressure": "short of process ids",
    "network-unavailable": "without a network",
    "out-of-service": "out of service",
    "shutdown": "shut down",
}


@dataclass(frozen=True)
class NodesClosed(WorkloadCause):
    nodes: NodeNames
    selector: tuple[str, ...]

    role = Role.BLOCKER
    nodes_help = True
    lesson = (
        "A workload is only as available as the set of nodes that it may use, which can be far smaller "
        "than the cluster."
    )

    def summary(self, voice: Voice) -> str:
        effect = (
            f", and so closed to {self.name(voice)}{confined(voice, self.selector)}" if self.workload else ""
        )
        return f"{self.clause(voice)}{effect}."

    def brief(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."


@dataclass(frozen=True)
class TaintNotTolerated(NodesClosed):
    taints: tuple[str, ...]

    code = "untolerated-taint"
    rank = 47
    outlasts_scaling = True
    label = "a taint that they do not tolerate"
    advice = (
        Advice(
            "decide-toleration {workload}",
            "Decide whether {workload} belongs on the tainted nodes",
            "pods-run",
        ),
    )

    def summary(self, voice: Voice) -> str:
        keeps = voice.pick("keeps", "kept")
        return f"{self.clause(voice)}, which {keeps} it off {self.nodes}{confined(voice, self.selector)}."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {does_not(voice)} tolerate {listed(self.taints, most=3)} on {self.nodes}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {does_not(voice)} tolerate {listed(self.taints, most=3)}"


@rules.rejected_for(TaintNotTolerated)
def _tainted(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    nodes, taints = union(found), _taints(found)
    cause = TaintNotTolerated(
        pending.workload, pending.where(nodes), pending.confinement, tuple(map(str, taints))
    )
    yield Finding.of(cause, _taint_evidence(pending.state.nodes(nodes, 3), taints))


@dataclass(frozen=True)
class NodeCordoned(NodesClosed):
    code = "node-cordoned"
    rank = 46
    shared = general = True
    label = "a cordon"
    advice = (
        Advice("end-maintenance {subject}", "Finish or undo the maintenance of {subject}", "node-usable"),
    )

    def clause(self, voice: Voice) -> str:
        return f"{self.nodes} {voice.be(self.nodes.number)} cordoned"


@rules.rejected_for(NodeCordoned)
def _cordoned(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    sample = pending.state.nodes(nodes := union(found), 3)
    evidence = [observe(node, "spec.unschedulable") for node in sample if node.spec.unschedulable]
    cause = NodeCordoned(sample[0].ref, pending.where(nodes), pending.confinement, workload=pending.workload)
    yield Finding.of(cause, evidence or _taint_evidence(sample, [CORDON]))


@dataclass(frozen=True)
class NodeUnhealthy(NodesClosed):
    ailments: tuple[str, ...]  # its failure taints, without their prefix
    unneeded: bool = False

    code = "node-unhealthy"
    rank = 45
    shared = general = True
    label = "an unhealthy node"
    advice = (
        Advice("repair-node {subject}", "Repair or replace {subject}", "node-usable"),
        Advice("replace-failed-nodes", "Have failed nodes replaced automatically", days=LATER),
    )

    def summary(self, voice: Voice) -> str:
        return (
            super().summary(voice)
            + f" No pod {voice.pick('waits', 'waited')} for its room yet." * self.unneeded
        )

    def clause(self, voice: Voice) -> str:
        ailment = listed((_AILMENTS[each] for each in self.ailments), word="or") or "not ready"
        return f"{self.nodes} {voice.be(self.nodes.number)} {ailment}"


@rules.rejected_for(NodeUnhealthy)
def _unhealthy(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    sample = pending.state.nodes(nodes := union(found), 3)
    where, ailments = pending.where(nodes), _ailments(_taints(found))
    cause = NodeUnhealthy(sample[0].ref, where, pending.confinement, ailments, workload=pending.workload)
    yield Finding.of(cause, _health_evidence(sample))


def failed(state: ClusterState, name: str, unneeded: bool = False) -> list[Finding]:
    """The finding for a node under a placed pod, if its kubelet is not reporting that it is ready."""
    node = state.snapshot.get(Node, name)
    if node is None or node.ready or not node.status.condition("Ready"):
        return []
    cause = NodeUnhealthy(node.ref, NodeNames(1, (name,)), (), _ailments(node.spec.taints), unneeded)
    return [Finding.of(cause, _health_evidence([node]))]


@rules.not_starting
def _host_failed(pod: Pod, state: ClusterState) -> list[Finding]:
    return failed(state, pod.spec.node_name)


@rules.risk
def _failed_nodes(state: ClusterState) -> Iterator[Finding]:
    """While pods wait, their chains say which failed nodes matter, and the rest would mislead."""
    for node in () if state.cluster.waiting_rows() else state.snapshot.all(Node):
        yield from failed(state, node.name, unneeded=True)


def _health_evidence(sample: Sequence[Node]) -> list[Evidence]:
    taints = [taint for node in sample for taint in node.spec.taints if taint.marks_failure]
    conditions = [
        observe(node, "status.conditions", index, "status")
        for node in sample
        for index, condition in enumerate(node.status.conditions)
        if condition.type == "Ready" and not node.ready
    ]
    return _taint_evidence(sample, taints) + conditions


def _ailments(taints: Iterable[Taint]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(taint.key.rpartition("/")[2] for taint in taints if taint.marks_failure))


def _taints(found: Sequence[Blocker]) -> list[Taint]:
    return [each.rejection.taint for each in found if isinstance(each.rejection, UntoleratedTaint)]


def _taint_evidence(sample: Sequence[Node], taints: Sequence[Taint]) -> list[Evidence]:
    return [
        observe(node, "spec.taints", index, "key")
        for node in sample
        for index, taint in enumerate(node.spec.taints)
        if taint in taints
    ][:4]
