"""Each workload's placed and missing pods, before and after a simulation."""

from enum import Enum, auto

import numpy as np
from msgspec import Struct

from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet, Workload
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.simulate.members import members
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.world import World


class Replicas(Struct):
    wanted: int
    placed: int
    pending: int
    old: int | None = None  # pods still on an earlier revision, if its controller was simulated
    missing: int = 0  # wanted and not placed. A stalled rollout's extra pod counts, waiting or refused


class WorkloadOutcome(Struct):
    workload: ObjectRef
    before: Replicas
    after: Replicas

    @property
    def gained(self) -> int:
        """How many fewer pods it lacks. Replacing waiting pods with fewer that wait gains nothing."""
        before, after = self.before, self.after
        fewer = max(0, before.missing - after.missing)
        real = max(0, after.placed - before.placed + before.wanted - after.wanted)
        return min(fewer, real) if after.missing else fewer

    @property
    def harmed(self) -> bool:
        return self.after.missing > self.before.missing


class Uncreated(Enum):
    """Why a workload's pods are not being created."""

    REFUSED = auto()  # by a quota, or something else that admission simulates
    UNEXPLAINED = auto()  # the simulated controller would create them, so a webhook or the like is in the way
    WAITING = auto()  # for an earlier pod, or for the controller's first look


def uncreated(cluster: Cluster) -> dict[ObjectRef, Uncreated]:
    def find() -> dict[ObjectRef, Uncreated]:
        kinds = (Deployment, Rollout, StatefulSet, DaemonSet)
        workloads = (each for kind in kinds for each in cluster.snapshot.all(kind))
        return {each.ref: _why(each, cluster) for each in workloads if _is_short(each, cluster)}

    return cluster.remember("uncreated", find)


def _is_short(workload: Workload, cluster: Cluster) -> bool:
    if workload.status.holds("ReplicaFailure"):
        return cluster.snapshot.knows(Pod, workload.namespace)
    return (
        workload.ready < workload.wanted
        and cluster.snapshot.knows(Pod, workload.namespace)
        and len(members(cluster, workload.ref)) < workload.wanted
    )


def _why(workload: Workload, cluster: Cluster) -> Uncreated:
    world = World(cluster, LEAST)
    world.controller(workload.ref).reconcile()
    if not world.population.created:
        return Uncreated.REFUSED if world.population.refused else Uncreated.WAITING
    tried = workload.status.observed_generation or workload.status.conditions
    return Uncreated.UNEXPLAINED if tried else Uncreated.WAITING


def workload_outcomes(world: World) -> list[WorkloadOutcome]:
    """Of every workload that lacks pods, or that the simulation touched. Those that wait most come first."""
    before, after, short = world.before, world.cluster, uncreated(world.before)
    touched = (*world.population.started, *after.waiting_rows(), *before.waiting_rows(), *world.lost)
    found = []
    for ref in sorted({*map(world.workload, touched), *world.controllers, *short}):
        controller = world.controller(ref) if world.watches(ref) else None
        was = _replicas(before, ref, world.originally_wanted(ref), refused=ref in short)
        refused = ref in (world.population.refused if controller else short)
        now = _replicas(after, ref, world.wanted(ref), refused=refused)
        now.old = len(controller.old) if controller else None
        found.append(WorkloadOutcome(ref, was, now))
    return sorted(found, key=lambda each: (-each.after.pending, -each.before.pending))


def _replicas(cluster: Cluster, ref: ObjectRef, wanted: int, *, refused: bool) -> Replicas:
    nodes = cluster.node_of[np.array(members(cluster, ref), np.int64)]
    placed, pending = int(np.count_nonzero(nodes >= 0)), int(np.count_nonzero(nodes == WAITING))
    return Replicas(wanted, placed, pending, missing=max(wanted - placed, pending, int(refused)))
