"""What a what-if's outcome means for readiness."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from vacancy.capacity.growth import Growth
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed
from vacancy.fit.verdict import judge
from vacancy.simulate.changes import AnyChange, Restart
from vacancy.simulate.doubts import doubtful, doubts, in_words
from vacancy.simulate.world import World

Answer = Literal["yes", "no", "unknown"]


class ReadinessCase(Struct):
    target: str  # a node, a zone or a workload's ref
    answer: Answer
    reason: str
    final: bool = False  # a no that new nodes would not change
    fails_today: bool = False  # its answer counts on new nodes, and without them would be no


def yes(target: str) -> ReadinessCase:
    return ReadinessCase(target, "yes", "")


def final_no(target: str, reason: str) -> ReadinessCase:
    return ReadinessCase(target, "no", reason, final=True)


def stranded_rows(world: World) -> list[int]:
    """The pods that wait and did not before."""
    return sorted(set(world.cluster.waiting_rows()) - set(world.before.waiting_rows()))


def case_of(world: World, target: str, change: AnyChange) -> ReadinessCase:
    found = doubts(world)
    unsure = doubtful(found)
    stranded = [row for row in stranded_rows(world) if world.workload(row) not in unsure]
    if harms := list(_harms(world, stranded)):
        return ReadinessCase(target, "no", " ".join(harms), final=bool(world.lost) or not stranded)
    if found:
        return ReadinessCase(target, "unknown", in_words(found)[0].summary)
    if isinstance(change, Restart) and not world.controllers[ObjectRef(target)].finished:
        return final_no(target, "Its rollout would wait for a pod that is not ready now.")
    if short := world.held_back():
        return final_no(target, f"{listed((ref.name for ref in short), 3)} would not get every pod back.")
    return yes(target)


def after_growth(today: ReadinessCase, later: ReadinessCase, growth: Growth) -> ReadinessCase:
    """A no for today's nodes, and what became of it once the autoscaler had acted."""
    added, without = growth.total.described, f"With today's nodes: {today.reason}"
    if later.answer == "yes":
        return ReadinessCase(today.target, "yes", f"Survives, after {added}. {without}", fails_today=True)
    if growth.total.unknown and not later.final:
        return ReadinessCase(today.target, "unknown", f"{growth.obstacle} {without}", fails_today=True)
    reason = f"{added and f'After {added}: '}{later.reason} {growth.obstacle}".strip()
    return ReadinessCase(today.target, later.answer, reason, fails_today=later.answer != "no")


def _harms(world: World, stranded: list[int]) -> Iterator[str]:
    pods = world.cluster.pods.items
    if stranded:
        message = judge(pods[stranded[0]], world.cluster).message or ""
        words = f"{count(len(stranded), 'pod')} of {_workloads(world, stranded)} would be Pending"
        yield f"{words}: {message.partition('. ')[0].rstrip('.')}." if message else f"{words}."
    if world.unevicted:
        budgets = {budget.key for row in world.unevicted for budget in world.budgets.forbidding(row)}
        evictions = count(len(world.unevicted), "eviction")
        yield f"{evictions} would be blocked by budget {listed(sorted(budgets), 3)}."
    if world.lost:
        yield f"No controller would recreate {listed((pods[row].key for row in world.lost), 3)}."
    for workload, reasons in list(world.population.refused.items())[:1]:
        yield f"A pod of {workload.name} would be refused: {reasons[0]}."


def _workloads(world: World, rows: list[int]) -> str:
    return listed(dict.fromkeys(world.workload(row).name for row in rows), 3)
