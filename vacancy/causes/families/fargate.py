"""Pods that EKS Fargate starts a machine for. No node of the cluster is a candidate for them."""

from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.causes import rules
from vacancy.causes.families.held import NotRefused
from vacancy.causes.families.nodes import TaintNotTolerated
from vacancy.causes.pending_pod import PATIENCE, PendingPod
from vacancy.causes.words import capital, excerpt
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.finding import Finding

SCHEDULER = "fargate-scheduler"
_TAINT = "eks.amazonaws.com/compute-type"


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
        said = voice.quote(excerpt(self.message, 160)) or "."
        return f"Fargate {voice.have()} started no machine for {voice.pick('it', self.name(voice))}{said}"

    def clause(self, voice: Voice) -> str:
        return f"Fargate {voice.have()} started no machine for {self.name(voice)}"


def awaited(pending: PendingPod) -> bool:
    return pending.verdict.held == "other-scheduler" and pending.pod.spec.scheduler_name == SCHEDULER


def explain(pending: PendingPod) -> Finding:
    evidence = [observe(pending.pod, "spec.schedulerName"), *pending.record]
    if pending.recorded or pending.state.older_than(pending.pod.metadata.creation_timestamp, PATIENCE):
        return Finding.of(FargateFailed(pending.workload, excerpt(pending.recorded)), evidence)
    return Finding.of(FargateStarting(pending.workload), evidence)


@dataclass(frozen=True)
class NoFargateProfile(NotRefused):
    code = "fargate-profile-missing"
    rank = 16
    advice = (
        Advice("fargate-profile {workload}", "Give {workload} a Fargate profile, or nodes", "pods-run"),
    )

    def summary(self, voice: Voice) -> str:
        return f"{self.brief(voice)} A Fargate node takes only the pod that it was made for."

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}."

    def clause(self, voice: Voice) -> str:
        return f"no Fargate profile selected {self.name(voice)} when its pod was created"


@rules.behind(TaintNotTolerated)
def _no_profile(pending: PendingPod, _: Finding) -> Iterator[Finding]:
    nodes, reasons = pending.cluster.nodes.items, parse(pending.recorded).reasons
    only = all(any(t.key == _TAINT and t.value == "fargate" for t in node.spec.taints) for node in nodes)
    reported = all(each.subject == _TAINT or each.name == "too-many-pods" for each in reasons)
    if (only if nodes else reported) and not pending.pod.daemon:
        fact = derived(pending.pod.ref, "scheduler", f"not {SCHEDULER}", "inferred")
        yield Finding.of(NoFargateProfile(pending.workload), [fact, *pending.record])
