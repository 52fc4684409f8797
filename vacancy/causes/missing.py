"""Pods that a controller wants and has not created."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from vacancy.causes.refusal_reports import CONTROLLERS, RefusalReport, overtaken, refusal_reports
from vacancy.causes.refusals import Check, refusing_check
from vacancy.causes.state import ClusterState
from vacancy.cluster.events import Event
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.meta import EPOCH, Condition, Metadata
from vacancy.cluster.observe import observe
from vacancy.cluster.owners import owner_chain
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload
from vacancy.simulate.admission import pod_from


class FailedCreate(NamedTuple):
    """The API server's refusal, as the controller recorded it."""

    message: Evidence
    since: datetime | None


class MissingPods:
    def __init__(self, controller: Workload, number: int, state: ClusterState) -> None:
        self.controller, self.number, self.state = controller, number, state
        # `number` is 0 where only events name the controller.
        self.snapshot = state.snapshot
        self.workload = _workload(controller, state)

    @cached_property
    def refusal(self) -> FailedCreate | None:
        """An event outlasts the failure, so it counts only while the controller is still trying."""
        controller = self.controller
        events = self.state.events.about(controller, "FailedCreate")[:1]
        for index, condition in enumerate(controller.status.conditions):
            if _is_refusal(condition):
                since = condition.last_transition_time
                # The condition keeps its first message for as long as any failure lasts.
                later = [observe(e, "message") for e in events if (e.last_seen or EPOCH) > (since or EPOCH)]
                first = observe(controller, "status.conditions", index, "message")
                return FailedCreate(later[0] if later else first, since)
        if not events or isinstance(controller, ReplicaSet | Deployment):
            return None
        trying = self.is_creating or not controller.status.observed_generation
        made = self.state.events.about(controller, "SuccessfulCreate")
        return _recorded(events[0]) if trying and not overtaken(events[0], made) else None

    @cached_property
    def _answer(self) -> tuple[Check, tuple[str, ...]] | None:
        return refusing_check(self.refusal.message.value) if self.refusal else None

    def refused_by(self, check: Check) -> tuple[str, ...]:
        """The parts of the recorded refusal, if it is this check's."""
        return self._answer[1] if self._answer and self._answer[0] == check else ()

    @property
    def recorded(self) -> list[Evidence]:
        return [self.refusal.message] if self.refusal else []

    @property
    def unrecorded(self) -> bool:
        """It is trying, and its events have expired or were not collected: only the objects can say why."""
        return self.is_creating and not self.refusal

    @cached_property
    def pod(self) -> Pod:
        """What admission would make of its template."""
        controller = self.controller
        return pod_from(controller.spec.template, controller.namespace, controller.name, self.snapshot)

    @property
    def since(self) -> datetime | None:
        if self.refusal:
            return self.refusal.since
        spec, status = self.controller.spec, self.controller.status
        held = status.condition("Suspended" if spec.suspend else "Progressing")
        return held.last_transition_time if held and (spec.suspend or spec.paused) else None

    @property
    def is_creating(self) -> bool:
        """Whether the controller is trying to make a pod. ReplicaSets say so themselves when they fail."""
        controller, status = self.controller, self.controller.status
        if isinstance(controller, StatefulSet):
            parallel = controller.spec.pod_management_policy == "Parallel"
            return status.observed_generation > 0 and (parallel or controller.ready == status.replicas)
        # A Job with no count of completions starts no more pods once one has succeeded.
        idle = controller.spec.suspend or (controller.spec.completions is None and status.succeeded > 0)
        return isinstance(controller, Job | DaemonSet) and bool(controller.metadata.uid) and not idle


class ReportedMissing(MissingPods):
    """A controller says that it was refused, and its counts are not known: a CronJob, for one."""

    def __init__(self, report: RefusalReport, state: ClusterState) -> None:
        ref = report.about
        super().__init__(
            state.workload(ref) or Workload(metadata=Metadata(ref.name, ref.namespace)), 0, state
        )
        parent = ObjectRef.of("Deployment", ref.name.rpartition("-")[0], ref.namespace)
        self.workload = parent if ref.kind == "ReplicaSet" and state.workload(parent) else ref
        self.refusal = FailedCreate(report.message, report.since)


def missing_pods(state: ClusterState) -> Iterator[MissingPods]:
    for kind in CONTROLLERS:
        live = (each for each in state.snapshot.all(kind) if not each.terminating)
        found = [
            MissingPods(each, 0 if each.from_events else number, state)
            for each in live
            if (number := shortfall(each) or _suspended(each, state)) > 0
        ]
        yield from _with_all_runs(found) if kind is Job else found
    yield from (ReportedMissing(each, state) for each in refusal_reports(state) if each.of_pods)


def _with_all_runs(jobs: list[MissingPods]) -> list[MissingPods]:
    """Any refused run of a CronJob speaks for the others."""
    refused, totals = [each for each in jobs if each.refusal], Counter[ObjectRef]()
    for each in refused:
        totals[each.workload] += each.number
    for each in refused:
        each.number = totals[each.workload]
    return jobs


def shortfall(controller: Workload) -> int:
    status = controller.status
    if isinstance(controller, DaemonSet):
        return controller.wanted - status.current_number_scheduled
    if isinstance(controller, Deployment):
        if any(map(_is_refusal, status.conditions)):
            return max(1, controller.wanted - status.replicas)
        if controller.spec.paused and status.observed_generation:
            return controller.wanted - status.updated_replicas
    return controller.wanted - (status.active if isinstance(controller, Job) else status.replicas)


def _suspended(job: Workload, state: ClusterState) -> int:
    """The pods of a suspended Job. An operator that owns one resumes it by its own rules."""
    applied = job.status.holds("Suspended") or state.snapshot.from_text  # describe prints no conditions
    if not (job.spec.suspend and applied):
        return 0
    owner = job.controller
    if (owner and owner.qualified_kind != "CronJob") or job.spec.managed_by:
        return 0
    return min(filter(None, (job.spec.parallelism, job.spec.completions)), default=1)


def _workload(controller: Workload, state: ClusterState) -> ObjectRef:
    owners = owner_chain(controller, state.snapshot) if isinstance(controller, ReplicaSet | Job) else []
    return owners[-1 if isinstance(controller, Job) else 0] if owners else controller.ref


def _is_refusal(condition: Condition) -> bool:
    failing = (condition.type, condition.status) == ("ReplicaFailure", "True")
    return failing or condition.reason == "ReplicaSetCreateError"


def _recorded(event: Event) -> FailedCreate:
    return FailedCreate(observe(event, "message"), event.first_seen)
