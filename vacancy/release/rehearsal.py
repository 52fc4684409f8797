"""A release played out on the snapshot: its first hooks, every rollout at once, then each Job."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from vacancy.capacity.growth import Growth
from vacancy.cluster.evidence import Gap
from vacancy.cluster.quantity import Amounts, describe_all
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Job, WorkloadSpec
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fit.verdict import held, judge
from vacancy.release.findings import Flaw
from vacancy.release.units import ReleaseUnit
from vacancy.simulate.apply import deploy
from vacancy.simulate.controllers.base import WorkloadController
from vacancy.simulate.doubts import doubts
from vacancy.simulate.strategy import Strategy
from vacancy.simulate.world import World

Outcome = Literal["completes", "stalls", "refused", "unknown"]


class RolloutOutcome(Struct):
    """One workload once nothing more happens."""

    workload: ObjectRef
    outcome: Outcome
    wanted: int
    new: int  # pods of this release that get a node
    old: int  # pods of earlier releases that remain
    pending: int
    requests: Amounts  # of one new pod, after admission
    message: str  # the scheduler's or the API server's, if it does not complete
    today: Outcome | None = None  # its outcome with no new node, if that differs


class Rehearsal:
    def __init__(
        self, cluster: Cluster, units: Sequence[ReleaseUnit], strategy: Strategy, *, grows: bool = False
    ) -> None:
        self.world = World(cluster, strategy)
        self.growth = Growth(self.world) if grows else None
        self.rollouts: list[RolloutOutcome] = []
        self.gaps: list[Gap] = []
        self._obstacles: dict[ObjectRef, str] = {}  # why the autoscaler did no more for each
        self._units = {unit.ref: unit for unit in units}
        for unit in (unit for unit in units if unit.stage == "before"):
            self._run_once(unit)
        lasting = [self._start(unit) for unit in units if unit.stage == "rollout"]
        self._observe(lasting)
        for unit in (unit for unit in units if unit.stage == "after"):
            self._run_once(unit)

    def _start(self, unit: ReleaseUnit) -> WorkloadController:
        if unit.ref == unit.workload.ref:
            deploy(self.world, unit.workload)
        else:  # a CronJob or a bare pod
            self.world.controller(unit.ref, unit.workload).roll_out(unit.template)
        return self.world.controllers[unit.ref]

    def _run_once(self, unit: ReleaseUnit) -> None:
        controller = self._start(unit)
        self._observe([controller])
        controller.replicas = 0
        self.world.settle()

    def _observe(self, controllers: Sequence[WorkloadController]) -> None:
        self.world.settle()
        if self.growth and not all(map(self._has_its_turn, controllers)):
            self.growth.run()
            self._obstacles |= {each.ref: self.growth.obstacle for each in controllers}
        unknown = {ref: gap.summary for gap, refs in doubts(self.world).items() for ref in refs}
        cluster = self.world.cluster
        for controller in controllers:
            waiting = [row for row in controller.new if cluster.node_of[row] == WAITING]
            outcome, message = self._outcome(controller, waiting, unknown.get(controller.ref, ""))
            counts = (
                controller.replicas,
                len(controller.new) - len(waiting),
                len(controller.old),
                len(waiting),
            )
            requests = spec_requests(controller.pod().spec)
            self.rollouts.append(RolloutOutcome(controller.ref, outcome, *counts, requests, message))

    def _outcome(self, controller: WorkloadController, waiting: list[int], doubt: str) -> tuple[Outcome, str]:
        cluster = self.world.cluster
        if not self._has_its_turn(controller):
            if reasons := self.world.population.refused.get(controller.ref):
                return "refused", f"{'; '.join(map(str, reasons))}."
            if waiting and not held(pod := cluster.pods.items[waiting[0]]):
                verdict = judge(pod, cluster)
                self.gaps += verdict.unknowns
                # The scheduler is silent about a pod whose device claim is missing.
                silent = "".join(f"nothing, as {each.label}." for each in verdict.rejections[:1])
                return "stalls", verdict.message or silent
            if not doubt and not controller.finished:
                return "unknown", _why_unfinished(controller.workload.spec)
        return ("unknown", doubt) if doubt else ("completes", "")

    def _has_its_turn(self, controller: WorkloadController) -> bool:
        """A Job needs room for one pod: the others follow it."""
        return isinstance(controller.workload, Job) and any(map(self.world.population.ready, controller.new))

    def compare_with(self, today: "Rehearsal") -> Iterator[Flaw]:
        """Note each outcome that new nodes changed, and warn of it."""
        for ours, theirs in zip(self.rollouts, today.rollouts, strict=True):
            ours.today = theirs.outcome if theirs.outcome != ours.outcome else None
            if self.growth and (ours.today, ours.outcome) == ("stalls", "completes"):
                summary = (
                    f"It fits only after {self.growth.total.described}. "
                    f"With today's nodes it stalls at {standing(theirs)}."
                )
                yield Flaw("needs-new-nodes", ours.workload, summary)

    def flaws(self) -> Iterator[Flaw]:
        yield from filter(
            None, (_flaw(each, self._obstacles.get(each.workload, "")) for each in self.rollouts)
        )
        for unit in (unit for unit in self._units.values() if unit.stage == "unknown"):
            summary = f"Only its requests were checked: how a {unit.ref.kind} runs its pods is not simulated."
            yield Flaw("not-rehearsed", unit.ref, summary)
        victims: dict[ObjectRef, set[str]] = {}
        for eviction in self.world.evictions:
            if (
                eviction.preemptor is not None
                and (ref := self.world.workload(eviction.preemptor)) in self._units
            ):
                victims.setdefault(ref, set()).add(self.world.cluster.pods.items[eviction.row].key)
        for ref, pods in victims.items():
            yield Flaw("preempts", ref, f"To fit, it would preempt {listed(sorted(pods))}.")


def _why_unfinished(spec: WorkloadSpec) -> str:
    if spec.paused:
        return "It is paused."
    if spec.update_strategy.type == "OnDelete":
        return "Its pods are replaced only when someone deletes them."
    return "It waits for a pod that is not ready now."


def _flaw(rollout: RolloutOutcome, obstacle: str) -> Flaw | None:
    ref, state = rollout.workload, standing(rollout)
    match rollout.outcome:
        case "stalls":
            summary = f"It will not fit: {state}. Each new pod requests {describe_all(rollout.requests)}."
            return Flaw(
                "will-not-fit", ref, f"{summary} The scheduler would say: {rollout.message}", obstacle
            )
        case "refused":
            return Flaw("pods-refused", ref, f"Its pods would be refused, leaving {state}: {rollout.message}")
        case "unknown":
            return Flaw(
                "not-rehearsed", ref, f"Its rollout could not be followed to the end. {rollout.message}"
            )
    return None


def standing(rollout: RolloutOutcome) -> str:
    counts = {"old": rollout.old, "new": rollout.new, "Pending": rollout.pending}
    parts = [f"{number:,} {name}" for name, number in counts.items() if number] or ["none"]
    return f"{listed(parts)}, of {count(rollout.wanted, 'pod')} wanted"
