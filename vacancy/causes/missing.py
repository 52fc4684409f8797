"""Pods that a controller wants and has not created."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from vacancy.causes.state import ClusterState
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.observe import observe
from vacancy.cluster.workloads import DaemonSet, Deployment, Job, ReplicaSet, StatefulSet, Workload


class FailedCreate(NamedTuple):
    """The API server's refusal, as the controller recorded it."""

    message: Evidence
    since: datetime | None


class MissingPods:
    def __init__(self, controller: Workload, number: int, state: ClusterState) -> None:
        self.controller, self.number, self.state = controller, number, state
        # `number` is 0 where only events name the controller.
        self.snapshot = state.snapshot
        owner = controller.controller_ref if isinstance(controller, ReplicaSet) else None
        self.workload = owner or controller.ref

    @cached_property
    def refusal(self) -> FailedCreate | None:
        controller = self.controller
        events = self.state.events.about(controller, "FailedCreate")[:1]
        for index, condition in enumerate(controller.status.conditions):
            if (condition.type, condition.status) == ("ReplicaFailure", "True"):
                since = condition.last_transition_time
                # The condition keeps its first message for as long as any failure lasts.
                later = [observe(e, "message") for e in events if (e.last_seen or EPOCH) > (since or EPOCH)]
                first = observe(controller, "status.conditions", index, "message")
                return FailedCreate(later[0] if later else first, since)
        if events and not isinstance(controller, ReplicaSet | Deployment):
            return FailedCreate(observe(events[0], "message"), events[0].first_seen)
        return None

    @property
    def is_creating(self) -> bool:
        """Whether the controller is trying to make a pod. ReplicaSets say so themselves when they fail."""
        controller, status = self.controller, self.controller.status
        if isinstance(controller, StatefulSet):
            parallel = controller.spec.pod_management_policy == "Parallel"
            return status.observed_generation > 0 and (parallel or controller.ready == status.replicas)
        # A Job with no count of completions starts no more pods once one has succeeded.
        draining = controller.spec.completions is None and status.succeeded > 0
        return isinstance(controller, Job | DaemonSet) and bool(controller.metadata.uid) and not draining


def missing_pods(state: ClusterState) -> Iterator[MissingPods]:
    """A ReplicaSet comes before its Deployment, which only repeats what it says."""
    for kind in (ReplicaSet, Deployment, StatefulSet, DaemonSet, Job):
        for controller in state.snapshot.all(kind):
            if (number := shortfall(controller)) > 0:
                yield MissingPods(controller, 0 if controller.from_events else number, state)


def shortfall(controller: Workload) -> int:
    status = controller.status
    if isinstance(controller, DaemonSet):
        return controller.wanted - status.current_number_scheduled
    if isinstance(controller, Deployment) and status.holds("ReplicaFailure"):
        return max(1, controller.wanted - status.replicas)
    return controller.wanted - (status.active if isinstance(controller, Job) else status.replicas)
