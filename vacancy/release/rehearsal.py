"""A release played out on the snapshot: its first hooks, every rollout at once, then each Job."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from vacancy.cluster.evidence import Gap
from vacancy.cluster.quantity import Amounts, describe_all
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.requests import spec_requests
from vacancy.cluster.wording import count, listed
from vacancy.cluster.workloads import Job, WorkloadSpec
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fit.verdict import held, judge
from vacancy.release.findings import Flaw
from vacancy.release.units import Unit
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


class Rehearsal:
    def __init__(self, cluster: Cluster, units: Sequence[Unit], strategy: Strategy) -> None:
        self.world = World(cluster, strategy)
        self.rollouts: list[RolloutOutcome] = []
        self.gaps: list[Gap] = []
        self._units = {unit.ref: unit for unit in units}
        for unit in (unit for unit in units if unit.stage == "before"):
            self._run_once(unit)
        lasting = [self._start(unit) for unit in units if unit.stage == "rollout"]
        self.world.settle()
        self._observe(lasting)
        for unit in (unit for unit in units if unit.stage == "after"):
            self._run_once(unit)

    def _start(self, unit: Unit) -> WorkloadController:
        if unit.ref == unit.workload.ref:
            deploy(self.world, unit.workload)
        else:  # a CronJob or a bare pod
            self.world.controller(unit.ref, unit.workload).roll_out(unit.template)
        return self.world.controllers[unit.ref]

    def _run_once(self, unit: Unit) -> None:
        controller = self._start(unit)
        self.world.settle()
        self._observe([controller])
        controller.replicas = 0
        self.world.settle()

    def _observe(self, controllers: Sequence[WorkloadController]) -> None:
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
        # A Job's other pods take their turn.
        if not (isinstance(controller.workload, Job) and len(waiting) < len(controller.new)):
            if reasons := self.world.population.refused.get(controller.ref):
                return "refused", f"{'; '.join(map(str, reasons))}."
            if waiting and not held(pod := cluster.pods.items[waiting[0]]):
                verdict = judge(pod, cluster)
                self.gaps += verdict.unknowns
                return "stalls", verdict.message or ""
            if not doubt and not controller.finished:
                return "unknown", _why_unfinished(controller.workload.spec)
        return ("unknown", doubt) if doubt else ("completes", "")

    def flaws(self) -> Iterator[Flaw]:
        yield from filter(None, map(_flaw, self.rollouts))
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


def _flaw(rollout: RolloutOutcome) -> Flaw | None:
    ref, state = rollout.workload, standing(rollout)
    match rollout.outcome:
        case "stalls":
            summary = f"It will not fit: {state}. Each new pod requests {describe_all(rollout.requests)}."
            return Flaw("will-not-fit", ref, f"{summary} The scheduler would say: {rollout.message}")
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
