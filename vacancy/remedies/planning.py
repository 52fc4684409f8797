"""Building a complete fix: simulate, see what still waits, add a fix, and simulate again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from vacancy.cluster.meta import fingerprint
from vacancy.fixes.fix import Fix
from vacancy.remedies.autoscaler.supply import supplied
from vacancy.remedies.catalog import nodes
from vacancy.remedies.problem import PendingPods, ProblemSearch
from vacancy.remedies.proof import Proof, Trial
from vacancy.remedies.registry import CAUSE_FIXES, PODS_FIXES, REFUSAL_FIXES, PodsFix, Use
from vacancy.remedies.remedy import Remedy
from vacancy.simulate.node_template import NodeCounts, NodeTemplate

MOST_ROUNDS, MOST_FIXES, MOST_TRIMS = 14, 10, 6
_MANY = 5 * MOST_FIXES  # shapes or workloads


@dataclass
class RemedyPlan:
    search: ProblemSearch
    fixes: list[Fix] = field(default_factory=list)
    order: NodeCounts = field(default_factory=Counter)

    @property
    def all_fixes(self) -> list[Fix]:
        return self.fixes + ([nodes.add_nodes_fix(self.order)] if self.order else [])

    @property
    def simulated(self) -> bool:
        return all(fix.changes for fix in self.fixes)

    @property
    def falls_short(self) -> bool:
        return self.simulated and self.proof.failure is not None

    @property
    def remedy(self) -> Remedy:
        if self.simulated:
            supply = supplied(self.search, self.order, alone=not self.fixes)
            return self.search.accepted([*self.fixes, *supply], self.proof)
        remedy = self.search.remedy(self.fixes)
        return replace(remedy, unsimulated=remedy.unsimulated or ["It cannot be simulated."])

    @property
    def proof(self) -> Proof:
        return self.search.prove(self.all_fixes)


def find_plan(
    search: ProblemSearch,
    first: Sequence[Fix] = (),
    *,
    again: PodsFix | None = None,
    follow_up: bool = False,
    templates: Sequence[NodeTemplate] | None = None,
    start: NodeCounts | None = None,
) -> RemedyPlan | None:
    """A working plan: the `first` fixes, `again` wherever else it applies, then new nodes.

    The nodes are of these `templates`, or of any kind; `start` is a first guess at how many.
    With `follow_up`, what nodes cannot solve gets further fixes.
    Where a crowd has no such plan, this is the first that placed nearly all of it.
    """
    plan, nearly = RemedyPlan(search, list(first), Counter(start)), None
    left: list[int] = []  # how many pods each round left waiting
    for _ in range(MOST_ROUNDS):
        if not plan.simulated or (failure := plan.proof.failure) is None:
            return _trimmed(plan)
        pending = search.pending(failure)
        left.append(len(failure.unplaced))
        if not nearly and plan.order and _is_nearly_enough(search, failure):
            nearly = RemedyPlan(search, list(plan.fixes), plan.order.copy())
        fix = _first_new(plan, _offered(again, pending)) if again else None
        if follow_up and not fix:
            fix = _first_new(plan, (each(search, failure) for each in REFUSAL_FIXES.values()))
        if not fix:
            if not pending or search.context.prover.exhausted or (plan.order and _is_stalling(left, pending)):
                break
            if order := nodes.more_nodes(pending, templates):
                plan.order += order + order if start else order
                continue
            rules = (rule for rule in PODS_FIXES if follow_up and rule.use == "anywhere")
            offers = filter(None, (_first_new(plan, _offered(rule.fix, pending)) for rule in rules))
            fix = min(offers, key=lambda each: each.rank, default=None)
        if not fix or len(plan.fixes) >= MOST_FIXES or _outnumbered(plan, fix, pending, left):
            break
        plan.fixes.append(fix)
    return nearly


def _is_nearly_enough(search: ProblemSearch, failure: Trial) -> bool:
    """Whether it placed nine in ten of a crowd, and did no harm."""
    waiting = search.goal.waiting
    return (
        len(search.shapes) > _MANY
        and not failure.faults
        and 10 * len(failure.unplaced) <= len(waiting)
        and set(waiting).issuperset(failure.unplaced)
    )


def _is_stalling(left: list[int], pending: list[PendingPods]) -> bool:
    """Small pods spread over every new node, so more nodes do ever less for a pod that needs most of one."""
    return len(pending) > _MANY and len(left) > 2 and 2 * left[-1] > left[-2] and 2 * left[-2] > left[-3]


def openings(search: ProblemSearch, *uses: Use) -> list[tuple[Fix, PodsFix]]:
    """The fixes for the waiting pods that could begin a remedy, the quickest and safest first."""
    failure = search.prove([]).failure
    pending = search.pending(failure) if failure else []
    rules = (
        rule for rule in PODS_FIXES if rule.use in uses and (not rule.causes or search.has(*rule.causes))
    )
    found = ((fix, rule.fix) for rule in rules for fix in islice(_offered(rule.fix, pending), 1))
    return sorted(found, key=lambda each: each[0].rank)


def fixes_for_causes(search: ProblemSearch) -> Iterator[list[Fix]]:
    """Each function's fixes for all the causes of its type, to be made together."""
    for kind, function in CAUSE_FIXES:
        causes = (finding.cause for finding in search.causes if isinstance(finding.cause, kind))
        fixes = filter(None, (function(cause, search) for cause in islice(causes, MOST_FIXES)))
        if distinct := list({fingerprint(fix): fix for fix in fixes}.values()):
            yield distinct


def _offered(function: PodsFix, pending: list[PendingPods]) -> Iterator[Fix]:
    return filter(None, map(function, pending[:MOST_FIXES]))


def _first_new(plan: RemedyPlan, fixes: Iterable[Fix | None]) -> Fix | None:
    """The first that can be simulated, and that the plan has not already made."""
    return next((fix for fix in fixes if fix and fix.changes and not _repeats(plan, fix)), None)


def _outnumbered(plan: RemedyPlan, fix: Fix, pending: list[PendingPods], left: list[int]) -> bool:
    """Whether the plan has come to editing workloads one by one, with far more left than it may edit."""
    if not plan.fixes or len(pending) <= _MANY or len({each.workload for each in pending}) <= _MANY:
        return False
    gained = left[-2] - left[-1] if len(left) > 1 else left[-1]
    too_slow = fix.kind == plan.fixes[-1].kind and gained * (MOST_FIXES - len(plan.fixes)) < left[-1]
    return too_slow or any(each.workload in fix.objects for each in pending[:MOST_FIXES])


def _repeats(plan: RemedyPlan, fix: Fix) -> bool:
    """A second patch of the same field would assert a value that the first has replaced."""
    rolled_back = {ref for each in (*plan.fixes, fix) if each.kind == "roll-back" for ref in each.objects}
    return any(
        fix == earlier
        or rolled_back & set(fix.objects) & set(earlier.objects)
        or any(a[: len(b)] == b[: len(a)] for a in _edited_fields(fix) for b in _edited_fields(earlier))
        for earlier in plan.fixes
    )


def _edited_fields(fix: Fix) -> list[tuple[str | int, ...]]:
    return [
        (patch.object, *edit.path) for patch in fix.patches for edit in patch.edits if edit.old != edit.new
    ]


def _trimmed(plan: RemedyPlan) -> RemedyPlan:
    """Node counts are estimates, so see whether fewer will do. In a large order one node is not worth it."""
    trims = MOST_TRIMS if plan.order.total() <= 20 else 0
    for template in list(plan.order):
        while trims and plan.order[template]:
            trims -= 1
            smaller = RemedyPlan(plan.search, plan.fixes, plan.order - Counter([template]))
            if smaller.proof.failure:
                break
            plan = smaller
    return plan
