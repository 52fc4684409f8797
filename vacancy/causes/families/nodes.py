"""Nodes that are closed to a pod: tainted, cordoned or unhealthy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker, union
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import NodeNames, WorkloadCause, capital, confined, does_not
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import CORDON, Taint
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import listed
from vacancy.findings.advice import LATER, Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Mask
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
    advice: ClassVar[tuple[Advice, ...]] = (
        Advice("repair-node {subject}", "Repair or replace {subject}", "node-usable"),
        Advice("replace-failed-nodes", "Have failed nodes replaced automatically", days=LATER),
    )

    def summary(self, voice: Voice) -> str:
        return (
            super().summary(voice)
            + f" No pod {voice.pick('waits', 'waited')} for its room yet." * self.unneeded
        )

    def clause(self, voice: Voice) -> str:
        return f"{self.nodes} {voice.be(self.nodes.number)} {self.ailment}"

    @property
    def ailment(self) -> str:
        return listed((_AILMENTS[each] for each in self.ailments), word="or") or "not ready"


@dataclass(frozen=True)
class ZoneDown(NodeUnhealthy):
    total: int = 0  # the zone's nodes
    since: datetime | None = None  # when the first of them failed

    zonal = True
    advice = (
        Advice("survive-zone", "Keep enough room outside any one zone, and let pods use it", days=LATER),
    )
    lesson = (
        "A zone's dead nodes still count as a topology domain, so a strict spread holds pods for the very "
        "zone that failed."
    )

    def summary(self, voice: Voice) -> str:
        share = "all" if self.nodes.number == self.total else f"{self.nodes.number:,} of"
        return (
            f"{capital(self.clause(voice))}: {share} its {self.total:,} nodes {voice.be(2)} {self.ailment}."
        )

    def brief(self, voice: Voice) -> str:
        return self.summary(voice)

    def clause(self, voice: Voice) -> str:
        return f"zone {self.subject.name} {voice.be()} down"


def zones_down(state: ClusterState, nodes: Mask) -> list[Finding]:
    """For each lost zone that has any of these nodes."""
    return [_zone_down(state, zone) for zone, lost in state.lost_zones.items() if (lost & nodes).any()]


def _zone_down(state: ClusterState, zone: str) -> Finding:
    def build() -> Finding:
        lost = state.nodes(state.lost_zones[zone], len(state.cluster.nodes))
        changes = (each.last_transition_time for node in lost if (each := node.status.condition("Ready")))
        cause = ZoneDown(
            ObjectRef.of("Zone", zone),
            NodeNames(len(lost)),
            (),
            _ailments(taint for node in lost for taint in node.spec.taints),
            total=sum(node.zone == zone for node in state.cluster.nodes.items),
            since=min(filter(None, changes), default=None),
        )
        return Finding.of(cause, _health_evidence(lost[:3]))

    return state.cluster.remember(("zone down", zone), build).about([])


@rules.rejected_for(NodeUnhealthy)
def _unhealthy(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    yield from zones_down(pending.state, nodes := union(found))
    for lost in pending.state.lost_zones.values():
        nodes = nodes & ~lost
    if sample := pending.state.nodes(nodes, 3):
        where, ailments = pending.where(nodes), _ailments(_taints(found))
        cause = NodeUnhealthy(sample[0].ref, where, pending.confinement, ailments, workload=pending.workload)
        yield Finding.of(cause, _health_evidence(sample))


def failed(state: ClusterState, name: str, unneeded: bool = False) -> list[Finding]:
    """The finding for a node under a placed pod, if its kubelet is not reporting that it is ready."""
    if not (node := state.failed_nodes.get(name)):
        return []
    if node.zone in state.lost_zones:
        return [_zone_down(state, node.zone)]
    cause = NodeUnhealthy(node.ref, NodeNames(1, (name,)), (), _ailments(node.spec.taints), unneeded)
    return [Finding.of(cause, _health_evidence([node]))]


@rules.not_starting
def _host_failed(pod: Pod, state: ClusterState) -> list[Finding]:
    return failed(state, pod.spec.node_name)


@rules.risk
def _failed_nodes(state: ClusterState) -> Iterator[Finding]:
    """While pods wait, their chains say which failed nodes matter, and the rest would mislead."""
    yield from (_zone_down(state, zone) for zone in state.lost_zones)
    for node in () if state.cluster.waiting_rows() else state.failed_nodes.values():
        yield from () if node.zone in state.lost_zones else failed(state, node.name, unneeded=True)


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
