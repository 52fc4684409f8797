"""What a what-if's outcome means for readiness."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import count, listed
from vacancy.fit.verdict import held, judge
from vacancy.simulate.changes import AnyChange, Restart
from vacancy.simulate.world import World

Answer = Literal["yes", "no", "unknown"]


class Case(Struct):
    target: str  # a node, a zone or a workload's ref
    answer: Answer
    reason: str


def yes(target: str) -> Case:
    return Case(target, "yes", "")


def case_of(world: World, target: str, change: AnyChange) -> Case:
    cluster = world.before
    stranded = sorted(set(world.cluster.waiting_rows()) - set(cluster.waiting_rows()))
    attempted = [row for row in stranded if not held(cluster.pods.items[row])]
    if harms := list(_harms(world, attempted)):
        return Case(target, "no", " ".join(harms))
    if stranded:
        names = _workloads(world, stranded)
        return Case(
            target, "unknown", f"A scheduling gate or another scheduler decides where {names} would go."
        )
    if isinstance(change, Restart) and not world.controllers[target].finished:
        return Case(target, "no", "Its rollout would wait for a pod that is not ready now.")
    if short := world.held_back():
        return Case(target, "no", f"{listed(map(short_name, short), 3)} would not get every pod back.")
    return yes(target)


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
        yield f"A pod of {short_name(workload)} would be refused: {reasons[0]}."


def _workloads(world: World, rows: list[int]) -> str:
    return listed(dict.fromkeys(short_name(world.workload(row)) for row in rows), 3)
