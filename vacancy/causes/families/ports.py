"""A host port that another pod holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.blockers import Blocker
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import NodeNames, WorkloadCause, need
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.filters.ports import PortConflict


@dataclass(frozen=True)
class HostPortTaken(WorkloadCause):
    port: int
    nodes: NodeNames
    holder: ObjectRef | None  # the workload that has it on the first of them

    code = "host-port"
    role = Role.BLOCKER
    nodes_help = True
    rank = 43
    label = "a host port that is taken"
    advice = (
        Advice(
            "free-host-port {workload}",
            "Free {workload} from its host port, or give it a spare node",
            "no-relapse",
        ),
    )
    lesson = ""

    def summary(self, voice: Voice) -> str:
        if self.holder is None or self.holder == self.subject:
            return f"{self.clause(voice)}{' by its own pods' if self.holder else ''}."
        return (
            f"{self.clause(voice)}{', for example' * (self.nodes.number > 1)} by {voice.name(self.holder)}."
        )

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} host port {self.port} {voice.be()} taken on {self.nodes}."

    def clause(self, voice: Voice) -> str:
        return (
            f"{self.name(voice)} {need(voice)} host port {self.port}, "
            f"which {voice.be()} taken on {self.nodes}"
        )


@rules.rejected_for(HostPortTaken)
def _taken(pending: PendingPod, found: Sequence[Blocker]) -> Iterator[Finding]:
    for conflict, nodes in found[:3]:
        if isinstance(conflict, PortConflict):
            number, neighbours = conflict.port.number, pending.cluster.pods_on(int(nodes.argmax()))
            holder = next((pod for pod in neighbours if _host_ports(pod, number)), None)
            owner = workload_ref(holder, pending.snapshot) if holder else None
            evidence = _host_ports(pending.pod, number) + (_host_ports(holder, number) if holder else [])
            yield Finding.of(HostPortTaken(pending.workload, number, pending.where(nodes), owner), evidence)


def _host_ports(pod: Pod, number: int) -> list[Evidence]:
    return [
        observe(pod, f"spec.{group}", index, "ports", position, "hostPort")
        for group, index, container in pod.spec.indexed()
        for position, port in enumerate(container.ports)
        if port.host_port == number
    ][:1]
