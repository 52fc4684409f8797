"""Rollouts that are certain to finish, with no simulation."""

from collections.abc import Iterator

from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.quantity import PODS
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.ports import host_ports
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.readiness.backlog import Backlog
from vacancy.readiness.cases import ReadinessCase, yes
from vacancy.readiness.effort import WorkLimit
from vacancy.readiness.headroom import Headroom
from vacancy.readiness.pod_classes import PodClasses
from vacancy.simulate.admission import refusals
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.controllers.deployment import fenceposts
from vacancy.simulate.doubts import controller_doubts
from vacancy.simulate.nodes import daemon_template, wants_daemon
from vacancy.simulate.quotas import Quotas
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.world import World


class RolloutProofs:
    def __init__(self, cluster: Cluster, backlog: Backlog, classes: PodClasses, effort: WorkLimit) -> None:
        self._cluster, self._backlog, self._classes, self._effort = cluster, backlog, classes, effort
        self._world = World(cluster, LEAST)  # never settled, so its controllers do nothing

    def restart(self, ref: str) -> ReadinessCase | None:
        if not self._backlog.harmless(0) or not self._effort.spend(3):
            return None
        controller = self._world.controller(ref)
        if any(controller_doubts(self._cluster, controller)):
            return None
        controller.roll_out(controller.template)
        return yes(ref) if self._beside(controller) or self._in_place(controller) else None

    def _beside(self, controller: WorkloadController) -> bool:
        """Whether the new pods all fit beside the old, even if waiting pods take what the old leave."""
        backlog, pod = self._backlog, controller.pod()
        return (
            isinstance(controller.workload, Deployment)
            and backlog.harmless(controller.replicas + len(controller.old))
            and not backlog.blocked_and_disruptive.unblocked_by(controller.old + backlog.leaving)
            and Headroom(pod, self._cluster).sure
            >= controller.replicas + len(controller.old) + backlog.schedulable
            and self._admitted(pod, controller.replicas)
        )

    def _admitted(self, pod: Pod, copies: int) -> bool:
        quotas = Quotas(self._cluster.snapshot)
        for _ in range(copies if self._cluster.snapshot.within(ResourceQuota, pod.namespace) else 0):
            if quotas.excesses(pod):
                return False
            quotas.charge(pod)
        return not any(refusals(pod, self._cluster.snapshot))

    def _in_place(self, controller: WorkloadController) -> bool:
        """Whether each old pod goes in turn, and leaves a place that a new one, and no other, takes."""
        ready = all(map(controller.population.ready, controller.old))
        if not (
            ready and self._unrivalled(controller) and self._makes_way(controller) and self._effort.spend(2)
        ):
            return False
        emptied = self._cluster.fork()
        for row in controller.old:
            emptied.remove(row)
        return all(
            new and self._suited(controller, new, rows, emptied)
            for new, rows in self._replacements(controller)
        )

    def _unrivalled(self, controller: WorkloadController) -> bool:
        backlog = self._backlog
        if (
            isinstance(controller.workload, DaemonSet)
            and controller.pod().priority > backlog.highest_priority
        ):
            return True  # its new pod heads the queue as soon as the old one is gone
        return not (backlog.schedulable or backlog.blocked.unblocked_by(controller.old))

    def _makes_way(self, controller: WorkloadController) -> bool:
        """A Deployment must be free to stop a pod first, and its extra pods must wait rather than preempt."""
        strategy = controller.workload.spec.strategy
        if isinstance(controller.workload, Rollout):
            return False
        if not isinstance(controller.workload, Deployment) or strategy.type == "Recreate":
            return True
        _, spare = fenceposts(strategy, controller.replicas)
        return spare > 0 and not Headroom(controller.pod(), self._cluster).may_preempt

    def _replacements(self, controller: WorkloadController) -> Iterator[tuple[Pod | None, list[int]]]:
        """Each new pod, with the old ones whose places it stands for."""
        if not isinstance(controller.workload, DaemonSet):
            classes = dict.fromkeys(self._classes.by_row[row] for row in controller.old)
            yield from ((group.recreated, group.rows) for group in classes)
            return
        cluster, new = self._cluster, controller.pod(template=daemon_template(controller.template))
        served = (cluster.count(controller.old) == wants_daemon(new.spec, cluster.nodes)).all()
        yield new if served and self._admitted(new, len(controller.old)) else None, controller.old

    def _suited(self, controller: WorkloadController, new: Pod, rows: list[int], emptied: Cluster) -> bool:
        cluster, room = self._cluster, Headroom(new, emptied)
        if not (room.known and room.local) or (
            room.hard_spreads and not self._confined(controller, room, rows)
        ):
            return False
        needs, nodes = room.verdict.requests | {PODS: 1}, cluster.node_of[rows]
        exclusive = any(_manners(new)) or any(volume.attaches for volume in new.spec.volumes)
        return (
            not (exclusive and (cluster.requested(PODS) - emptied.requested(PODS)).max() > 1)
            and all(_manners(cluster.pods.items[row]) == _manners(new) for row in rows)
            and all(cluster.pods.amounts(row) == needs for row in rows)
            and all((cluster.free(resource)[nodes] >= 0).all() for resource in needs)
            and bool(room.verdict.passing(SpreadSkew)[nodes].all())
        )

    def _confined(self, controller: WorkloadController, room: Headroom, rows: list[int]) -> bool:
        """A StatefulSet replaces one pod at a time: if none can change domain, each meets today's spread."""
        return (
            isinstance(controller.workload, StatefulSet)
            and len(room.wide_keys) == len(room.hard_spreads)
            and all((outlook := self._classes.alone(row)) and outlook.keeps_its_place for row in rows)
        )


def _manners(pod: Pod) -> tuple[object, ...]:
    return pod.spec.affinity.pod_anti_affinity.required, host_ports(pod, sidecars=True)
