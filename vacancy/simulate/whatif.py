"""Make changes to a snapshot, let the cluster settle, and say what came of it."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.evidence import Gap
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import LimitRange, PodDisruptionBudget
from vacancy.cluster.quantity import CPU, MEMORY, Amounts
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import listed
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape, judge_waiting
from vacancy.fit.verdict import HELD_WORDS
from vacancy.simulate.admission import namespace_assumptions
from vacancy.simulate.apply import apply
from vacancy.simulate.changes import AnyChange, Drain, Evict, NodeChange
from vacancy.simulate.describe import describe
from vacancy.simulate.doubts import doubts, doubts_about_waiting, in_words
from vacancy.simulate.members import members
from vacancy.simulate.nodes import machines
from vacancy.simulate.replicas import Uncreated, WorkloadOutcome, uncreated, workload_outcomes
from vacancy.simulate.slips import slips
from vacancy.simulate.strategy import LEAST, Strategy
from vacancy.simulate.summary import Effect, effect_of, summary_of
from vacancy.simulate.world import World


class Standing(Struct):
    nodes: int
    pending: int
    allocatable: Amounts
    requested: Amounts


class WhatIf(Struct, kw_only=True):
    schema: int = 1
    effect: Effect = "unknown"
    summary: str
    changes: list[str]
    before: Standing
    after: Standing
    placed: dict[str, str]  # pod -> node. An evicted pod's name stands for its replacement
    pending: dict[str, str]  # pod -> the scheduler's message
    evicted: dict[str, str]  # pod -> why
    lost: list[str]  # evicted pods that no controller recreates
    refused: list[str]  # pods not created and evictions not allowed, each with the reason
    workloads: list[WorkloadOutcome]
    warnings: list[str] = []  # about changes that look like slips
    gaps: list[Gap]
    autoscaler: str = ""  # why the autoscaler would add no node, or no more
    autoscaled: "WhatIf | None" = None  # the same after the autoscaler has acted, if it would or might

    @property
    def final(self) -> "WhatIf":
        return self.autoscaled or self


def require_nodes(snapshot: Snapshot) -> None:
    """A cluster that is known to have no nodes can be simulated; one whose nodes were not listed cannot."""
    if not snapshot.all(Node) and not snapshot.knows(Node):
        raise InvalidInput(
            "the snapshot has no nodes, so nothing can be simulated: add `kubectl get nodes -o json`"
        )


def simulate(cluster: Cluster, changes: Sequence[AnyChange], strategy: Strategy = LEAST) -> World:
    world = World(cluster, strategy)
    for change in changes:
        apply(world, change)
    world.settle()
    return world


def simulate_fully(cluster: Cluster, changes: Sequence[AnyChange], strategy: Strategy = LEAST) -> World:
    """Also let the workloads whose pods are refused now try again."""
    world = simulate(cluster, changes, strategy)
    for ref in (ref for ref, why in uncreated(cluster).items() if why is Uncreated.REFUSED):
        world.controller(ref)
    world.settle()
    return world


def whatif(cluster: Cluster, changes: Sequence[AnyChange], strategy: Strategy = LEAST) -> WhatIf:
    require_nodes(cluster.snapshot)
    return outcome(simulate_fully(cluster, changes, strategy), changes)


def outcome(world: World, changes: Sequence[AnyChange]) -> WhatIf:
    after, pods = world.cluster, world.cluster.pods.items
    shapes = judge_waiting(after)
    placed = [row for row in sorted(world.population.started) if after.node_of[row] >= 0]
    workloads, found, warnings = workload_outcomes(world), doubts(world), list(slips(world.before, changes))
    return WhatIf(
        effect=effect_of(world, workloads, found, suspect=bool(warnings)),
        summary=summary_of(world, workloads, found),
        changes=[describe(change) for change in changes],
        before=_standing(world.before),
        after=_standing(after),
        placed={pods[row].key: after.nodes.names[after.node_of[row]] for row in placed},
        pending={
            pod.key: s.verdict.message or HELD_WORDS.get(s.verdict.held, "") for s in shapes for pod in s.pods
        },
        evicted={pods[eviction.row].key: eviction.why for eviction in world.evictions},
        lost=[pods[row].key for row in world.lost],
        refused=_refused(world),
        workloads=workloads,
        warnings=warnings,
        gaps=[*in_words(doubts_about_waiting(world) | found), *assumptions(world, changes, shapes)],
    )


def _standing(cluster: Cluster) -> Standing:
    present = cluster.nodes.present
    allocatable, requested = (
        {resource: sum(column(resource)[machines(cluster)].tolist()) for resource in (CPU, MEMORY)}
        for column in (cluster.nodes.allocatable, cluster.requested)
    )
    return Standing(int(np.count_nonzero(present)), len(cluster.waiting_rows()), allocatable, requested)


def _refused(world: World) -> list[str]:
    pods = world.cluster.pods.items
    return (
        [
            f"{workload} cannot create a pod: {'; '.join(map(str, reasons))}."
            for workload, reasons in world.population.refused.items()
        ]
        + [
            f"{pods[row].key} cannot be evicted: budget "
            f"{listed(budget.key for budget in world.budgets.forbidding(row))} does not allow it."
            for row in world.unevicted
        ]
        + [f"{ref} recreates no pod while an earlier one is not ready." for ref in world.held_back()]
    )


def assumptions(world: World, changes: Sequence[AnyChange], shapes: list[Shape]) -> list[Gap]:
    snapshot = world.cluster.snapshot
    gaps = [*snapshot.gaps, *(gap for shape in shapes for gap in shape.verdict.unknowns)]
    if not snapshot.knows(Pod) and not any(gap.code == "pods-partial" for gap in gaps):
        gaps.append(
            Gap("pods-partial", "Not every pod was collected, so nodes may have less room than shown.")
        )
    if any(isinstance(change, Drain | Evict) for change in changes) and not snapshot.knows(
        PodDisruptionBudget
    ):
        gaps.append(
            Gap("budgets-unseen", "The snapshot shows no PodDisruptionBudget; none is assumed to exist.")
        )
    if not all(isinstance(change, NodeChange) for change in changes) and not snapshot.knows(LimitRange):
        gaps.append(Gap("limitranges-unseen", "The snapshot shows no LimitRange; none is assumed to exist."))
    created = {world.cluster.pods.items[row].namespace for row in world.population.created}
    gaps += namespace_assumptions(snapshot, created)
    if inferred := [
        ref for ref in world.controllers if not snapshot.find(ref) and members(world.before, ref)
    ]:
        summary = f"{listed(inferred)}: not collected, so its template and count are read from its pods."
        gaps.append(Gap("workloads-unseen", summary))
    return list(dict.fromkeys(gaps))
