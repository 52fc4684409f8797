"""Placed pods, grouped so that identical replicas are studied once: what would happen if one had to move."""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.meta import fingerprint
from vacancy.cluster.owners import workload_ref
from vacancy.cluster.pod import Pod, Volume
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import StatefulSet
from vacancy.fit.arrays import Mask, ints
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.profile import open_to
from vacancy.fit.shapes import shape_key
from vacancy.readiness.effort import WorkLimit
from vacancy.readiness.headroom import Headroom
from vacancy.simulate.admission import pod_resources
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.doubts import doubt_about, template_doubt
from vacancy.simulate.replicas import uncreated
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.world import World

_ORDINAL_LABELS = ("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index")


class Outlook(NamedTuple):
    """What is kept of a `Headroom`, whose arrays are too large to keep for every workload."""

    sure: int
    possible: frozenset[int]  # two at most, which is enough to tell that a pod has another node
    intrusive: bool  # it may preempt, or close other nodes than its own
    # Of a pod that can go to no other domain: whether its spreads would let it back into its own.
    let_back: bool | None = None

    @staticmethod
    def of(room: Headroom) -> "Outlook | None":
        possible = frozenset(np.flatnonzero(room.possible)[:2].tolist())
        return Outlook(room.sure, possible, room.may_preempt or not room.local) if room.known else None


@dataclass(eq=False)
class PodClass:
    world: World  # never changed
    effort: WorkLimit
    rows: list[int]  # a StatefulSet's highest ordinal first, as that one waits for all the others

    @cached_property
    def pod(self) -> Pod:
        return self.world.before.pods.items[self.rows[0]]

    @cached_property
    def bare(self) -> bool:
        return self.pod.controller is None and not self.pod.tabled

    @cached_property
    def workload(self) -> ObjectRef:
        return workload_ref(self.pod, self.world.before.snapshot)

    @cached_property
    def successor(self) -> Pod | None:
        """The pod that takes an evicted one's place. None unless it is one for one, and of the same size."""
        if not self.world.comes_back_changed(self.workload, self.pod):
            pod: Pod | None = self.pod
        else:
            pod = self.recreated or (self.pod if self._outlasts_rollout() else None)
        return None if pod is None or doubt_about(self.pod, self.world.before.snapshot) else pod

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
        if not self.effort.spend(0.5 + len(self.rows) / 50):
            return None
        trial = World(self.world.before, LEAST)
        controller, population = trial.controller(self.workload), trial.population
        before = self.world.before
        if (
            not steady(controller)
            or self.workload in uncreated(before)
            or template_doubt(before, self.workload)
        ):
            return None
        population.delete(self.rows[0])
        controller.reconcile()
        if len(population.created) != 1 or len(population.deleted) != 1:
            return None
        new = trial.cluster.pods.items[population.created[0]]
        same_claims = trial.cluster.volumes.claims_of(new) == self.world.before.volumes.claims_of(self.pod)
        return new if same_claims and self._admitted_as(new) == self._admitted_as(self.pod) else None

    def _admitted_as(self, pod: Pod) -> tuple[object, ...]:
        return (
            pod_resources(pod.spec),
            pod.priority,
            pod.spec.priority_class_name,
            self.world.budgets.covering(pod),
        )

    @cached_property
    def outlook(self) -> Outlook | None:
        """Whichever other pods move too."""
        if self.successor is None or not self.effort.spend(1):
            return None
        return Outlook.of(Headroom(self.successor, self.world.before))

    def outlooks_alone(self, moving: Mask) -> dict[int, Outlook]:
        """By row, where a pod that others matter to is the only one of them to leave its node."""
        cluster = self.world.before
        if self.successor is None or not (room := Headroom(self.successor, cluster)).wide_keys:
            return {}
        selected, rows = np.union1d(room.counted_by_affinity, room.counted_by_spreads), ints(self.rows)
        if moving[selected[selected < len(moving)]].any():
            return {}
        nodes = cluster.node_of[rows]
        alone = (cluster.count(selected)[nodes] == np.isin(rows, selected)) & open_to(room.pod.spec, cluster)[
            nodes
        ]
        by_domain = defaultdict(list)
        columns = [cluster.nodes.column(key).codes[nodes[alone]].tolist() for key in room.wide_keys]
        for row, *domain in zip(rows[alone].tolist(), *columns, strict=True):
            by_domain[tuple(domain)].append(row)
        outlooks = ((self._without(same[0], room.pod), same) for same in by_domain.values())
        return {row: outlook for outlook, same in outlooks if outlook for row in same}

    def _without(self, row: int, successor: Pod) -> Outlook | None:
        """It holds for the class's other pods in the same domain, less the one node that this frees."""
        if not self.effort.spend(2):
            return None
        fork = self.world.before.fork()
        node = int(fork.node_of[row])
        fork.remove(row)
        room = Headroom(successor, fork, affinity_holds=True, spreads_hold=True)
        same_domain = [np.count_nonzero(each) for each in room.same_domain(node)]
        # A spread stops counting a domain that loses its last node.
        if not (outlook := Outlook.of(room)) or (room.hard_spreads and min(same_domain) < 2):
            return None
        confined = min(same_domain) == np.count_nonzero(room.verdict.eligible) and not room.wide_terms
        let_back = not any(isinstance(each, SpreadSkew) for each in room.verdict.on(node))
        return outlook._replace(sure=outlook.sure - 1, let_back=let_back if confined else None)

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


class PodClasses:
    """Every placed pod that is not being deleted."""

    def __init__(self, cluster: Cluster, effort: WorkLimit, moving: Sequence[int]) -> None:
        groups = _alike(cluster, ignored_labels=_ORDINAL_LABELS)
        if _ordinals_are_selected(cluster, [rows[0] for rows in groups]):
            groups = _alike(cluster, ignored_labels=())
        world, pods = World(cluster, LEAST), cluster.pods.items
        self.all = [
            PodClass(
                world, effort, sorted(rows, key=lambda row: (len(name := pods[row].name), name), reverse=True)
            )
            for rows in groups
        ]
        self.by_row = {row: group for group in self.all for row in group.rows}
        self._moving = cluster.pods.marked(moving) > 0
        self._alone: dict[PodClass, dict[int, Outlook]] = {}

    def alone(self, row: int) -> Outlook | None:
        group = self.by_row[row]
        if group not in self._alone:
            self._alone[group] = group.outlooks_alone(self._moving)
        return self._alone[group].get(row)


def _alike(cluster: Cluster, ignored_labels: Container[str]) -> list[list[int]]:
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for row in np.flatnonzero((cluster.node_of >= 0) & ~cluster.pods.terminating).tolist():
        pod = cluster.pods.items[row]
        claims = {
            volume.name: reach for volume in pod.spec.volumes if (reach := _reach(volume, pod, cluster))
        }
        if claims or _ORDINAL_LABELS[0] in pod.labels:
            labels = {key: value for key, value in pod.labels.items() if key not in ignored_labels}
            spec = replace(
                pod.spec, volumes=tuple(each for each in pod.spec.volumes if each.name not in claims)
            )
            pod = replace(pod, metadata=replace(pod.metadata, labels=labels), spec=spec)
        groups[shape_key(pod), pod.ready, pod.status.phase, *claims.values()].append(row)
    return list(groups.values())


def _reach(volume: Volume, pod: Pod, cluster: Cluster) -> bytes | None:
    """Equal for replicas' own disks that allow the same nodes."""
    source = volume.persistent_volume_claim
    claim = cluster.volumes.claim(pod.namespace, source.claim_name) if source else None
    if not (
        claim and claim.bound and claim.spec.access_modes == ("ReadWriteOnce",) and not claim.terminating
    ):
        return None
    disk = cluster.volumes.volume(claim.spec.volume_name)
    if not (disk and disk.spec.csi):
        return None
    return fingerprint(
        (claim.name.removesuffix(pod.name), disk.spec.csi.driver, disk.spec.node_affinity, disk.labels)
    )


def _ordinals_are_selected(cluster: Cluster, rows: list[int]) -> bool:
    specs = [cluster.pods.items[row].spec for row in (*rows, *cluster.waiting_rows())]
    rules = [(spec.affinity, spec.topology_spread_constraints) for spec in specs]
    text = fingerprint((rules, [budget.spec for budget in cluster.snapshot.all(PodDisruptionBudget)]))
    return any(label.encode() in text for label in _ORDINAL_LABELS)
