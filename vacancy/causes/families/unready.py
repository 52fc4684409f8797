"""Missing pods that no other rule has accounted for, so that no workload is short of pods unseen."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from vacancy.causes.affected import AffectedWorkload, AffectedWorkloads
from vacancy.causes.families import controllers, nodes, rollouts
from vacancy.causes.families.kubelet import StuckStarting
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.simulate.members import by_workload

WARM_UP = timedelta(minutes=5)
_GATE = re.compile(r'readiness gate "([\w./-]+)"')


@dataclass(frozen=True)
class PodsNotReady(WorkloadCause):
    pods: int
    example: ObjectRef
    container: str  # one of the example's that is not ready
    waiting: str  # that container's reason, if it is not running
    gates: tuple[
        str, ...
    ] = ()  # the example's readiness gates that are unmet, while its containers are ready

    code = "not-ready"
    role = Role.BLOCKER
    nodes_help = False
    advice = (Advice("mend-readiness {workload}", "Find why {workload} was not ready", "pods-run"),)
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}: {self._why(voice)}. This {voice.be()} not about capacity."

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {voice.have()} a node, but {self._why(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {voice.have()} {count(self.pods, 'pod')} placed but not ready"

    def _why(self, voice: Voice) -> str:
        if self.gates:
            gates = f"readiness gate{'s' * (len(self.gates) > 1)} {self.own(voice, listed(self.gates))}"
            return f"no controller {voice.have()} set its {gates} to True"
        if not self.container:
            return f"its Ready condition {voice.be()} not true"
        fails = f"{voice.pick('has', 'had')} not passed its probe"
        state = f"{voice.be()} in {self.waiting}" if self.waiting else fails
        return f"container {self.own(voice, self.container)} {state}"


@dataclass(frozen=True)
class PodsWarmingUp(WorkloadCause):
    pods: int

    code = "warming-up"
    role = Role.BLOCKER
    nodes_help = False
    by_design = transient = True
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}, and nothing {voice.have()} failed."

    def brief(self, voice: Voice) -> str:
        return self.summary(voice)

    def clause(self, voice: Voice) -> str:
        placed = f"placed under {WARM_UP.seconds // 60} minutes {voice.pick('ago', 'before')}"
        return f"{self.name(voice)} {voice.have()} {count(self.pods, 'pod')} {placed}"


@dataclass(frozen=True)
class PodsUnseen(WorkloadCause):
    code = "pods-unseen"
    role = Role.BLOCKER
    nodes_help = False
    advice = ()
    lesson = ""

    def summary(self, voice: Voice) -> str:
        return f"Why {self.name(voice)} {voice.be()} short is unknown: its missing pods were not collected."

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} missing pods were not collected."

    def clause(self, voice: Voice) -> str:
        return f"something that the input does not show {voice.pick('holds', 'held')} {self.name(voice)} back"


def note_the_rest(workloads: AffectedWorkloads, excused: set[ObjectRef]) -> Iterator[str]:
    """Yields what is harmless. `excused` workloads have their failure reported under a code of its own."""
    state, idle = workloads.state, []
    for workload in _short(state):
        if workload.ref in excused:
            continue
        pods = state.members(workload.ref)
        unready = [pod for pod in pods if pod.spec.node_name and not pod.ready]
        if isinstance(workload, DaemonSet):
            # Nothing on a node that is down needs its daemons.
            needed = [pod for pod in unready if pod.spec.node_name not in state.failed_nodes]
            idle += [workload.key] * (len(needed) < len(unready))
            unready = needed
        if unready := _unaccounted(unready, workloads.get(workload.ref)):
            _note_unready(workloads[workload.ref], unready)
        if len(pods) < workload.wanted and not _has_causes(workloads.get(workload.ref)):
            _note_absent(workloads[workload.ref], workload, workload.wanted - len(pods))
    _note_uncounted(workloads, excused)
    controllers.note_idle_jobs(workloads)
    for affected in workloads.values():
        rollouts.note_failing_revision(affected, StuckStarting, PodsNotReady)
    if idle:
        noun = "DaemonSet" if len(idle) == 1 else "DaemonSets"
        yield f"A node that is not ready has no use for its unready pods of {noun} {listed(idle)}."


def _note_uncounted(workloads: AffectedWorkloads, excused: set[ObjectRef]) -> None:
    """Failing pods that leave no count short: a rollout's surge, and those of Jobs, operators or no one."""
    state = workloads.state
    for ref in _suspects(state):
        workload = state.workload(ref)
        counted = workload and not isinstance(workload, Job)
        if ref in excused or (workload and counted and workload.status.replicas <= workload.wanted):
            continue
        pods = (pod for pod in state.members(ref) if pod.status.phase == "Running" and not pod.ready)
        hosted = (pod for pod in pods if pod.spec.node_name not in state.failed_nodes)
        failing = [pod for pod in hosted if _crashing(pod) or (counted and _fails_probe(pod, state))]
        if failing := _unaccounted(failing, workloads.get(ref)):
            _note_unready(workloads[ref], failing)


def _suspects(state: ClusterState) -> list[ObjectRef]:
    """Workloads with a pod that crashes, or with more pods than they want, in the order of their pods."""
    pods, snapshot = state.cluster.pods, state.snapshot
    crashing = {workload_ref(pod, snapshot) for pod in pods.samples if _crashing(pod)}
    workloads = (
        each for kind in KINDS.values() if issubclass(kind.type, Workload) for each in snapshot.all(kind.type)
    )
    found = crashing | {each.ref for each in workloads if each.status.replicas > each.wanted}
    return [ref for ref in by_workload(state.cluster)() if ref in found] if found else []


def _fails_probe(pod: Pod, state: ClusterState) -> bool:
    return bool(pod.status.condition("Ready")) and not _warming_up(pod, state)


def _crashing(pod: Pod) -> bool:
    for each in pod.status.container_statuses:
        if each.state.waiting and each.state.waiting.reason == "CrashLoopBackOff":
            return True
    return False


def _short(state: ClusterState) -> Iterator[Workload]:
    for kind in (Deployment, StatefulSet, DaemonSet, Rollout, ReplicaSet):
        for each in state.snapshot.all(kind):
            if state.ready(each) < each.wanted and _answers_for_pods(each):
                yield each


def _answers_for_pods(workload: Workload) -> bool:
    """A manifest that was never applied has neither a uid nor a status."""
    status = workload.status
    applied = workload.metadata.uid or status.observed_generation or status.conditions or status.replicas
    owned = isinstance(workload, ReplicaSet) and workload.controller
    return bool(applied or isinstance(workload, DaemonSet)) and not (owned or workload.terminating)


def _has_causes(affected: AffectedWorkload | None) -> bool:
    return bool(affected and affected.findings)


def _unaccounted(pods: list[Pod], affected: AffectedWorkload | None) -> list[Pod]:
    if not (pods and affected):
        return pods
    covered = {key for each in affected.findings for key in each.pods}
    return [pod for pod in pods if pod.key not in covered]


def _note_unready(affected: AffectedWorkload, pods: Sequence[Pod]) -> None:
    state = affected.state
    stranded = [pod for pod in pods if pod.spec.node_name in state.failed_nodes]
    hosted = [pod for pod in pods if pod.spec.node_name not in state.failed_nodes]
    for pod in stranded[:3]:
        (host,) = nodes.failed(state, pod.spec.node_name)
        affected.add([host.about([pod.key])], [_unready_since(pod)])
    failing = [pod for pod in hosted if not _warming_up(pod, state)]
    if failing:
        affected.add([_not_ready(affected.ref, failing)], map(_unready_since, failing))
    if stranded or failing:
        affected.falls_short(len(stranded) + len(failing), "unready")
    elif not affected.headline:
        evidence = [derived(hosted[0].ref, "unready since", str(_unready_since(hosted[0])), "inferred")]
        finding = Finding.of(PodsWarmingUp(affected.ref, len(hosted)), evidence, pods=(p.key for p in hosted))
        affected.add([finding], map(_unready_since, hosted))
        affected.falls_short(len(hosted), "warming")


def _unready_since(pod: Pod) -> datetime | None:
    ready = pod.status.condition("Ready")
    return (ready and ready.last_transition_time) or pod.placed_at


def _warming_up(pod: Pod, state: ClusterState) -> bool:
    statuses = pod.status.container_statuses + pod.status.init_container_statuses
    troubled = any(each.restart_count for each in statuses)
    return state.younger_than(pod.placed_at, WARM_UP) and not troubled


def _not_ready(ref: ObjectRef, pods: Sequence[Pod]) -> Finding:
    faults = [_fault(pod) for pod in pods[:20]]
    (commonest, _), *_ = Counter(fault[:2] for fault in faults).most_common(1)
    at = next(index for index, fault in enumerate(faults) if fault[:2] == commonest)
    ready = pods[at].status.condition("Ready")
    gates = _GATE.findall(ready.message) if ready and ready.reason == "ReadinessGatesNotReady" else []
    cause = PodsNotReady(ref, len(pods), pods[at].ref, *commonest, tuple(gates))
    return Finding.of(cause, [faults[at][2]], pods=(pod.key for pod in pods))


def _fault(pod: Pod) -> tuple[str, str, Evidence]:
    """The container that is not ready, its reason for waiting, and the field that says so."""
    for index, each in enumerate(pod.status.container_statuses):
        if waiting := each.state.waiting:
            path = (index, "state", "waiting", "reason")
            return each.name, waiting.reason, observe(pod, "status.containerStatuses", *path)
        if not each.ready and not each.state.terminated:
            return each.name, "", observe(pod, "status.containerStatuses", index, "ready")
    return "", "", derived(pod.ref, "Ready condition", "not true", "inferred")


def _note_absent(affected: AffectedWorkload, workload: Workload, number: int) -> None:
    if affected.state.snapshot.knows(Pod, workload.namespace) or not workload.status.replicas:
        controllers.note_uncreated(affected, workload, number)
    else:
        fact = derived(workload.ref, "ready pods", f"{workload.ready:,} of {workload.wanted:,}", "inferred")
        affected.add([Finding.of(PodsUnseen(workload.ref), [fact], "inferred")], ())
        affected.falls_short(workload.wanted - workload.ready, "unready")
