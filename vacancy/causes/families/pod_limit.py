"""Nodes that hold as many pods as they may."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import NodeNames, WorkloadCause, cannot
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.quantity import PODS
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding


@dataclass(frozen=True)
class PodLimit(WorkloadCause):
    nodes: NodeNames
    lowest: int
    highest: int

    code = "pod-limit"
    role = Role.BLOCKER
    nodes_help = True
    rank = 41
    follows_node_loss = True
    label = "nodes' pod limit"
    advice = (
        Advice(
            "raise-pod-limit {workload}",
            "Raise the pod ceiling of the nodes that {workload} may use",
            "no-relapse",
        ),
    )
    lesson = "Nodes run out of pod slots as well as CPU and memory, and capacity dashboards seldom show them."

    def summary(self, voice: Voice) -> str:
        requests = voice.pick("requests", "requested")
        return (
            f"{self.clause(voice)}, so {self.name(voice)} {cannot(voice)} join however little it {requests}."
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."

    def clause(self, voice: Voice) -> str:
        low, high, number = self.lowest, self.highest, self.nodes.number
        ceiling = count(low, "pod") if low == high else f"{low} to {high} pods"
        return f"{self.nodes} {voice.be(number)} at {'its' if number == 1 else 'their'} limit of {ceiling}"


@rules.rejected_for(PodLimit)
def _pod_limit(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    nodes = found[0].nodes
    ceilings = pending.cluster.nodes.allocatable(PODS)[nodes]
    evidence = []
    for node in pending.state.nodes(nodes, 2):
        placed = pending.cluster.requested(PODS)[pending.cluster.nodes.row[node.name]]
        evidence += [observe(node, "status.allocatable", PODS)] if PODS in node.status.allocatable else []
        evidence.append(derived(node.ref, "unfinished pods", str(placed)))
    cause = PodLimit(pending.workload, pending.where(nodes), int(ceilings.min()), int(ceilings.max()))
    pending.state.contended[cause] = {PODS: nodes}
    yield Finding.of(cause, evidence)
