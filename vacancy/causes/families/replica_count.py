"""A replica count that no cluster could run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.missing import MissingPods
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause
from vacancy.cluster.observe import observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.workloads import Workload
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding

MOST_PODS = 150_000  # in one cluster, by Kubernetes' "Considerations for large clusters"


@dataclass(frozen=True)
class ReplicaTypo(WorkloadCause):
    replicas: int

    code = "replica-typo"
    role = Role.BLOCKER
    nodes_help = False
    rank = 5
    advice = (Advice("correct-replicas {workload}", "Correct the replica count of {workload}", "pods-run"),)
    lesson = (
        "The API server accepts any replica count up to two billion. Without a quota on pods, a slip fills "
        "the cluster."
    )

    def summary(self, voice: Voice) -> str:
        limit = f"Kubernetes {voice.pick('supports', 'supported')} {MOST_PODS:,} pods in a whole cluster"
        return f"{self.name(voice)} {self._asks(voice)}. {limit}."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {self._asks(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"it {self._asks(voice)}"

    def _asks(self, voice: Voice) -> str:
        return f"{voice.pick('asks', 'asked')} for {self.replicas:,} replicas, probably a typo"


@rules.unplaced
def _of_waiting(pending: PendingPod, _: Sequence[Finding]) -> Iterator[Finding]:
    return _typo(pending.owner, pending.state)


@rules.never_created
def _of_missing(missing: MissingPods) -> Iterator[Finding]:
    return _typo(missing.workload, missing.state)


def _typo(ref: ObjectRef, state: ClusterState) -> Iterator[Finding]:
    workload = state.snapshot.find(ref)
    if isinstance(workload, Workload) and (replicas := workload.spec.replicas or 0) > MOST_PODS:
        yield Finding.of(ReplicaTypo(ref, replicas, workload=ref), [observe(workload, "spec.replicas")])
