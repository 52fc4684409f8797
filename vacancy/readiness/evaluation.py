"""Every case of every readiness question.

Each answer is the what-if's. A large cluster has too many to simulate, so most are proven from one verdict
for each workload, the rest are simulated while the effort lasts, and any left over are unknown.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from vacancy.capacity.growth import Growth, can_grow
from vacancy.cluster.quantity import PODS
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import DaemonSet, Deployment, StatefulSet
from vacancy.fit.cluster import Cluster
from vacancy.readiness.backlog import Backlog
from vacancy.readiness.cases import ReadinessCase, after_growth, case_of, stranded_rows
from vacancy.readiness.effort import (
    SCALE_UP_EFFORT,
    WorkLimit,
    allowance,
    overhead,
    preemption_extra,
    rollout_size,
)
from vacancy.readiness.node_proofs import NodeProofs
from vacancy.readiness.pod_classes import PodClasses
from vacancy.readiness.rollout_proofs import RolloutProofs
from vacancy.simulate.members import by_workload, members
from vacancy.simulate.options import parse_change
from vacancy.simulate.placing import PREEMPTION_EFFORT
from vacancy.simulate.strategy import LEAST
from vacancy.simulate.whatif import simulate
from vacancy.simulate.world import World

MOST_CASES = 20  # that are shown for one question
_TOO_COSTLY = "The cluster is too large to simulate every case. Its what-if has the answer."
_TRYING = {
    "lose-zone": "losing zones",
    "remove-node": "losing nodes",
    "drain": "drains",
    "restart": "rollouts",
}


class Evaluation:
    """Its results are by what-if option, and then by target."""

    def __init__(self, cluster: Cluster, progress: Callable[[str], None], effort: float = 0) -> None:
        self._cluster, self._progress, self._effort = (
            cluster,
            progress,
            WorkLimit(effort or allowance(len(cluster.nodes))),
        )
        self._extra = preemption_extra(len(cluster.nodes))
        self._world, self._grows = World(cluster, LEAST), can_grow(cluster)
        progress("Studying each workload")
        self._backlog = Backlog(cluster, self._effort)

    def proven(self) -> dict[str, dict[str, ReadinessCase | None]]:
        cluster, classes = self._cluster, PodClasses(self._cluster, self._effort, self._backlog.moving)
        nodes = NodeProofs(cluster, self._backlog, classes)
        rollouts = RolloutProofs(cluster, self._backlog, classes, self._effort)
        names, zones = sorted(cluster.nodes.names), sorted({node.zone for node in cluster.nodes.items} - {""})
        proofs = (
            ("lose-zone", nodes.lose_zone, zones, 0.4),
            ("remove-node", nodes.lose, names, 0.5),
            ("drain", nodes.drain, names, 0.1),
            ("restart", lambda name: rollouts.restart(ObjectRef(name)), _workloads(cluster), 0.8),
        )
        found = {}
        for option, prove, targets, share in proofs:
            self._effort.share(share)
            found[option] = {target: prove(target) for target in self._counted(option, targets)}
        return found

    def answers(self) -> dict[str, dict[str, ReadinessCase]]:
        proven, found = self.proven(), {}
        for place, (option, cases) in enumerate(proven.items()):
            self._effort.share(
                1 / (1 + sum(None in later.values() for later in [*proven.values()][place + 1 :]))
            )
            found[option] = {
                target: self._answer(option, target, cases[target])
                for target in self._counted(option, list(cases))
            }
        # A proof finds one thing that goes wrong; the cases that are shown deserve all of it.
        self._effort.share(0.1)
        for option, answered in found.items():
            failing = [
                target
                for target, case in answered.items()
                if case.answer == "no" and case is proven[option][target]
            ]
            for target in failing[:MOST_CASES]:
                answered[target] = self._simulate(option, target) or answered[target]
        return found

    def _answer(self, option: str, target: str, proven: ReadinessCase | None) -> ReadinessCase:
        if proven and not self._may_grow_out_of(proven):
            return proven
        reason = f"With today's nodes: {proven.reason} {_TOO_COSTLY}" if proven else _TOO_COSTLY
        return self._simulate(option, target) or ReadinessCase(
            target, "unknown", reason, fails_today=bool(proven)
        )

    def _may_grow_out_of(self, case: ReadinessCase) -> bool:
        return case.answer == "no" and not case.final and self._grows

    def _counted(self, option: str, targets: list[str]) -> Iterator[str]:
        for done, target in enumerate(targets):
            if done % 250 == 0:
                self._progress(f"Trying {_TRYING[option]}: {done:,} of {len(targets):,}")
            yield target

    def _simulate(self, option: str, target: str) -> ReadinessCase | None:
        if not self._effort.affords(self._preempting + 1):
            return None
        moving, rounds = self._size(option, target)
        cost = overhead(moving, rounds, self._backlog.pods, len(self._backlog.shapes))
        if not self._effort.affords(cost + moving + self._preempting):
            return None
        change = parse_change(option, target)
        world = simulate(self._cluster, [change])
        preemptors = {eviction.preemptor for eviction in world.evictions} - {None}
        self._effort.left -= cost + world.scheduler.effort + self._extra * len(preemptors)
        today = case_of(world, target, change)
        if not self._may_grow_out_of(today):
            return today
        growth, stranded = Growth(world, [change]), len(stranded_rows(world))
        growth.run()
        self._effort.left -= (SCALE_UP_EFFORT + 3 * stranded) * growth.scale_ups
        return after_growth(today, case_of(world, target, change), growth)

    @cached_property
    def _preempting(self) -> float:
        """What the waiting pods' search for victims could add to every simulation."""
        lowest = self._cluster.pods.lowest_priority
        return (PREEMPTION_EFFORT + self._extra) * sum(
            len(pods) for pods in self._backlog.shapes if pods[0].priority > lowest
        )

    def _size(self, option: str, target: str) -> tuple[int, int]:
        """About how many pods move, and in how many rounds."""
        cluster = self._cluster
        if option == "restart":
            controller = self._world.controller(ObjectRef(target))
            return rollout_size(controller)
        if option == "lose-zone":
            lost = np.array([node.zone == target for node in cluster.nodes.items])
            return int(cluster.requested(PODS)[lost].sum()), 3
        return int(cluster.requested(PODS)[cluster.nodes.row[target]]), 4 if option == "drain" else 2


def _workloads(cluster: Cluster) -> list[str]:
    """Those with pods that a new release would replace. A Deployment can be read from its pods alone."""

    def rolls_out(ref: ObjectRef) -> bool:
        found = cluster.snapshot.find(ref)
        if not isinstance(found, Deployment | Rollout | StatefulSet | DaemonSet):
            return ref.qualified_kind == "Deployment"
        return not found.spec.paused and found.spec.update_strategy.type != "OnDelete"

    return sorted(ref for ref in by_workload(cluster)() if rolls_out(ref) and members(cluster, ref))
