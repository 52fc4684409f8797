"""Rollouts that are certain to finish or to stall, with no simulation."""

from collections.abc import Iterator
from functools import reduce
from operator import and_

import numpy as np

from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import ResourceQuota
from vacancy.cluster.quantity import PODS
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.fit.arrays import Mask
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fit.filters.dynamic_resources import wants_devices
from vacancy.fit.filters.ports import host_ports
from vacancy.fit.filters.spread import SpreadSkew, spread_selector
from vacancy.fit.profile import open_to
from vacancy.readiness.backlog import Backlog
from vacancy.readiness.cases import ReadinessCase, yes
from vacancy.readiness.effort import WorkLimit
from vacancy.readiness.headroom import Headroom
from vacancy.readiness.pod_classes import PodClasses
from vacancy.simulate.admission import refusals
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.controllers.deployment import fenceposts
from vacancy.simulate.doubts import controller_doubts, template_doubt
from vacancy.simulate.nodes import daemon_template, wants_daemon
from vacancy.simulate.quotas import Quotas
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.world import World


class RolloutProofs:
    def __init__(self, cluster: Cluster, backlog: Backlog, classes: PodClasses, effort: WorkLimit) -> None:
        self._cluster, self._backlog, self._classes, self._effort = cluster, backlog, classes, effort
        self._world = World(cluster, LEAST)  # never settled, so its controllers do nothing

    def restart(self, ref: ObjectRef) -> ReadinessCase | None:
        if not self._backlog.harmless(0) or not self._effort.spend(1.5):
            return None
        controller = self._world.controller(ref)
        if any(controller_doubts(self._cluster, controller)) or template_doubt(self._cluster, ref):
            return None
        controller.roll_out(controller.template)
        room = self._room(controller)
        if self._beside(controller, room):
            return yes(ref)
        if self._piles_up(controller, room):
            return ReadinessCase(
                ref, "no", "Its new pods could all go to one domain only, which its spread forbids."
            )
        if not self._one_by_one(controller, room):
            return None
        if (let_back := self._let_back(controller, room)) is False and not room.may_preempt:
            return ReadinessCase(
                ref, "no", "Its spread would keep a pod out of the zone that holds its volume."
            )
        return yes(ref) if self._in_place(controller, spreads_allow=bool(let_back)) else None

    def _room(self, controller: WorkloadController) -> Headroom:
        """For a new pod. Its affinity holds if it counts only placed pods, of workloads that are at rest."""
        room = Headroom(controller.pod(), self._cluster)
        counted, selectors = room.counted_by_affinity, [term.label_selector for term in room.wide_terms]
        room.affinity_holds = bool(selectors) and not (
            any(selector and selector.matches(room.pod.labels) for selector in selectors)
            or (self._cluster.node_of[counted] == WAITING).any()
            or np.isin(counted, controller.old + self._backlog.moving).any()
        )
        return room

    def _beside(self, controller: WorkloadController, room: Headroom) -> bool:
        """Whether the new pods all fit beside the old, even if waiting pods take what the old leave."""
        backlog = self._backlog
        return (
            isinstance(controller.workload, Deployment | Rollout)
            and backlog.harmless(controller.replicas + len(controller.old))
            and not backlog.blocked_and_disruptive.unblocked_by(controller.old + backlog.leaving)
            and room.sure >= controller.replicas + len(controller.old) + backlog.schedulable
            and self._admitted(room.pod, controller.replicas)
        )

    def _piles_up(self, controller: WorkloadController, room: Headroom) -> bool:
        """Whether the last new pod would find the rest in its only domain, and only the surge elsewhere."""
        if not (isinstance(controller.workload, Deployment) and len(room.wide_spreads) == 1 and room.known):
            return False
        (spread,), counted = room.wide_spreads, room.counted_by_spreads
        surge, _ = fenceposts(controller.workload.spec.strategy, controller.replicas)
        selector, codes = (
            spread_selector(spread, room.pod),
            self._cluster.nodes.column(spread.topology_key).codes,
        )
        return (
            controller.replicas - surge > spread.max_skew
            and bool(selector and not selector.empty and selector.matches(room.pod.labels))
            and set(controller.population.alive(counted.tolist())) <= set(controller.old)
            and len(np.unique(codes[room.verdict.eligible])) == 1
            and len(np.unique(codes[self._nodes_counted(room)])) > 1
        )

    def _nodes_counted(self, room: Headroom) -> Mask:
        """Some of those that its spreads count, whatever their policies."""
        keyed = [self._cluster.nodes.column(each.topology_key).present for each in room.hard_spreads]
        return reduce(and_, keyed, open_to(room.pod.spec, self._cluster))

    def _admitted(self, pod: Pod, copies: int) -> bool:
        quotas = Quotas(self._cluster.snapshot)
        for _ in range(copies if self._cluster.snapshot.within(ResourceQuota, pod.namespace) else 0):
            if quotas.excesses(pod):
                return False
            quotas.charge(pod)
        return not any(refusals(pod, self._cluster.snapshot))

    def _one_by_one(self, controller: WorkloadController, room: Headroom) -> bool:
        """Whether each old pod goes in turn, and no other pod takes the place that it leaves."""
        ready = all(map(controller.population.ready, controller.old))
        return (
            ready
            and self._unrivalled(controller, room)
            and self._makes_way(controller, room)
            and self._effort.spend(1)
        )

    def _let_back(self, controller: WorkloadController, room: Headroom) -> bool | None:
        """If none of a StatefulSet's pods can change domain, each meets the spread as it is today."""
        if not isinstance(controller.workload, StatefulSet) or room.hard_spreads != room.wide_spreads:
            return None
        if controller.workload.spec.update_strategy.rolling_update.partition:
            return None
        found = {
            outlook.let_back if (outlook := self._classes.alone(row)) else None for row in controller.old
        }
        return None if None in found else all(found)

    def _in_place(self, controller: WorkloadController, *, spreads_allow: bool) -> bool:
        """Whether each new pod fits where an old one was."""
        emptied = self._cluster.fork()
        for row in controller.old:
            emptied.remove(row)
        return all(
            new
            and self._suited(room := Headroom(new, emptied), rows)
            and (spreads_allow or not room.hard_spreads)
            for new, rows in self._replacements(controller)
        )

    def _unrivalled(self, controller: WorkloadController, room: Headroom) -> bool:
        backlog = self._backlog
        if isinstance(controller.workload, DaemonSet) and room.pod.priority > backlog.highest_priority:
            return True  # its new pod heads the queue as soon as the old one is gone
        return not (backlog.schedulable or backlog.blocked.unblocked_by(controller.old))

    def _makes_way(self, controller: WorkloadController, room: Headroom) -> bool:
        """A Deployment must be free to stop a pod first, and its extra pods must wait rather than preempt."""
        strategy = controller.workload.spec.strategy
        if isinstance(controller.workload, Rollout):
            return False
        if not isinstance(controller.workload, Deployment) or strategy.type == "Recreate":
            return True
        _, spare = fenceposts(strategy, controller.replicas)
        return spare > 0 and not room.may_preempt

    def _replacements(self, controller: WorkloadController) -> Iterator[tuple[Pod | None, list[int]]]:
        """Each new pod, with the old ones whose places it stands for."""
        if not isinstance(controller.workload, DaemonSet):
            classes = dict.fromkeys(self._classes.by_row[row] for row in controller.old)
            yield from ((group.recreated, group.rows) for group in classes)
            return
        cluster, new = self._cluster, controller.pod(template=daemon_template(controller.template))
        served = (cluster.count(controller.old) == wants_daemon(new.spec, cluster.nodes)).all()
        yield new if served and self._admitted(new, len(controller.old)) else None, controller.old

    def _suited(self, room: Headroom, rows: list[int]) -> bool:
        cluster, new, emptied = self._cluster, room.pod, room.cluster
        if not (self._effort.spend(1) and room.known and room.local):
            return False
        needs, nodes = room.verdict.requests | {PODS: 1}, cluster.node_of[rows]
        exclusive = any(_exclusions(new)) or any(volume.attaches for volume in new.spec.volumes)
        exclusive |= wants_devices(new, cluster)
        return (
            not (exclusive and (cluster.requested(PODS) - emptied.requested(PODS)).max() > 1)
            and all(_exclusions(cluster.pods.items[row]) == _exclusions(new) for row in rows)
            and all(cluster.pods.amounts(row) == needs for row in rows)
            and all((cluster.free(resource)[nodes] >= 0).all() for resource in needs)
            and bool(room.verdict.passing(SpreadSkew)[nodes].all())
        )


def _exclusions(pod: Pod) -> tuple[object, ...]:
    return pod.spec.affinity.pod_anti_affinity.required, host_ports(pod, sidecars=True)
