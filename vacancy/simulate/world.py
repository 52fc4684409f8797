"""A cluster left to run: the scheduler, the controllers and any drains, until nothing more happens."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.meta import Metadata
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import LimitRange
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.selectors import CORDON
from vacancy.cluster.workloads import CronJob, DaemonSet, Deployment, StatefulSet, Workload, WorkloadSpec
from vacancy.fit.cluster import GONE, WAITING, Cluster
from vacancy.simulate.admission import namespace_rules
from vacancy.simulate.budgets import Budgets
from vacancy.simulate.controllers.base import Replacer, WorkloadController
from vacancy.simulate.controllers.cron_job import CronJobController
from vacancy.simulate.controllers.daemon_set import DaemonSetController
from vacancy.simulate.controllers.deployment import DeploymentController
from vacancy.simulate.controllers.rollout import RolloutController
from vacancy.simulate.controllers.stateful_set import StatefulSetController
from vacancy.simulate.members import members, workload_by_row
from vacancy.simulate.placing import Scheduler
from vacancy.simulate.pod_template import template_of
from vacancy.simulate.population import Population
from vacancy.simulate.strategy import Chooser, Strategy

_CONTROLLERS: dict[type[Workload], type[WorkloadController]] = {
    Deployment: DeploymentController,
    Rollout: RolloutController,
    StatefulSet: StatefulSetController,
    DaemonSet: DaemonSetController,
}


class Eviction(NamedTuple):
    row: int
    node: int
    why: str
    preemptor: int | None = None


class World:
    """Rows of nodes and pods mean the same in `cluster` as in `before`; new ones follow them."""

    def __init__(self, before: Cluster, strategy: Strategy) -> None:
        self.before, self.cluster = before, before.fork()
        self.chooser = Chooser(strategy)
        self.population = Population(self.cluster, self.chooser)
        self.controllers: dict[ObjectRef, WorkloadController] = {}
        # Nothing here refers back to the World, so that it is freed at once: proofs make thousands.
        self.wanted = partial(_wanted, before, self.controllers)
        self.budgets = Budgets(self.cluster, self.population.ready, self.wanted)
        self._dormant: set[ObjectRef] = set()  # watched, with nothing to do until it loses a pod
        self._steady: dict[ObjectRef, bool] = before.remember("steady", dict)
        self.scheduler = Scheduler(self.cluster, self.chooser, before)
        self.workload = workload_by_row(before)
        self.evictions: list[Eviction] = []
        self.lost: list[int] = []  # bare pods, which nothing recreates
        self.unevicted: dict[int, str] = {}  # pods whose eviction has been asked for, and why

    def originally_wanted(self, ref: ObjectRef) -> int:
        return _wanted(self.before, {}, ref)

    def held_back(self) -> list[ObjectRef]:
        """Workloads short of pods that none waits for: a StatefulSet behind an ordinal that is not ready."""
        return [
            ref
            for ref, controller in self.controllers.items()
            if len(rows := controller.new + controller.old)
            < min(controller.replicas, len(members(self.before, ref)))
            and ref not in self.population.refused
            and WAITING not in self.cluster.node_of[np.array(rows, np.int64)]
        ]

    def watch(self, ref: ObjectRef) -> None:
        """As `controller`, but one that has nothing to do is made only when it is needed."""
        if ref not in self._steady:
            self._steady[ref] = _is_steady(ref, self._untouched)
        if self._steady[ref]:
            self._dormant.add(ref)
        else:
            self.controller(ref)

    @cached_property
    def _untouched(self) -> Population:
        return Population(self.before, self.chooser)

    def watches(self, ref: ObjectRef) -> bool:
        return ref in self.controllers or ref in self._dormant

    def controller(self, ref: ObjectRef, workload: Workload | None = None) -> WorkloadController:
        """Start simulating a workload's controller. Until then its pods are left as they are."""
        if ref not in self.controllers:
            rows = members(self.cluster, ref)
            found = workload or self.cluster.snapshot.find(ref)
            if isinstance(found, CronJob):
                workload = Workload(
                    "", found.metadata, replace(found.spec.job_template.spec, replicas=len(rows))
                )
            else:
                workload = (
                    found if isinstance(found, Workload) else self._inferred(ref, members(self.before, ref))
                )
            kind = (
                CronJobController
                if isinstance(found, CronJob)
                else _CONTROLLERS.get(type(workload), Replacer)
            )
            self.controllers[ref] = kind(ref, workload, rows, self.population)
        return self.controllers[ref]

    def _inferred(self, ref: ObjectRef, rows: list[int]) -> Workload:
        pods = [self.cluster.pods.items[row] for row in rows]
        newest = max(pods, key=lambda pod: pod.unplaced)
        spec = WorkloadSpec(self.originally_wanted(ref), template=template_of(newest))
        return (Deployment if ref.qualified_kind == "Deployment" else Workload)(
            "", Metadata(ref.name, ref.namespace), spec
        )

    def rewrite(self, row: int, pod: Pod) -> None:
        """Edit a waiting pod in place. It gets a new row, as other forks still see the old one."""
        self.cluster.remove(row)
        new_row = self.cluster.add(pod)
        if controller := self.controllers.get(self.workload(row)):
            (controller.old if row in controller.old else controller.new).append(new_row)

    def cordon(self, node: int, *, closed: bool = True) -> None:
        old = self.cluster.nodes.items[node]
        taints = tuple(taint for taint in old.spec.taints if closed or taint != CORDON)
        self.cluster.put_nodes([replace(old, spec=replace(old.spec, unschedulable=closed, taints=taints))])

    def drain(self, node: int) -> None:
        """As `kubectl drain`: the pods that a budget keeps are left in `unevicted`."""
        self.cordon(node)
        pods = self.cluster.pods.items
        self.unevicted |= {row: "drained" for row in self.cluster.rows_on(node) if not pods[row].daemon}
        self.settle()

    def remove_nodes(self, nodes: Sequence[int]) -> None:
        rows = np.flatnonzero(np.isin(self.cluster.node_of, nodes))
        leaving = self.cluster.pods.terminating[rows]
        for row in rows[~leaving].tolist():
            self.evict(row, "its node is gone")
        self.cluster.remove_nodes(nodes)
        self.population.note_deleted(rows[leaving].tolist())

    def ask_to_evict(self, row: int) -> None:
        """Evict a pod now, or as soon as its budget allows."""
        if self.budgets.forbidding(row):
            self.unevicted[row] = "evicted"
        else:
            self.evict(row, "evicted")

    def evict(self, row: int, why: str, preemptor: int | None = None) -> None:
        """Take a pod off its node, whatever the budgets say, and let its controller replace it."""
        pod = self.cluster.pods.items[row]
        self.unevicted.pop(row, None)
        if pod.terminating or (pod.daemon and self.cluster.node_of[row] >= 0):
            self.population.delete(row)
            return
        self.evictions.append(Eviction(row, int(self.cluster.node_of[row]), why, preemptor))
        if pod.controller is None and not pod.tabled:
            self.lost.append(row)
            self.population.delete(row)
        elif self.comes_back_changed(ref := self.workload(row), pod) and self.controller(ref).renews(row):
            self.population.delete(row)
        else:
            # The replacement would be just like it, so the same row stands for both.
            self.cluster.bind(row, WAITING)

    def comes_back_changed(self, ref: ObjectRef, pod: Pod) -> bool:
        snapshot = self.cluster.snapshot
        return self.watches(ref) or (
            isinstance(workload := snapshot.find(ref), Workload)
            and (
                isinstance(workload, StatefulSet | DaemonSet)
                or bool(snapshot.within(LimitRange, pod.namespace))
                or any(namespace_rules(snapshot, pod.namespace))
                or any(volume.ephemeral for volume in pod.spec.volumes)
            )
        )

    def _preempt(self, victim: int, preemptor: int) -> None:
        self.evict(victim, f"preempted by {self.cluster.pods.items[preemptor].key}", preemptor)

    def settle(self) -> None:
        while self._reconcile() | self._retry_evictions() | self._schedule():
            pass

    def _reconcile(self) -> bool:
        return sum(controller.reconcile() for controller in self.controllers.values()) > 0

    def _retry_evictions(self) -> bool:
        before = len(self.unevicted)
        for row, why in list(self.unevicted.items()):
            if self.cluster.node_of[row] == GONE:
                del self.unevicted[row]
            elif not self.budgets.forbidding(row):
                self.evict(row, why)
        return len(self.unevicted) < before

    def _schedule(self) -> bool:
        placed = self.scheduler.run(self.scheduler.queue(), self._preempt)
        self.population.started.update(placed)
        pods, snapshot = self.cluster.pods.items, self.cluster.snapshot
        for ref in dict.fromkeys(self.workload(row) for row in placed if not pods[row].spec.node_name):
            # A stalled rollout, or a StatefulSet's next ordinal, goes on once its waiting pod runs.
            if not self.watches(ref) and isinstance(snapshot.find(ref), Deployment | Rollout | StatefulSet):
                self.watch(ref)
        return bool(placed)


def _is_steady(ref: ObjectRef, population: Population) -> bool:
    """Whether it is a Deployment with just the pods that it wants, placed or not, all of one revision."""
    if type(found := population.cluster.snapshot.find(ref)) is not Deployment:
        return False
    controller = DeploymentController(ref, found, members(population.cluster, ref), population)
    return not controller.old and len(controller.new) == controller.replicas


def _wanted(before: Cluster, controllers: dict[ObjectRef, WorkloadController], ref: ObjectRef) -> int:
    if ref in controllers:
        return controllers[ref].replicas
    found = before.snapshot.find(ref)
    if isinstance(found, Workload):
        return found.wanted
    # In a rollout, the larger revision is the best guess at a count that was not collected.
    return max(Counter(before.pods.items[row].controller for row in members(before, ref)).values(), default=0)
