"""Building a complete fix: simulate, see what still waits, add a fix, and simulate again."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from vacancy.fixes.fix import Fix
from vacancy.remedies.catalog import (
    daemon_sets,
    moves,
    nodes,
    objects,
    placement,
    requests,
    rollbacks,
    stale,
    storage,
    vpa,
)
from vacancy.remedies.problem import PendingPods, ProblemSearch
from vacancy.remedies.proof import Proof, Trial
from vacancy.remedies.remedy import Remedy
from vacancy.simulate.node_template import NodeCounts, NodeTemplate

Offer = Callable[[PendingPods], Fix | None]

# Each may begin a remedy, and the quickest and safest come first.
OPENINGS: tuple[Offer, ...] = (
    stale.delete_stale_pods,
    stale.delete_stale_jobs,
    rollbacks.abort_rollout,
    requests.correct_typo,
    rollbacks.roll_back,
    requests.restore_requests,
    objects.uncordon,
    storage.create_storage_class,
    daemon_sets.raise_priority,
    placement.use_default_scheduler,
    moves.finish_deletions,
    moves.move_pods,
    requests.state_requests,
    vpa.cap_vpa,
    requests.right_size,
    requests.right_size_neighbours,
    placement.widen_selector,
    placement.relax_spread,
    placement.relax_anti_affinity,
    placement.free_the_rollout,
    placement.relax_affinity,
    placement.tolerate,
    daemon_sets.free_host_port,
    nodes.larger_nodes_for_displaced,
    objects.lift_pod_limit,
    storage.bring_node_back,
    storage.abandon_local_volume,
)
LAST_RESORTS: tuple[Offer, ...] = (nodes.larger_nodes, requests.shrink_to_fit)
# These are tried as openings only: as a finishing touch they would surprise.
_STANDALONE = (
    moves.move_pods,
    requests.right_size_neighbours,
    objects.lift_pod_limit,
    rollbacks.roll_back,
    rollbacks.abort_rollout,
)
FOLLOW_UPS = tuple(offer for offer in OPENINGS if offer not in _STANDALONE)
MOST_ROUNDS, MOST_FIXES, MOST_TRIMS = 14, 10, 6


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
    def remedy(self) -> Remedy:
        fixes = self.all_fixes
        return self.search.accepted(fixes, self.proof) if self.simulated else self.search.remedy(fixes)

    @property
    def proof(self) -> Proof:
        return self.search.prove(self.all_fixes)


def find_plan(
    search: ProblemSearch,
    opening: Offer | None = None,
    follow_ups: Sequence[Offer] = (),
    *,
    templates: Sequence[NodeTemplate] | None = None,
    start: NodeCounts | None = None,
) -> RemedyPlan | None:
    """A working plan that uses `opening` wherever it applies, then new nodes, then `follow_ups`.

    The nodes are of these `templates`, or of any kind; `start` is a first guess at how many.
    """
    plan, opened = RemedyPlan(search, order=Counter(start)), opening is None
    for _ in range(MOST_ROUNDS):
        if (failure := plan.proof.failure) is None:
            return _trimmed(plan) if opened else None
        pending = search.pending(failure)
        if opening and (found := _offered(plan, pending, [opening], simulated=opened)):
            opened = True
        elif not (found := _unblocking(plan, failure) if follow_ups else []):
            if not (opened and pending) or search.context.prover.exhausted:
                return None
            if order := nodes.more_nodes(pending, templates):
                plan.order += order + order if start else order
                continue
            found = _offered(plan, pending, follow_ups)
        if not found or len(plan.fixes) >= MOST_FIXES:
            return None
        plan.fixes += found
        if not plan.simulated:
            return plan if len(plan.all_fixes) == 1 and opening else None
    return None


def _offered(
    plan: RemedyPlan, pending: list[PendingPods], offers: Sequence[Offer], *, simulated: bool = True
) -> list[Fix]:
    """The first fix on offer that the plan has not already taken."""
    fixes = (fix for offer in offers for each in pending[:MOST_FIXES] if (fix := offer(each)))
    return next(([fix] for fix in fixes if (fix.changes or not simulated) and not _repeats(plan, fix)), [])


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


def _unblocking(plan: RemedyPlan, failure: Trial) -> list[Fix]:
    """A budget or a quota in the way leaves no waiting pod to look at."""
    fixes = (offer(plan.search, failure) for offer in (objects.loosen_budget, objects.raise_quota))
    return next(([fix] for fix in fixes if fix and fix not in plan.fixes), [])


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
