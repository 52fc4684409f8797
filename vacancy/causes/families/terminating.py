"""Room, a port or a volume that is held by pods which are being deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from vacancy.causes import rules
from vacancy.causes.families import nodes
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import NodeNames, WorkloadCause
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.fit.arrays import Mask


@dataclass(frozen=True)
class TerminatingPods(WorkloadCause):
    pods: int
    owners: tuple[ObjectRef, ...]
    freed: NodeNames
    overdue_on: str  # the node of one whose grace period is over

    code = "terminating-pods"
    role = Role.BLOCKER
    nodes_help = True
    rank = 33
    shared = True
    advice = (
        Advice(
            "slow-termination {workload}",
            "Find why the pods that held {workload} back were slow to go",
            "no-relapse",
        ),
    )
    lesson = ""

    def summary(self, voice: Voice) -> str:
        overdue = (
            f" The grace period {voice.be()} over, "
            f"so a finalizer or a silent kubelet {voice.be()} holding on."
        )
        return (
            f"{self.name(voice)} would {voice.pick('fit', 'have fitted')} on {self.freed} but for "
            f"{self._leaving} ({voice.names(self.owners, most=3)}).{overdue * bool(self.overdue_on)}"
        )

    def brief(self, voice: Voice) -> str:
        return (
            f"{self.it(voice)} {voice.pick('will', 'would')} fit once "
            f"{self._leaving} {voice.be(self.pods)} gone."
        )

    def clause(self, voice: Voice) -> str:
        return f"{self._leaving} {voice.have(self.pods)} not yet gone"

    @property
    def _leaving(self) -> str:
        return count(self.pods, "terminating pod")


def add_to(pending: PendingPod, findings: Sequence[Finding]) -> None:
    """Put them under the blocker that their going would lift."""
    freed = pending.after_deletions.feasible
    if pending.state.sees_all_pods and freed.any():
        lifted = {each.code for each in pending.verdict.rejections if (each.nodes & freed).any()}
        found = (each for finding in findings for each in finding.walk() if each.code in lifted)
        next(found, findings[0]).links.insert(0, _leaving_pods(pending, freed))


def _leaving_pods(pending: PendingPod, freed: Mask) -> Finding:
    state, cluster = pending.state, pending.cluster
    there = state.leaving[freed[cluster.node_of[state.leaving]]]
    rows = there if len(there) else state.leaving
    pods = sorted((cluster.pods.items[row] for row in rows[:50].tolist()), key=lambda pod: pod.key)
    overdue = [pod for pod in pods if state.older_than(pod.metadata.deletion_timestamp, timedelta(minutes=1))]
    owners = tuple(dict.fromkeys(workload_ref(pod, pending.snapshot) for pod in pods))
    node = overdue[0].spec.node_name if overdue else ""
    cause = TerminatingPods(
        pods[0].ref, len(rows), owners, pending.where(freed), node, workload=pending.workload
    )
    return Finding.of(cause, [observe(pod, "metadata.deletionTimestamp") for pod in pods[:4]], "simulated")


@rules.explains(TerminatingPods)
def _host_failed(cause: TerminatingPods, state: ClusterState) -> list[Finding]:
    return nodes.failed(state, cause.overdue_on)
