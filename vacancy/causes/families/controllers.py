"""Pods that were never created, although nothing is known to have refused them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import ClassVar

from vacancy.causes.affected import AffectedWorkload, AffectedWorkloads
from vacancy.causes.families import nodes
from vacancy.causes.leases import Lapse, lapse_of
from vacancy.causes.missing import MissingPods, shortfall
from vacancy.causes.state import ClusterState
from vacancy.causes.words import WorkloadCause, capital
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Job, Workload
from vacancy.findings.advice import Advice
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.simulate.members import by_workload

CONTROLLER_MANAGER = "kube-controller-manager"
_MOMENT = timedelta(minutes=1)
_LONGEST_BACKOFF = timedelta(minutes=10)  # of a Job between failed pods


@dataclass(frozen=True)
class NotCreated(WorkloadCause):
    unobserved: bool = False  # its controller has not acted on its latest spec

    code = "not-created"
    role = Role.BLOCKER
    nodes_help = False
    advice: ClassVar[tuple[Advice, ...]] = (
        Advice("find-refusal {workload}", "Find why the pods of {workload} were not created", "pods-run"),
    )
    lesson = ""

    def summary(self, voice: Voice) -> str:
        hint = "" if self.unobserved else " Events last an hour, so a refusal may have expired."
        return f"{self.clause(voice)}.{hint}"

    def brief(self, voice: Voice) -> str:
        return f"{self.its(voice)} {self._idle(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)}'s {self._idle(voice)}"

    def _idle(self, voice: Voice) -> str:
        if self.unobserved:
            return f"controller {voice.have()} not acted on its latest change"
        return f"controller {voice.have()} not created every pod, and the input does not show why"


@dataclass(frozen=True)
class AboutToBeCreated(NotCreated):
    failed: int = 0  # a Job's pods

    by_design = transient = True
    advice = ()

    def summary(self, voice: Voice) -> str:
        return f"{self.clause(voice)}."

    def _idle(self, voice: Voice) -> str:
        if self.failed:
            return f"controller {voice.be()} waiting to retry after {count(self.failed, 'failed pod')}"
        return f"controller {voice.have()} had under a minute to create its pods"


@dataclass(frozen=True)
class ControllerManagerDown(Cause):
    lapse: Lapse

    code = "controller-manager-down"
    role = Role.BLOCKER
    nodes_help = False
    rank = 5
    shared = general = True
    advice = (Advice("watch-controller-manager", "Alert when kube-controller-manager has no leader"),)
    lesson = "Running pods outlive the control plane, so its failure shows only when something must change."

    def summary(self, voice: Voice) -> str:
        return f"{self.brief(voice)} Without it no Deployment, StatefulSet, DaemonSet or Job gets a pod."

    def brief(self, voice: Voice) -> str:
        return f"{capital(self.clause(voice))}: {self.lapse.words(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"the {CONTROLLER_MANAGER} {voice.be()} not working"


@dataclass(frozen=True)
class OldPodLingers(WorkloadCause):
    pod: ObjectRef
    node: str
    finalizers: tuple[str, ...]

    code = "old-pod-lingers"
    role = Role.BLOCKER
    nodes_help = False
    rank = 32
    advice: ClassVar[tuple[Advice, ...]] = (
        Advice("slow-termination {workload}", "Find why a pod of {workload} was slow to go", "no-relapse"),
    )
    lesson = (
        "A StatefulSet never replaces a pod that may still run, so a silent node stops it until someone acts."
    )

    def summary(self, voice: Voice) -> str:
        held = f" Finalizer {listed(self.finalizers)} {voice.pick('holds', 'held')} it." * bool(
            self.finalizers
        )
        return f"{self.clause(voice)}{f' on {self.node}' * bool(self.node)}.{held}"

    def brief(self, voice: Voice) -> str:
        return f"{self.it(voice)} {self._waits(voice)}."

    def clause(self, voice: Voice) -> str:
        return f"{self.name(voice)} {self._waits(voice)}"

    def _waits(self, voice: Voice) -> str:
        return (
            f"{voice.pick('gets', 'got')} no new pod while its old one, {self.own(voice, self.pod.name)}, "
            f"{voice.be()} still terminating"
        )


@dataclass(frozen=True)
class OldPodStopping(OldPodLingers):
    """Its grace period has not run out."""

    by_design = transient = True
    advice = ()


def note_uncreated(affected: AffectedWorkload, workload: Workload, number: int) -> None:
    state = affected.state
    pods = (state.cluster.pods.items[row] for row in by_workload(state.cluster).get(workload.ref))
    if old := next((pod for pod in pods if pod.terminating), None):
        affected.add([_lingering(affected.ref, old, state)], [old.metadata.deletion_timestamp])
    else:
        affected.add([_not_created(affected.ref, workload, state)], ())
    affected.falls_short(number, "uncreated")


def note_idle_jobs(workloads: AffectedWorkloads) -> None:
    state = workloads.state
    for job in state.snapshot.all(Job):
        if (number := shortfall(job)) > 0 and not (job.terminating or job.spec.managed_by or _ending(job)):
            missing = MissingPods(job, number, state)
            if missing.is_creating and missing.workload not in workloads:
                note_uncreated(workloads[missing.workload], job, number)


def _ending(job: Job) -> bool:
    return job.status.holds("SuccessCriteriaMet") or job.status.holds("FailureTarget")


def _lingering(ref: ObjectRef, pod: Pod, state: ClusterState) -> Finding:
    host = nodes.failed(state, pod.spec.node_name)
    overdue = host or state.older_than(pod.metadata.deletion_timestamp, _MOMENT)
    cause = (OldPodLingers if overdue else OldPodStopping)(
        ref, pod.ref, pod.spec.node_name, pod.metadata.finalizers
    )
    return Finding.of(cause, [observe(pod, "metadata.deletionTimestamp")], because=host, pods=[pod.key])


def _not_created(ref: ObjectRef, workload: Workload, state: ClusterState) -> Finding:
    evidence = [derived(workload.ref, "pods wanted", f"{workload.wanted:,}", "inferred")]
    built_in = not isinstance(workload, Rollout)
    lapse, facts = lapse_of(CONTROLLER_MANAGER, state) if built_in else (None, [])
    failed = workload.status.failed
    if not lapse and _recent(workload, _LONGEST_BACKOFF if failed else _MOMENT, state):
        return Finding.of(AboutToBeCreated(ref, failed=failed), evidence, "inferred")
    observed = workload.status.observed_generation
    unobserved = built_in and not isinstance(workload, Job) and observed < workload.metadata.generation
    manager = ObjectRef.of("Controller", CONTROLLER_MANAGER)
    deeper = [Finding.of(ControllerManagerDown(manager, lapse), facts)] if lapse else []
    return Finding.of(NotCreated(ref, unobserved or bool(lapse)), evidence, "inferred", because=deeper)


def _recent(workload: Workload, within: timedelta, state: ClusterState) -> bool:
    moments: list[datetime | None] = [workload.metadata.creation_timestamp]
    moments += [
        each.last_seen for each in state.events.about(workload, "ScalingReplicaSet", "SuccessfulCreate")
    ]
    return any(state.younger_than(moment, within) for moment in moments)
