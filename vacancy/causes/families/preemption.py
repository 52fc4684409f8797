"""A blocker that the pod's priority is about to lift, or that another pod's priority brought about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from vacancy.causes import rules
from vacancy.causes.families.pod_limit import PodLimit
from vacancy.causes.families.room import InsufficientResource
from vacancy.causes.pending_pod import PendingPod
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause
from vacancy.cluster.events import Event
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.findings.advice import Advice
from vacancy.findings.cause import KnownByCode, Role
from vacancy.findings.finding import Finding

# Releases name the preemptor by its key, by its uid, or not at all.
_PREEMPTED = re.compile(r"Preempted by (?:a pod|pod (\S+)|(\S+/\S+)) on node (\S+)")
_LONGEST_STEM = 58  # the API server cuts a generated name here
_STOPPING = timedelta(minutes=10)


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


@dataclass(frozen=True)
class Preempted(WorkloadCause):
    by: ObjectRef  # the preemptor's workload; empty if it is unknown
    priority: int
    theirs: int | None  # the preemptor's priority
    their_class: str

    code = "preempted"
    role = Role.BLOCKER
    nodes_help = True
    rank = 17
    advice = (
        Advice("priority {workload}", "Decide whether {workload} should yield to other pods", "no-relapse"),
    )
    lesson = "Priority moves a shortage to whoever has the least of it, and a pod that states none has 0."

    def summary(self, voice: Voice) -> str:
        named = f" ({self.their_class})" * bool(self.their_class)
        ranks = f"{self.theirs:,}{named}" if self.theirs is not None else "a higher one"
        return f"{self.clause(voice)}: its priority {voice.be()} {self.priority:,}, against {ranks}."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} was preempted by {self._by(voice)}, of higher priority."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} was preempted by {self._by(voice)}"

    def _by(self, voice: Voice) -> str:
        return voice.key(self.by) if self.by else "another pod"


@rules.behind(InsufficientResource)
@rules.behind(PodLimit)
def _preempted(pending: PendingPod, _: Finding) -> Iterator[Finding]:
    """The victim is gone, so it is known by the name that it shared with its replacement."""
    pod, state = pending.pod, pending.state
    victims = state.cluster.remember("preempted", lambda: _victims(state)).get(_stem(pod.ref), ())
    born = pod.metadata.creation_timestamp
    recent = [e for e in victims if not (born and e.last_seen) or abs(e.last_seen - born) <= _STOPPING]
    if pod.controller and (event := max(recent, key=lambda each: each.last_seen or EPOCH, default=None)):
        other, evidence = _preemptor(event, state), [observe(event, "message")]
        if other is None:
            yield Finding.of(Preempted(pending.workload, CLUSTER, pod.priority, None, ""), evidence)
            return
        by, class_name = workload_ref(other, pending.snapshot), other.spec.priority_class_name
        evidence += [
            observe(each, "spec.priority") for each in (other, pod) if each.spec.priority is not None
        ]
        yield Finding.of(Preempted(pending.workload, by, pod.priority, other.priority, class_name), evidence)


def _stem(pod: ObjectRef) -> tuple[str, str]:
    return pod.namespace, pod.name[:_LONGEST_STEM].rpartition("-")[0]


def _victims(state: ClusterState) -> dict[tuple[str, str], list[Event]]:
    victims: dict[tuple[str, str], list[Event]] = {}
    for event in state.events.with_reason("Preempted"):
        if event.about.kind == "Pod" and _PREEMPTED.match(event.message):
            victims.setdefault(_stem(event.about), []).append(event)
    return victims


def _preemptor(event: Event, state: ClusterState) -> Pod | None:
    uid, key, node = found.groups() if (found := _PREEMPTED.match(event.message)) else ("", "", "")
    ref = event.related.ref() if event.related else ObjectRef(f"Pod/{key}")
    if isinstance(pod := state.snapshot.find(ref), Pod):
        return pod
    rows = state.cluster.nodes.only([node]).nonzero()[0].tolist()
    return next((pod for row in rows for pod in state.cluster.pods_on(row) if pod.metadata.uid == uid), None)
