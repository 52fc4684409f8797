"""Answers that need no simulation. Each is certain, or else None: never a guess."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

import numpy as np

from vacancy.cluster.owners import workload_ref
from vacancy.cluster.quantity import CPU, MEMORY, PODS, describe, figure
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.selectors import CORDON
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Ints
from vacancy.fit.cluster import Cluster
from vacancy.readiness.backlog import Backlog
from vacancy.readiness.cases import ReadinessCase, final_no, yes
from vacancy.readiness.headroom import Headroom
from vacancy.readiness.pod_classes import Outlook, PodClass, PodClasses

_MOST_ASKED = 20  # of a zone's pods with volumes: nearly always the first is tied to it


class NodeProofs:
    def __init__(self, cluster: Cluster, backlog: Backlog, classes: PodClasses) -> None:
        self._cluster, self._backlog, self._classes = cluster, backlog, classes

    def lose(self, name: str) -> ReadinessCase | None:
        return self._vacate(name, draining=False)

    def drain(self, name: str) -> ReadinessCase | None:
        return self._vacate(name, draining=True)

    def _leaving(self, node: int) -> dict[int, PodClass]:
        daemon, by_row = self._cluster.pods.daemon, self._classes.by_row
        return {row: by_row[row] for row in self._cluster.rows_on(node) if row in by_row and not daemon[row]}

    def _vacate(self, name: str, *, draining: bool) -> ReadinessCase | None:
        node, backlog = self._cluster.nodes.row[name], self._backlog
        leaving = self._leaving(node)
        if bare := _bare(name, leaving.values()):
            return bare
        if not backlog.harmless(len(leaving)) or (draining and backlog.past_cordon[node]):
            return None
        if (doubtful := self._short_of_nodes(leaving)) is None:
            return None
        for group, outlook in doubtful:
            may_stay = draining and (group.successor or group.pod).spec.tolerates(CORDON)
            if outlook.possible <= {node} and not may_stay and not backlog.leaving:
                return ReadinessCase(name, "no", f"No other node can take a pod of {group.workload.name}.")
        evictable = {group.evictable: group for group in leaving.values()} if draining else {}
        if blocked := evictable.get(False):
            return final_no(name, f"A budget allows no eviction of {blocked.workload.name}.")
        return None if doubtful or None in evictable else yes(name)

    def _short_of_nodes(self, leaving: dict[int, PodClass]) -> list[tuple[PodClass, Outlook]] | None:
        """The pods that are not sure of a node. None if what one of them does could affect the others."""
        rivals, found = len(leaving) + self._backlog.schedulable, []
        for row, group in leaving.items():
            if (outlook := group.outlook) is None or group.workload in self._backlog.affected:
                return None
            if outlook.sure <= rivals and (outlook := self._classes.alone(row) or outlook).sure <= rivals:
                if outlook.intrusive:
                    return None
                found.append((group, outlook))
        return found

    def lose_zone(self, zone: str) -> ReadinessCase | None:
        nodes = self._cluster.nodes
        lost = np.array([node.zone == zone for node in nodes.items])
        leaving = {
            group: None for node in np.flatnonzero(lost).tolist() for group in self._leaving(node).values()
        }
        if bare := _bare(zone, leaving):
            return bare
        for group in islice((each for each in leaving if self._has_claims(each)), _MOST_ASKED):
            room = Headroom(group.successor or group.pod, self._cluster)
            if group.successor and room.known and not (room.verdict.eligible & ~lost).any():
                return ReadinessCase(zone, "no", f"No other zone can take a pod of {group.workload.name}.")
        for resource in (CPU, MEMORY, PODS):
            held = np.maximum(nodes.allocatable(resource), self._cluster.requested(resource))
            offered = sum(held[~lost].tolist())
            needed = self._demand[resource] + sum(self._reserved(resource)[~lost].tolist())
            if needed > offered:
                amounts = (
                    f"{describe(resource, needed)}, and the other zones have {figure(resource, offered)}"
                )
                return ReadinessCase(
                    zone, "no", f"Its pods cannot all move: the cluster's pods need {amounts}."
                )
        return None

    def _has_claims(self, group: PodClass) -> bool:
        return group.workload not in self._unsettled and bool(self._cluster.volumes.claims_of(group.pod))

    @cached_property
    def _unsettled(self) -> set[ObjectRef]:
        """A workload with a waiting pod may be about to shrink."""
        return {workload_ref(pod, self._cluster.snapshot) for pod in self._cluster.waiting()}

    @cached_property
    def _demand(self) -> Counter[str]:
        """What must stay placed."""
        total = Counter[str]()
        for group in self._classes.all:
            if not (group.pod.daemon or group.workload in self._unsettled) and group.successor:
                needs = self._cluster.pods.needs(group.pod) | {PODS: 1}
                total.update({name: need * len(group.rows) for name, need in needs.items()})
        return total

    def _reserved(self, resource: str) -> Ints:
        """Per node, what is held by DaemonSet pods that nothing can preempt."""
        pods = self._cluster.pods
        highest = pods.priority[~pods.daemon | (self._cluster.node_of < 0)].max(initial=0)
        return self._cluster.total(pods.requests(resource) * (pods.daemon & (pods.priority >= highest)))


def _bare(target: str, leaving: Iterable[PodClass]) -> ReadinessCase | None:
    bare = [group.pod.key for group in leaving if group.bare]
    return final_no(target, f"No controller would recreate {listed(bare, 3)}.") if bare else None
