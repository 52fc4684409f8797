"""Workloads that share a root form one problem, described for a phone's first screen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vacancy.autoscaler.causes import NoAutoscaler
from vacancy.causes import misleading
from vacancy.causes.affected import AffectedWorkload
from vacancy.causes.families.budgets import BudgetBlocksEviction
from vacancy.causes.families.nodes import ZoneDown
from vacancy.causes.families.queues import HeldInQueue
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.voice import PRESENT, Voice
from vacancy.cluster.wording import count, listed
from vacancy.findings.cause import Cause, Role
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Harm, Problem, ProblemFacts, Statement
from vacancy.fit.arrays import Ints, occurring

MOST_REASONS = 3
# Breadth counts: many workloads that are short outweigh one that is down.
_WEIGHTS = {Harm.OUTAGE: 100, Harm.NONE_READY: 10, Harm.STALLED: 5, Harm.DRAIN: 3, Harm.SHORT: 1}


@dataclass(frozen=True)
class ZonesLost(Statement):
    zones: tuple[str, ...]
    workloads: int
    pending: int

    def words(self, voice: Voice) -> str:
        number, pending = len(self.zones), f", with {count(self.pending, 'pod')} Pending" * bool(self.pending)
        return (
            f"Zone{'s' * (number > 1)} {listed(self.zones)} {voice.be(number)} down: "
            f"{count(self.workloads, 'workload')} {voice.be(self.workloads)} affected{pending}."
        )


@dataclass(frozen=True)
class OthersAffected(Statement):
    """What a problem does besides its headline."""

    workloads: int
    down: int
    pending: int

    def words(self, voice: Voice) -> str:
        said = [f"So {voice.be(self.down)} {count(self.down, 'other workload')}."] if self.down else []
        if self.pending:
            said.append(f"{count(self.pending, 'other pod')} {voice.be(self.pending)} Pending.")
        elif more := self.workloads - self.down:
            said.append(f"{count(more, 'other workload')} {voice.be(more)} affected too.")
        return " ".join(said)


def group(workloads: Sequence[AffectedWorkload]) -> list[list[AffectedWorkload]]:
    """Worst first, within each group and among them."""
    ranked = sorted(workloads, key=lambda each: (each.rank, -len(each.unplaced), each.ref))
    leader = list(range(len(ranked)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    # What waits by design is never part of a fault, whose fixes would then have to place it too.
    faulty = sum(each.rank is not Harm.EXPECTED for each in ranked)
    for start, part in ((0, ranked[:faulty]), (faulty, ranked[faulty:])):
        for pair in _links(part):
            first, second = sorted(find(start + index) for index in pair)
            leader[second] = first
    groups: dict[int, list[AffectedWorkload]] = {}
    for index, affected in enumerate(ranked):
        groups.setdefault(find(index), []).append(affected)
    worst = sorted(groups.values(), key=lambda each: (not _lost_zones(each), -_damage(each)))
    # The first workload speaks for the problem, which one that is only outlined cannot do well.
    return [sorted(each, key=lambda one: one.outlined and one.harm is not Harm.OUTAGE) for each in worst]


def _damage(workloads: Sequence[AffectedWorkload]) -> int:
    """Workloads that were too many to trace need not share a root, so their harm does not add up."""
    traced = (each for each in workloads[1:] if not each.outlined)
    return sum(_WEIGHTS.get(each.rank, 0) for each in (workloads[0], *traced))


def _lost_zones(workloads: Sequence[AffectedWorkload]) -> list[Cause]:
    if not workloads[0].state.lost_zones:
        return []
    causes = (found.cause for each in workloads for found in each.walk())
    return list(dict.fromkeys(cause for cause in causes if isinstance(cause, ZoneDown)))


def _links(workloads: Sequence[AffectedWorkload]) -> Iterator[tuple[int, int]]:
    """Pairs that have the same root, or that lack the same resource on the same node."""
    holders: dict[str, int] = {}
    contenders: dict[str, Ints] = {}
    for index, affected in enumerate(workloads):
        for root in (
            affected.ref,
            *affected.roots,
            *(root for lead in affected.leads for root in _roots(lead)),
        ):
            yield holders.setdefault(root, index), index
        for resource, nodes in affected.contended(each for lead in affected.leads for each in lead.walk()):
            rivals = contenders.setdefault(resource, np.full(len(nodes), -1))
            yield from ((rival, index) for rival in occurring(rivals[nodes]) if rival >= 0)
            rivals[nodes] = index


def _roots(lead: Finding) -> Iterator[str]:
    """An autoscaler's fault does not tie a workload to others if mending it would leave that one blocked."""
    causes = [each.cause for each in lead.walk()]
    apart = any(cause.outlasts_scaling and not cause.role.of_autoscaler for cause in causes)
    return (c.subject or c.code for c in causes if c.shared and not (apart and c.role.of_autoscaler))


def describe(name: str, workloads: Sequence[AffectedWorkload]) -> Problem:
    first = min(
        (each for each in workloads if each.since), key=lambda each: each.since or EPOCH, default=workloads[0]
    )
    impact, why, signals = _impact(workloads), _why(workloads), misleading.signals(workloads)
    harm = min(each.rank for each in workloads)
    return Problem(
        id=name,
        # The workload that was hit first, which later arrivals do not change.
        key=min(workloads, key=lambda each: (each.since or EPOCH, each.ref)).ref,
        impact=" ".join(each.words(PRESENT) for each in impact),
        workloads=[each.ref for each in workloads],
        pods=[key for each in workloads for key in each.unplaced],
        since=first.since,
        trigger=first.trigger.words(PRESENT) if first.trigger else "",
        why=[cause.brief(PRESENT) for cause in why],
        misleading=[each.words(PRESENT) for each in signals],
        transient=all(each.harm is Harm.PASSING for each in workloads),
        expected=all(each.expected for each in workloads),
        harm=harm,
        facts=ProblemFacts(
            impact=[each.stored() for each in impact],
            trigger=[first.trigger.stored()] if first.trigger else [],
            why=[each.stored() for each in why],
            misleading=[each.stored() for each in signals],
        ),
    )


def _impact(workloads: Sequence[AffectedWorkload]) -> list[Statement]:
    worst, *rest = workloads
    if zones := tuple(each.subject.name for each in _lost_zones(workloads)):
        lost = ZonesLost(zones, len(workloads), sum(len(each.unplaced) for each in workloads))
        return [lost, *filter(None, [worst.headline])]
    down = len({each.headline for each in rest if each.harm is Harm.OUTAGE} - {worst.headline})
    # Most of a queue's workloads have no pods yet, so a count of pods would leave them out.
    pending = 0 if isinstance(worst.headline, HeldInQueue) else sum(len(each.unplaced) for each in rest)
    others = OthersAffected(len(rest), down, pending)
    return list(filter(None, (worst.headline, others if rest else None)))


def _why(workloads: Sequence[AffectedWorkload]) -> list[Cause]:
    """The worst-hit workload's most particular reasons, those that hold for all, and why no node came."""
    spoken = _spoken(workloads[0])
    scaling = [each for each in spoken if each.cause.role.of_autoscaler]
    own = [each.cause for each in spoken if not each.cause.role.of_autoscaler]
    general = [each.cause for other in workloads[1:20] for each in _spoken(other) if each.cause.general]
    ending = [
        next(e.cause for e in reversed(first.walk()) if e.cause.brief(PRESENT)) for first in scaling[:1]
    ]
    if ending and ending[0].by_design and workloads[0].expected:
        own, ending = ending + own, []
    elif ending and isinstance(ending[0], NoAutoscaler):
        # That is worth a line only if one is spare, and only where room is what lacks.
        own += ending if any(each.cause.follows_node_loss for each in workloads[0].leads) else []
        ending = []
    picked: dict[str, Cause] = {}
    for cause in own + sorted(general, key=lambda cause: cause.role is not Role.BACKGROUND):
        picked.setdefault(cause.subject if isinstance(cause, BudgetBlocksEviction) else cause.code, cause)
    return list(picked.values())[: MOST_REASONS - len(ending)] + ending


def _spoken(affected: AffectedWorkload) -> list[Finding]:
    """The findings that have a brief, in order of rank. The autoscaler's keep their own order."""
    ranked = [pair for top in affected.findings[:20] + affected.impacts[:20] for pair in _ranked(top, 99)]
    return [finding for _, finding in sorted(ranked, key=lambda pair: pair[0])]


def _ranked(finding: Finding, at_most: int) -> Iterator[tuple[int, Finding]]:
    cause = finding.cause
    rank = 99 if cause.role.of_autoscaler else min(cause.rank, at_most)
    if cause.brief(PRESENT) and not any(each.cause.restates for each in finding.deeper):
        yield rank, finding
    for deeper in finding.deeper:
        yield from _ranked(deeper, rank if deeper.cause.restates else 99)
