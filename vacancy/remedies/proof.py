"""Whether changes solve a problem, however the scheduler chooses among nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from vacancy.cluster.meta import fingerprint
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.workloads import Workload
from vacancy.fit.arrays import Mask
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.simulate.apply import apply
from vacancy.simulate.barred import BarredPods
from vacancy.simulate.changes import AnyChange, Evict
from vacancy.simulate.doubts import Doubts, doubts
from vacancy.simulate.members import workload_by_row
from vacancy.simulate.placing import place
from vacancy.simulate.strategy import LEAST, MOST, Strategy, shuffled
from vacancy.simulate.world import Eviction, World

FEWEST_TRIES, MOST_TRIES = 3, 20
# Effort is counted in verdicts, not seconds, so that the same input always gives the same report.
EFFORT_PER_PROOF = 200
_SET_UP_EFFORT = 2


@dataclass(frozen=True)
class Goal:
    workloads: frozenset[ObjectRef]  # each must end with all its pods created and placed
    waiting: tuple[int, ...]  # rows of their pods that wait now
    evictions: tuple[str, ...] = ()  # pods that a drain is waiting to evict

    def __hash__(self) -> int:
        return hash(self.workloads)  # a frozenset keeps its hash, and a crowd has thousands of rows


@dataclass(eq=False)
class Trial:
    """One simulation, and what it left undone."""

    world: World
    unplaced: list[int]  # waiting pods that the fix should have placed, or that it displaced
    faults: list[str]

    @property
    def passed(self) -> bool:
        return not (self.unplaced or self.faults)


@dataclass
class Proof:
    tries: int
    failure: Trial | None
    doubts: Doubts = field(default_factory=dict)  # what the trials did not model


class Prover:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.effort = 0
        self.effort_per_proof = EFFORT_PER_PROOF
        self.limit = float("inf")
        self.barred: BarredPods | None = None
        self._proofs: dict[tuple[bytes, Goal], Proof] = {}
        self._settled, self._unblocked = cluster, frozenset[ObjectRef]()
        self._barred_once_settled: BarredPods | None = None

    @property
    def exhausted(self) -> bool:
        return self.effort >= self.limit

    @cached_property
    def _already_waiting(self) -> dict[ObjectRef, list[int]]:
        """The rows of the pods that wait now, by workload."""
        workload, found = workload_by_row(self.cluster), dict[ObjectRef, list[int]]()
        for row in self.cluster.waiting_rows():
            found.setdefault(workload(row), []).append(row)
        return found

    def _is_anothers(self, ref: ObjectRef, goal: Goal) -> bool:
        return ref in self._already_waiting and ref not in goal.workloads

    def settle(self, fitting: Sequence[int]) -> None:
        """Place these waiting pods, as the scheduler is about to, once for every other problem's trials."""
        if fitting:
            self._settled, pods = self.cluster.fork(), self.cluster.pods.items
            self._unblocked = frozenset(map(workload_by_row(self.cluster), fitting))
            place(self._settled, sorted(fitting, key=lambda row: -pods[row].priority))
            self._barred_once_settled = self.barred and self.barred.within(self._settled)

    def met_already(self, goals: Sequence[Goal]) -> set[Goal]:
        """Those that need no change. One set of trials tells for them all."""
        workloads = frozenset(ref for goal in goals for ref in goal.workloads)
        joint = Goal(workloads, tuple(row for goal in goals for row in goal.waiting))
        goal_of = {row: goal for goal in goals for row in goal.waiting}
        proofs, unknown, tries = dict[Goal, Proof](), Doubts(), 0
        for tries, trial in enumerate(self.trials([], joint) if goals else (), 1):
            if trial.faults or not goal_of.keys() >= set(trial.unplaced):
                return set()
            unknown |= self.doubts(trial, joint)
            left: dict[Goal, list[int]] = {}
            for row in trial.unplaced:
                left.setdefault(goal_of[row], []).append(row)
            proofs = {
                goal: Proof(tries, Trial(trial.world, rows, [])) for goal, rows in left.items()
            } | proofs
            if len(proofs) == len(goals):
                break
        for goal in goals:
            self._proofs[fingerprint([]), goal] = proofs.get(goal) or Proof(tries, None, unknown)
        return set(goals) - proofs.keys()

    def prove(self, changes: Sequence[AnyChange], goal: Goal) -> Proof:
        key = (fingerprint(changes), goal)
        if key not in self._proofs:
            self._proofs[key] = self._prove(changes, goal)
        return self._proofs[key]

    def _prove(self, changes: Sequence[AnyChange], goal: Goal) -> Proof:
        tries = 0
        unknown: Doubts = {}
        for trial in self.trials(changes, goal):
            tries += 1
            if not trial.passed:
                return Proof(tries, trial)
            unknown |= self.doubts(trial, goal)
        return Proof(tries, None, unknown)

    def doubts(self, trial: Trial, goal: Goal) -> Doubts:
        """What the trial did not model, but for other problems' pods, of which it promises nothing."""
        found = {
            gap: [ref for ref in refs if not self._is_anothers(ref, goal)]
            for gap, refs in doubts(trial.world).items()
        }
        return {gap: refs for gap, refs in found.items() if refs}

    def trials(self, changes: Sequence[AnyChange], goal: Goal) -> Iterator[Trial]:
        """Least-allocated, most-allocated, then as many random placements as the effort allows."""
        before = self.effort
        first = self.trial(changes, goal, LEAST)
        tries = min(MOST_TRIES, max(FEWEST_TRIES, self.effort_per_proof // (self.effort - before)))
        yield first
        if first.world.chooser.had_choice or not first.passed:
            for strategy in islice((MOST, *map(shuffled, range(MOST_TRIES))), tries - 1):
                yield self.trial(changes, goal, strategy)

    def trial(self, changes: Sequence[AnyChange], goal: Goal, strategy: Strategy) -> Trial:
        start = self._settled if self._unblocked.isdisjoint(goal.workloads) else self.cluster
        world = World(start, strategy)
        world.scheduler.barred = self.barred if start is self.cluster else self._barred_once_settled
        for ref in self._controlled(goal):
            world.watch(ref)
        for change in (*changes, *(Evict(pod) for pod in goal.evictions)):
            apply(world, change)
        world.settle()
        waiting = world.cluster.node_of == WAITING
        self.effort += _SET_UP_EFFORT + int(world.scheduler.effort) + int(np.count_nonzero(waiting)) // 20
        return Trial(world, self._unplaced(world, goal, waiting), list(self._faults(world, goal)))

    def _controlled(self, goal: Goal) -> list[ObjectRef]:
        """The goal's workloads whose controllers can be simulated."""
        snapshot = self.cluster.snapshot
        refs = goal.workloads if snapshot.knows(Pod) else ()
        return self.cluster.remember(
            ("controlled", goal.workloads),
            lambda: [ref for ref in sorted(refs) if isinstance(snapshot.find(ref), Workload)],
        )

    def _unplaced(self, world: World, goal: Goal, waiting: Mask) -> list[int]:
        """Other problems' pods may go on waiting, and so may those that they preempt."""
        preempted = {
            world.workload(eviction.row)
            for eviction in world.evictions
            if eviction.preemptor is not None and self._is_anothers(world.workload(eviction.preemptor), goal)
        }
        rows = np.flatnonzero(waiting & (self.cluster.node_of != WAITING)).tolist()
        rows = [row for row in rows if not self._is_anothers(world.workload(row), goal)]
        rows += (row for ref in goal.workloads for row in self._already_waiting.get(ref, ()) if waiting[row])
        return sorted(row for row in rows if not preempted or world.workload(row) not in preempted)

    def _faults(self, world: World, goal: Goal) -> Iterator[str]:
        pods = world.cluster.pods.items
        for ref, controller in world.controllers.items():
            if (refused := world.population.refused.get(ref)) and (
                controller.edited or ref in goal.workloads
            ):
                yield f"{refused[0]}"
            elif controller.edited and not controller.finished:
                yield f"the rollout of {controller.workload.name} would not finish"
        yield from (f"{ref} would not get every pod back" for ref in world.held_back())
        yield from (f"a budget would keep {pods[row].key} from being evicted" for row in world.unevicted)
        for eviction in world.evictions:
            if eviction.row in world.lost and _by_the_fix(eviction, world):
                yield f"{pods[eviction.row].key} has no controller and would not come back"


def _by_the_fix(eviction: Eviction, world: World) -> bool:
    if eviction.preemptor is None:
        return eviction.why == "evicted"
    controller = world.controllers.get(world.workload(eviction.preemptor))
    return controller is not None and controller.edited


def resolved(trial: Trial, goal: Goal) -> list[int]:
    """The goal's waiting pods that were placed, or replaced by a rollout that was."""
    world = trial.world
    failing = {world.workload(row) for row in trial.unplaced}
    return [
        row
        for row in goal.waiting
        if (node := world.cluster.node_of[row]) >= 0
        or (node != WAITING and world.workload(row) not in failing)
    ]
