"""The pods that wait already. Every what-if tries to place them too, so a shortcut must allow for them."""

from collections.abc import Sequence

import numpy as np

from vacancy.cluster.owners import workload_ref
from vacancy.cluster.quantity import PODS
from vacancy.cluster.selectors import CORDON
from vacancy.cluster.workloads import Deployment, StatefulSet
from vacancy.fit.arrays import Ints
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import alike
from vacancy.fit.verdict import held
from vacancy.remedies.readiness_effort import Effort
from vacancy.remedies.readiness_room import Room
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.world import World

_NEVER = 2**62


class Sleepers:
    """Pods that fit nowhere, kept as the least that must be freed on each node to let one in."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._least: dict[str, Ints] = {}

    def add(self, room: Room) -> None:
        # One shortfall per node is enough to keep a pod out; the slot of any departing pod ends a contest.
        left = room.allowed
        for resource, short in (*room.shortfalls.items(), (PODS, room.contested.astype(np.int64))):
            here = left & (short > 0)
            self._least[resource] = np.minimum(
                self._least.get(resource, _NEVER), np.where(here, short, _NEVER)
            )
            left = left & ~here

    def woken_by(self, leaving: Sequence[int]) -> bool:
        cluster, rows = self._cluster, np.array(leaving, np.int64)
        rows = rows[cluster.node_of[rows] >= 0]
        nodes, positions = np.unique(cluster.node_of[rows], return_inverse=True)
        return any(
            (np.bincount(positions, cluster.pods.requests(resource)[rows]) >= least[nodes]).any()
            for resource, least in self._least.items()
        )


class Backlog:
    def __init__(self, cluster: Cluster, effort: Effort) -> None:
        self._world = World(cluster, LEAST)
        self.shapes = [pods for pods in alike(cluster.waiting()) if not held(pods[0])]
        self.pods = len(cluster.waiting_rows())
        self.highest_priority = max((pods[0].priority for pods in self.shapes), default=-(2**31))
        # Whether every pod that might be placed would do no more than take room on its node.
        self.calm = not cluster.nominated and effort.spend(2 * len(self.shapes))
        self.restless = 0  # pods that might be placed although none leaves a node that stays open
        self.stirring: set[str] = set()  # their workloads
        self.sleepers, self.disruptive_sleepers = Sleepers(cluster), Sleepers(cluster)
        self.past_cordon = cluster.nodes.everywhere(False)  # where a drain would make room for one
        for pods in self.shapes:
            if self.calm:
                self._add(Room(pods[0], cluster), len(pods))

    def _add(self, room: Room, pods: int) -> None:
        workload = workload_ref(room.pod, room.cluster.snapshot)
        disruptive = room.may_preempt or not room.local or self._resumes(workload)
        if room.pod.spec.tolerates(CORDON):
            self.past_cordon |= room.allowed
        if room.openings.any():
            self.restless += pods
            self.stirring.add(workload)
            self.calm &= not disruptive
            return
        self.sleepers.add(room)
        if disruptive:
            self.disruptive_sleepers.add(room)

    def _resumes(self, workload: str) -> bool:
        """Whether its controller has more to do once a waiting pod runs."""
        if not isinstance(self._world.cluster.snapshot.find(workload), Deployment | StatefulSet):
            return False
        controller = self._world.controller(workload)
        return bool(controller.old) or len(controller.new) != controller.replicas
