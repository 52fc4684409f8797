"""Placed pods, grouped so that identical replicas are studied once: what would happen if one had to move."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.workloads import StatefulSet
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import shape_key
from vacancy.fit.verdict import held
from vacancy.readiness.effort import Effort
from vacancy.readiness.room import Room
from vacancy.simulate.admission import pod_resources
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.world import World


class Prospect(NamedTuple):
    """What is kept of a `Room`, whose arrays are too large to keep for every workload."""

    havens: int
    openings: frozenset[int]  # two at most, which is enough to tell that a pod has another node
    intrusive: bool  # it may preempt, or close other nodes than its own


@dataclass(eq=False)
class Mover:
    world: World  # never changed
    effort: Effort
    pod: Pod
    rows: list[int]

    @cached_property
    def workload(self) -> str:
        return workload_ref(self.pod, self.world.before.snapshot)

    @cached_property
    def successor(self) -> Pod | None:
        """The pod that takes an evicted one's place. None unless it is one for one, and of the same size."""
        if not self.world.comes_back_changed(self.workload, self.pod):
            pod: Pod | None = self.pod
        else:
            pod = self.recreated or (self.pod if self._outlasts_rollout() else None)
        return None if pod is None or held(pod) else pod

    def _outlasts_rollout(self) -> bool:
        """Whether it is an old pod of a stalled Deployment, which its own ReplicaSet would replace."""
        if not self.effort.spend(2):
            return False
        trial = World(self.world.before, LEAST)
        controller, population = trial.controller(self.workload), trial.population
        starting = any(
            trial.cluster.node_of[row] >= 0 and not population.ready(row) for row in controller.new
        )
        return not (
            controller.renews(self.rows[0]) or starting or controller.reconcile() or population.refused
        )

    @cached_property
    def recreated(self) -> Pod | None:
        """The same, where it is made afresh from the workload's template."""
        if not self.effort.spend(2 + self.world.wanted(self.workload) / 50):
            return None
        trial = World(self.world.before, LEAST)
        controller, population = trial.controller(self.workload), trial.population
        if not steady(controller):
            return None
        population.delete(self.rows[0])
        controller.reconcile()
        if len(population.created) != 1 or len(population.deleted) != 1:
            return None
        new = trial.cluster.pods.items[population.created[0]]
        same_claims = trial.cluster.volumes.claims_of(new) == self.world.before.volumes.claims_of(self.pod)
        return new if same_claims and self._essence(new) == self._essence(self.pod) else None

    def _essence(self, pod: Pod) -> tuple[object, ...]:
        return (
            pod_resources(pod.spec),
            pod.priority,
            pod.spec.priority_class_name,
            self.world.budgets.covering(pod),
        )

    @cached_property
    def prospect(self) -> Prospect | None:
        if self.successor is None or not self.effort.spend(1.5):
            return None
        room = Room(self.successor, self.world.before)
        openings = frozenset(np.flatnonzero(room.openings)[:2].tolist())
        return Prospect(room.havens, openings, room.may_preempt or not room.local)

    @cached_property
    def evictable(self) -> bool | None:
        """None if a budget refuses now, but might not once another of its pods is ready."""
        budgets = self.world.budgets.forbidding(self.rows[0])
        if len(budgets) != 1:
            return not budgets
        covered = self.world.before.pods.matching(budgets[0].spec.selector, [self.pod.namespace]).tolist()
        population = self.world.population
        return False if all(map(population.ready, population.alive(covered))) else None


def steady(controller: WorkloadController) -> bool:
    """Whether it has just the pods that it wants, placed or not."""
    if controller.old or len(controller.new) != controller.replicas:
        return False
    ordinals = {f"{controller.workload.name}-{ordinal}" for ordinal in range(controller.replicas)}
    return not isinstance(controller.workload, StatefulSet) or ordinals == {
        controller.pods[row].name for row in controller.new
    }


def group_movers(cluster: Cluster, effort: Effort) -> dict[int, Mover]:
    """By row, every placed pod that is not being deleted."""
    world, pods = World(cluster, LEAST), cluster.pods
    groups: dict[tuple[bytes, bool, str, str], Mover] = {}
    by_row = {}
    for row in np.flatnonzero((cluster.node_of >= 0) & ~pods.terminating).tolist():
        pod = pods.items[row]
        ordinal = pod.name if (owner := pod.controller) and owner.kind == "StatefulSet" else ""
        key = (shape_key(pod), pod.ready, pod.status.phase, ordinal)
        by_row[row] = mover = groups.get(key) or groups.setdefault(key, Mover(world, effort, pod, []))
        mover.rows.append(row)
    return by_row
