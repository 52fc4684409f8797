"""A blocker that the pod's priority is about to lift."""

from dataclasses import dataclass

from vacancy.causes.pending_pod import PendingPod
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.cause import KnownByCode
from vacancy.findings.finding import Finding


@dataclass(frozen=True)
class AwaitingPreemption(KnownByCode):
    """It has the code of the blocker beneath it, which stands until the victims have gone."""

    workload: ObjectRef
    nominated: str  # the node, once the scheduler has chosen one

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."

    def brief(self, voice: Voice) -> str:
        soon = "It can preempt other pods, so it should be placed soon."
        return "" if self.nominated else voice.pick(soon, self.summary(voice))

    def clause(self, voice: Voice) -> str:
        name = voice.name(self.workload)
        if self.nominated:
            waits = voice.pick("waits", "waited")
            return (
                f"{name} {voice.be()} nominated for {self.nominated}, "
                f"where it {waits} for preempted pods to stop"
            )
        return f"{name}'s priority " + voice.pick(
            "lets it evict other pods, so the scheduler should make room", "let it evict other pods"
        )


def with_preemption(pending: PendingPod, blocker: Finding) -> Finding:
    if not pending.preempting:
        return blocker
    pod, node = pending.pod, pending.pod.status.nominated_node_name
    cause = AwaitingPreemption(blocker.subject, blocker.code, pending.workload, node)
    if node:
        return Finding.of(cause, [observe(pod, "status.nominatedNodeName")], because=[blocker])
    nodes = derived(pod.ref, "nodes where preemption would work", f"{len(pending.verdict.victims):,}")
    return Finding.of(cause, [nodes], "simulated", because=[blocker])
