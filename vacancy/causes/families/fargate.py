"""Pods that EKS Fargate starts a machine for. No node of the cluster is a candidate for them."""

from dataclasses import dataclass

from vacancy.causes.families.held import NotRefused
from vacancy.causes.pending_pod import PATIENCE, PendingPod
from vacancy.causes.words import excerpt
from vacancy.cluster.observe import observe
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

SCHEDULER = "fargate-scheduler"


@dataclass(frozen=True)
class FargateStarting(NotRefused):
    code = "fargate-starting"
    transient = by_design = True
    patience = PATIENCE
    label = "Fargate capacity on its way"
    advice = ()

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}. Fargate starts a machine for each pod, and uses no existing node."

    def brief(self, voice: Voice) -> str:
        return f"Fargate {voice.be()} starting a machine for {voice.pick('it', self.name(voice))}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.pick('waits', 'waited')} for Fargate capacity"


@dataclass(frozen=True)
class FargateFailed(NotRefused):
    message: str  # its scheduler's; without one, the machine is overdue

    code = "fargate-failed"
    rank = 15
    label = "Fargate, which started no machine"
    advice = (Advice("fargate {workload}", "Find why Fargate started no machine for {workload}", "pods-run"),)

    def summary(self, voice: Voice) -> str:
        if self.message:
            return f"{self.clause(voice)}{voice.quote(self.message) or '.'}"
        return f"{self.clause(voice)} in over {PATIENCE.seconds // 60} minutes."

    def brief(self, voice: Voice) -> str:
        return f"Fargate {voice.have()} started no machine for {voice.pick('it', self.name(voice))}."

    def clause(self, voice: Voice) -> str:
        return f"Fargate {voice.have()} started no machine for {self.name(voice)}"


def awaited(pending: PendingPod) -> bool:
    return pending.verdict.held == "other-scheduler" and pending.pod.spec.scheduler_name == SCHEDULER


def explain(pending: PendingPod) -> Finding:
    evidence = [observe(pending.pod, "spec.schedulerName"), *pending.record]
    if pending.recorded or pending.state.older_than(pending.pod.metadata.creation_timestamp, PATIENCE):
        return Finding.of(FargateFailed(pending.workload, excerpt(pending.recorded)), evidence)
    return Finding.of(FargateStarting(pending.workload), evidence)
