"""The pods that wait already. Every what-if tries to place them too, so a shortcut must allow for them."""

from collections.abc import Sequence

import numpy as np

from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.quantity import PODS
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.selectors import CORDON
from vacancy.cluster.workloads import Deployment, StatefulSet
from vacancy.fit.arrays import Ints
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import alike
from vacancy.fit.verdict import held
from vacancy.readiness.effort import WorkLimit
from vacancy.readiness.headroom import Headroom
from vacancy.readiness.pod_classes import steady
from vacancy.simulate.admission import refusals
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.replicas import uncreated
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.world import World

_NEVER = 2**62


class BlockedPods:
    """Pods that fit nowhere, kept as the least that must be freed on each node to let one in."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._least: dict[str, Ints] = {}

    def add(self, room: Headroom) -> None:
        # One shortfall per node is enough to keep a pod out; the slot of any departing pod ends a contest.
        left = room.verdict.eligible
        for resource, short in (*room.shortfalls.items(), (PODS, room.contested.astype(np.int64))):
            here = left & (short > 0)
            self._least[resource] = np.minimum(
                self._least.get(resource, _NEVER), np.where(here, short, _NEVER)
            )
            left = left & ~here

    def unblocked_by(self, leaving: Sequence[int]) -> bool:
        cluster, rows = self._cluster, np.array(leaving, np.int64)
        rows = rows[cluster.node_of[rows] >= 0]
        nodes, positions = np.unique(cluster.node_of[rows], return_inverse=True)
        return any(
            (np.bincount(positions, cluster.pods.requests(resource)[rows]) >= least[nodes]).any()
            for resource, least in self._least.items()
        )


class Backlog:
    def __init__(self, cluster: Cluster, effort: WorkLimit) -> None:
        self._world = World(cluster, LEAST)
        self.pods = len(cluster.waiting_rows())
        self.shapes = [pods for pods in alike(cluster.waiting()) if not held(pods[0])]
        self.highest_priority = max((pods[0].priority for pods in self.shapes), default=-_NEVER)
        self.schedulable = 0  # the most nodes that pods may take although the what-if frees no room for them
        self.affected: set[ObjectRef] = set()  # the workloads whose pods or budgets they may affect
        self.moving: list[int] = []  # rows of the pods that may arrive on a node, or leave one
        self.leaving: list[int] = []  # pods that a rollout under way may stop
        self.blocked, self.blocked_and_disruptive = BlockedPods(cluster), BlockedPods(cluster)
        self.past_cordon = cluster.nodes.everywhere(False)  # where a drain would make room for one
        # The fewest sure nodes of any pod that would preempt or stall if it were left with none.
        self._fewest_sure = _NEVER if not cluster.nominated and effort.spend(2 * len(self.shapes)) else 0
        for pods in self.shapes:
            if self._fewest_sure:
                self._add(Headroom(pods[0], cluster), pods)
        if self.blocked_and_disruptive.unblocked_by(self.leaving):
            self._fewest_sure = 0

    def harmless(self, moving: int) -> bool:
        """Whether, with this many other pods on the move, these can do no more than take room."""
        return self._fewest_sure > moving + self.schedulable

    def _add(self, room: Headroom, pods: list[Pod]) -> None:
        workload = workload_ref(room.pod, room.cluster.snapshot)
        unfinished, intrusive = self._unfinished(workload), room.may_preempt or not room.local
        if room.pod.spec.tolerates(CORDON):
            self.past_cordon |= room.verdict.eligible
        if room.possible.any():
            self.schedulable += len(pods)
            self.moving += map(room.cluster.pods.row, pods)
            self.affected.add(workload)
            self._fewest_sure = min(self._fewest_sure, room.sure if intrusive or not room.known else _NEVER)
            if unfinished:
                self._resume(unfinished)
            return
        self.blocked.add(room)
        if intrusive or unfinished:
            self.blocked_and_disruptive.add(room)

    def _unfinished(self, workload: ObjectRef) -> WorkloadController | None:
        """Its controller, if that has more to do once a waiting pod runs."""
        if not isinstance(self._world.cluster.snapshot.find(workload), Deployment | Rollout | StatefulSet):
            return None
        controller = self._world.controller(workload)
        return None if steady(controller) else controller

    def _resume(self, controller: WorkloadController) -> None:
        world, pod, rows = self._world, controller.pod(), controller.old + controller.new
        snapshot = world.before.snapshot
        limited = snapshot.within(ResourceQuota, pod.namespace) or any(refusals(pod, snapshot))
        free_to_go = (
            isinstance(controller.workload, Deployment)
            and not limited
            and controller.ref not in uncreated(world.before)
        )
        self._fewest_sure = min(self._fewest_sure, Headroom(pod, world.before).sure if free_to_go else 0)
        self.highest_priority = max(self.highest_priority, pod.priority)
        self.schedulable += controller.replicas + len(rows)
        self.leaving += rows
        self.moving += rows
        for budget in world.budgets.covering(pod):
            covered = world.before.pods.matching(budget.spec.selector, [pod.namespace])
            self.affected.update(map(world.workload, covered.tolist()))
