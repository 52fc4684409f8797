"""What a what-if comes to, in one word and in a few sentences."""

from collections.abc import Iterator, Sequence
from typing import Literal

from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count, listed
from vacancy.simulate.doubts import Doubts, doubtful, doubts_about_waiting
from vacancy.simulate.replicas import WorkloadOutcome
from vacancy.simulate.world import World

Effect = Literal["resolves", "safe", "helps", "no-help", "blocked", "harms", "unknown"]


def effect_of(world: World, workloads: Sequence[WorkloadOutcome], doubts: Doubts, *, suspect: bool) -> Effect:
    """`suspect` changes are probably slips: pods may be placed that could never start."""
    unsure, gained = doubtful(doubts), any(each.gained for each in workloads)
    if any(each.harmed and each.workload not in unsure for each in workloads):
        return "harms"
    if world.unevicted:
        return "blocked"
    if doubts or (not gained and doubts_about_waiting(world)):
        return "unknown"
    missing = any(each.after.missing for each in workloads)
    if missing and not gained:
        return "no-help"
    if not missing and _unfinished(world):
        return "blocked"
    if suspect or not world.cluster.snapshot.knows(Pod):
        return "unknown"
    return "helps" if missing else "resolves" if gained else "safe"


def summary_of(world: World, workloads: Sequence[WorkloadOutcome], doubts: Doubts) -> str:
    unsure = doubtful(doubts) | doubtful(doubts_about_waiting(world))
    sure = [each for each in workloads if each.workload not in unsure]
    sentences = [*_gains(sure), *_costs(world, sure)]
    if unsure:
        sentences.append(f"What becomes of {listed(sorted(ref.name for ref in unsure), 3)} is not known.")
    elif not any(each.after.missing for each in workloads):
        whole = world.cluster.snapshot.knows(Pod)
        sentences.append(
            "No pod is left Pending." if whole else "No pod is left Pending, but not every pod was collected."
        )
    return " ".join(sentences) or "Nothing changes."


def _resolved(each: WorkloadOutcome) -> int:
    return min(each.gained, each.before.pending)


def _gains(workloads: Sequence[WorkloadOutcome]) -> Iterator[str]:
    waited, resolved = sum(each.before.pending for each in workloads), sum(map(_resolved, workloads))
    if resolved:
        yield f"Resolves {resolved:,} of {count(waited, 'Pending pod')}."
    elif still := sum(min(each.before.pending, each.after.pending) for each in workloads):
        yield f"{count(still, 'pod')} would stay Pending."
    kept = (each for each in workloads if each.after.wanted >= each.before.wanted)
    if created := sum(each.gained - _resolved(each) for each in kept):
        yield f"Places {count(created, 'pod')} that could not be created before."
    if shrunk := [each.workload.name for each in workloads if each.after.wanted < each.before.wanted]:
        yield f"{listed(shrunk, 3)} would want fewer pods."


def _costs(world: World, workloads: Sequence[WorkloadOutcome]) -> Iterator[str]:
    if moved := len({eviction.row for eviction in world.evictions if eviction.node >= 0}):
        yield f"Evicts {count(moved, 'pod')}."
    if others := sum(max(0, each.after.pending - each.before.pending) for each in workloads):
        waited = any(each.before.pending for each in workloads)
        yield f"{count(others, 'other pod' if waited else 'pod')} would become Pending."
    if world.lost:
        yield f"{count(len(world.lost), 'pod')} with no controller would not come back."
    if world.unevicted:
        yield f"A budget blocks {count(len(world.unevicted), 'eviction')}."
    if held_back := world.held_back():
        yield f"{listed(ref.name for ref in held_back)} would not get every pod back."
    told = {*held_back, *map(world.workload, world.lost)}
    short = [
        each for each in workloads if each.after.missing > each.after.pending and each.workload not in told
    ]
    if short:
        pods = count(sum(each.after.missing - each.after.pending for each in short), "pod")
        still = "still " * all(each.before.missing > each.before.pending for each in short)
        yield f"{pods} of {listed([each.workload.name for each in short], 3)} would {still}not be created."
    unfinished = _unfinished(world)
    if stalled := [
        each.workload.name for each in workloads if each.workload in unfinished and not each.after.missing
    ]:
        yield f"The rollout of {listed(stalled, 3)} would not finish."


def _unfinished(world: World) -> set[ObjectRef]:
    return {ref for ref, each in world.controllers.items() if each.edited and not each.finished}
