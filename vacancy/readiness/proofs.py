"""Answers that need no simulation. Each is certain, or else None: never a guess."""

from collections import Counter
from functools import cached_property

import numpy as np

from vacancy.cluster.owners import short_name, workload_ref
from vacancy.cluster.quantity import CPU, MEMORY, PODS, describe, figure
from vacancy.cluster.selectors import CORDON
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Ints
from vacancy.fit.cluster import Cluster
from vacancy.readiness.backlog import Backlog
from vacancy.readiness.movers import Mover
from vacancy.readiness.trials import Case, yes


class NodeProofs:
    def __init__(self, cluster: Cluster, backlog: Backlog, movers: dict[int, Mover]) -> None:
        self._cluster, self._backlog, self._movers = cluster, backlog, movers

    def lose(self, name: str) -> Case | None:
        return self._vacate(name, draining=False)

    def drain(self, name: str) -> Case | None:
        return self._vacate(name, draining=True)

    def _leaving(self, node: int) -> list[Mover]:
        daemon = self._cluster.pods.daemon
        return [
            self._movers[row]
            for row in self._cluster.rows_on(node)
            if row in self._movers and not daemon[row]
        ]

    def _vacate(self, name: str, *, draining: bool) -> Case | None:
        node, backlog = self._cluster.nodes.row[name], self._backlog
        leaving = self._leaving(node)
        if bare := _bare(name, leaving):
            return bare
        if not backlog.calm(len(leaving)) or (draining and backlog.past_cordon[node]):
            return None
        prospects = {mover: mover.prospect for mover in leaving if mover.prospect}
        if any(mover not in prospects or mover.workload in backlog.stirring for mover in leaving):
            return None
        doubtful = {m: p for m, p in prospects.items() if p.havens <= len(leaving) + backlog.restless}
        if any(prospect.intrusive for prospect in doubtful.values()):
            return None
        for mover, prospect in doubtful.items():
            may_stay = draining and (mover.successor or mover.pod).spec.tolerates(CORDON)
            if prospect.openings <= {node} and not may_stay and not backlog.leaving:
                return Case(name, "no", f"No other node can take a pod of {short_name(mover.workload)}.")
        evictable = {mover.evictable: mover for mover in leaving} if draining else {}
        if blocked := evictable.get(False):
            return Case(name, "no", f"A budget allows no eviction of {short_name(blocked.workload)}.")
        return None if doubtful or None in evictable else yes(name)

    def lose_zone(self, zone: str) -> Case | None:
        nodes = self._cluster.nodes
        lost = np.array([node.zone == zone for node in nodes.items])
        if bare := _bare(
            zone, [mover for node in np.flatnonzero(lost).tolist() for mover in self._leaving(node)]
        ):
            return bare
        for resource in (CPU, MEMORY, PODS):
            room = np.maximum(nodes.allocatable(resource), self._cluster.requested(resource))
            offered = sum(room[~lost].tolist())
            needed = self._demand[resource] + sum(self._reserved(resource)[~lost].tolist())
            if needed > offered:
                amounts = (
                    f"{describe(resource, needed)}, and the other zones have {figure(resource, offered)}"
                )
                return Case(zone, "no", f"Its pods cannot all move: the cluster's pods need {amounts}.")
        return None

    @cached_property
    def _demand(self) -> Counter[str]:
        """What must stay placed. A workload with a waiting pod may be about to shrink, so it is left out."""
        total = Counter[str]()
        unsettled = {workload_ref(pod, self._cluster.snapshot) for pod in self._cluster.waiting()}
        for mover in dict.fromkeys(self._movers.values()):
            if not (mover.pod.daemon or mover.workload in unsettled) and mover.successor:
                needs = self._cluster.pods.needs(mover.pod) | {PODS: 1}
                total.update({name: need * len(mover.rows) for name, need in needs.items()})
        return total

    def _reserved(self, resource: str) -> Ints:
        """Per node, what is held by DaemonSet pods that nothing can preempt."""
        pods = self._cluster.pods
        highest = pods.priority[~pods.daemon | (self._cluster.node_of < 0)].max(initial=0)
        return self._cluster.total(pods.requests(resource) * (pods.daemon & (pods.priority >= highest)))


def _bare(target: str, leaving: list[Mover]) -> Case | None:
    bare = [mover.pod.key for mover in leaving if mover.pod.controller is None]
    return Case(target, "no", f"No controller would recreate {listed(bare, 3)}.") if bare else None
