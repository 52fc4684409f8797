"""Unplaced pods that no node has refused: the scheduler has not got to them, or never will."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vacancy.causes import rules
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.words import NodeNames, WorkloadCause, excerpt
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.reference import CLUSTER
from vacancy.cluster.storage import PersistentVolumeClaim
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding

Lacking = Literal["devices", "nodes", "pods", "claims", "text", "objects"]


@dataclass(frozen=True)
class NotRefused(WorkloadCause):
    role = Role.BLOCKER
    nodes_help = False
    lesson = ""


@dataclass(frozen=True)
class SchedulingGated(NotRefused):
    gates: tuple[str, ...]

    code = "scheduling-gate"
    rank = 14
    label = "a scheduling gate"
    advice = (
        Advice("lift-gate {workload}", "Find what should lift the scheduling gate of {workload}", "pods-run"),
    )

    def summary(self, voice: Voice) -> str:
        return (
            f"{self.clause(voice)}. The scheduler ignores such a pod until whatever set the gate removes it."
        )

    def brief(self, voice: Voice) -> str:
        return (
            f"Scheduling gate {listed(self.gates, most=2)} "
            f"{voice.pick('holds it', f'held {self.name(voice)}')}."
        )

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.be()} held by scheduling gate {listed(self.gates)}"


@rules.held
def _gated(pending: PendingPod, _: Sequence[Finding]) -> Iterator[Finding]:
    if pending.verdict.held == "gated":
        gates = tuple(gate.name for gate in pending.pod.spec.scheduling_gates)
        evidence = [
            observe(pending.pod, "spec.schedulingGates", at, "name") for at in range(min(4, len(gates)))
        ]
        yield Finding.of(SchedulingGated(pending.workload, gates), evidence)


@dataclass(frozen=True)
class BeingDeleted(NotRefused):
    code = "being-deleted"
    transient = True
    label = "their own deletion"
    advice = ()

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}. Only a finalizer {voice.pick('keeps', 'kept')} it listed."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} was deleted, and a finalizer {voice.pick('keeps', 'kept')} it listed."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.have()} a pod that was deleted before it was placed"


def deleting(pending: PendingPod) -> Finding:
    return Finding.of(BeingDeleted(pending.workload), [observe(pending.pod, "metadata.deletionTimestamp")])


@dataclass(frozen=True)
class FitsNow(NotRefused):
    """Bare pods have no subject, so that all of them are one problem."""

    nodes: NodeNames
    exact: bool  # every pod was collected
    scheduler: str  # if it is not the default one
    refused_before: bool

    code = "fits-now"
    transient = shared = True
    label = "nothing but the scheduler's next attempt"
    advice = ()

    def summary(self, voice: Voice) -> str:
        when = voice.pick(" now", "") if self.exact else " beside the pods that were collected"
        return f"{self.clause(voice)}{when}. {self._outlook(voice)}"

    def brief(self, voice: Voice) -> str:
        blocks = voice.pick("blocks it now: it fits", f"blocked {self.name(voice)}: it fitted")
        return (
            f"Nothing {'' if self.exact else 'in the input '}{blocks} on {count(self.nodes.number, 'node')}."
        )

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.pick('fits', 'fitted')} on {self.nodes}"

    def _outlook(self, voice: Voice) -> str:
        if self.scheduler:
            return f"Its own scheduler, {self.scheduler}, may apply rules that are not simulated."
        if not self.refused_before:
            return f"The scheduler {voice.have()} not tried it yet."
        return voice.pick(
            "The scheduler refused it earlier and retries within five minutes. "
            "If that changes nothing, it is stuck or applies a rule that is not simulated.",
            "The scheduler had refused it earlier.",
        )


def fits(pending: PendingPod) -> Finding:
    pod, nodes, whole = pending.pod, pending.where(pending.verdict.feasible), pending.state.sees_all_pods
    subject, scheduler = (
        pending.workload if pod.controller else CLUSTER,
        pod.spec.scheduler_name if pending.verdict.held else "",
    )
    cause = FitsNow(subject, nodes, whole, scheduler, bool(pod.unscheduled), workload=pending.workload)
    evidence = [derived(pod.ref, "nodes that pass every filter", f"{nodes.number:,}"), *pending.record]
    finding = Finding.of(cause, evidence, "simulated")
    return finding if whole else finding.assuming("The pods that were not collected leave it room.")


@dataclass(frozen=True)
class Unexplained(NotRefused):
    message: str  # the scheduler's
    lacking: Lacking

    code = "unexplained"
    label = "something that the input does not show"
    advice = ()

    def summary(self, voice: Voice) -> str:
        if self.message:
            quoted = voice.quote(self.message) or "."
            reason = f"The scheduler's reason {voice.be()} not one that Vacancy models{quoted}"
        elif self.lacking == "text":
            reason = (
                f"It {voice.have()} no scheduler's message. That suggests a scheduling gate or another "
                "scheduler, which kubectl describe does not print, or an event that has expired."
            )
        elif self.lacking == "devices":
            reason = (
                f"It {voice.have()} device claims that could not be simulated (see the gaps), "
                "and no scheduler's message."
            )
        else:
            reason = (
                f"It {voice.have()} no scheduler's message, "
                f"and the input lacks {self.lacking} needed to work one out."
            )
        return f"Why {self.name(voice)} {voice.be()} unplaced is unknown. {reason}"

    def brief(self, voice: Voice) -> str:
        lacks = f": it lacks the {self.lacking}" * (
            self.lacking in ("nodes", "pods", "claims") and not self.message
        )
        return f"The input does not show why{lacks}."

    def clause(self, voice: Voice) -> str:
        return f"something that the input does not show {voice.pick('holds', 'held')} {self.name(voice)} back"


def unexplained(pending: PendingPod) -> Finding:
    cause = Unexplained(pending.workload, excerpt(pending.recorded), _lacking(pending))
    return Finding.of(cause, pending.record or [derived(pending.pod.ref, "node", "none")], "inferred")


def _lacking(pending: PendingPod) -> Lacking:
    pod, state = pending.pod, pending.state
    mounts = any(map(pod.claim_name, pod.spec.volumes))
    gaps: dict[Lacking, object] = {
        "devices": pod.spec.resource_claims,
        "text": state.snapshot.from_text,
        "nodes": not state.sees_all_nodes,
        "pods": not state.sees_all_pods,
        "claims": mounts and not state.snapshot.knows(PersistentVolumeClaim, pod.namespace),
    }
    return next((name for name, lacks in gaps.items() if lacks), "objects")
