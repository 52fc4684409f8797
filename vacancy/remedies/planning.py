"""Building a complete fix: simulate, see what is still stuck, add a step, and simulate again."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from vacancy.remedies.case import Case, Stuck
from vacancy.remedies.models import Model
from vacancy.remedies.proof import Proof, Trial
from vacancy.remedies.step import Step
from vacancy.remedies.steps import moves, nodes, objects, requests, rules
from vacancy.remedies.steps.nodes import Order

Offer = Callable[[Stuck], Step | None]

# Each may begin a remedy, and the quickest and safest come first.
OPENINGS: tuple[Offer, ...] = (
    requests.correct_typo,
    requests.roll_back,
    requests.restore_requests,
    objects.uncordon,
    objects.create_storage_class,
    objects.ungate,
    rules.use_default_scheduler,
    moves.finish_deletions,
    moves.move_pods,
    requests.right_size,
    requests.right_size_neighbours,
    rules.widen_selector,
    rules.relax_spread,
    rules.relax_anti_affinity,
    rules.free_the_rollout,
    rules.relax_affinity,
    rules.tolerate,
    objects.lift_pod_limit,
)
LAST_RESORTS: tuple[Offer, ...] = (nodes.larger_nodes, requests.shrink_to_fit)
# These are tried as openings only: as a finishing touch they would surprise.
_STANDALONE = (moves.move_pods, requests.right_size_neighbours, objects.lift_pod_limit, requests.roll_back)
MOST_ROUNDS, MOST_STEPS, MOST_TRIMS = 14, 10, 6


@dataclass
class Plan:
    case: Case
    steps: list[Step] = field(default_factory=list)
    order: Order = field(default_factory=Counter)

    @property
    def all_steps(self) -> list[Step]:
        return self.steps + ([nodes.nodes_step(self.case.shop.cluster, self.order)] if self.order else [])

    @property
    def proof(self) -> Proof:
        return self.case.prove(self.all_steps)


def plan_with(case: Case, opening: Offer | None, *, with_nodes: bool = True) -> Plan | None:
    """A working plan that uses `opening` wherever it applies, then nodes, then other steps."""
    plan, opened = Plan(case), opening is None
    for _ in range(MOST_ROUNDS):
        failure = plan.proof.failure
        if failure is None:
            return _trimmed(plan) if opened else None
        stuck = case.stuck(failure)
        if found := _offered(plan, stuck, [opening] if opening else []):
            opened = True
        elif not (found := _unblocking(plan, failure)):
            if not (opened and stuck) or case.shop.prover.exhausted:
                return None
            if with_nodes and (order := nodes.more_nodes(stuck)):
                plan.order += order
                continue
            found = _offered(plan, stuck, [offer for offer in OPENINGS if offer not in _STANDALONE])
        if not found or len(plan.steps) + len(found) > MOST_STEPS:
            return None
        plan.steps += found
    return None


def plan_nodes(case: Case, models: Sequence[Model] | None = None, start: Order | None = None) -> Plan | None:
    """A working plan of new nodes alone, of these models or of any."""
    plan = Plan(case, order=Counter(start))
    for _ in range(MOST_ROUNDS):
        failure = plan.proof.failure
        if failure is None:
            return _trimmed(plan)
        if case.shop.prover.exhausted or not (
            failure.stuck and (order := nodes.more_nodes(case.stuck(failure), models))
        ):
            return None
        plan.order += order + order if start else order
    return None


def _offered(plan: Plan, stuck: list[Stuck], offers: Sequence[Offer]) -> list[Step]:
    """The first step on offer that the plan has not already taken."""
    steps = (step for offer in offers for each in stuck[:MOST_STEPS] if (step := offer(each)))
    return next(([step] for step in steps if not _repeats(plan, step)), [])


def _repeats(plan: Plan, step: Step) -> bool:
    # A second patch of the same field would assert a value that the first has replaced.
    edits = {(each.kind, getattr(c, "workload", "")) for each in plan.steps for c in each.changes[:1]}
    workload = getattr(step.changes[0], "workload", "")
    sizes = {kind for kind, edited in edits if edited == workload != ""} & _RESIZING
    return (
        step in plan.steps
        or ((step.kind, workload) in edits and step.kind != "uncordon")
        or (bool(sizes) and (step.kind in _RESIZING or "roll-back" in sizes))
    )


_RESIZING = {"roll-back", "restore-requests", "correct-request", "right-size", "lower-request"}


def _unblocking(plan: Plan, failure: Trial) -> list[Step]:
    """A budget or a quota in the way leaves no waiting pod to look at."""
    steps = (offer(plan.case, failure) for offer in (objects.loosen_budget, objects.raise_quota))
    return next(([step] for step in steps if step and step not in plan.steps), [])


def _trimmed(plan: Plan) -> Plan:
    """Node counts are estimates, so see whether fewer will do. In a large order one node is not worth it."""
    trims = MOST_TRIMS if plan.order.total() <= 20 else 0
    for model in list(plan.order):
        while trims and plan.order[model]:
            trims -= 1
            smaller = Plan(plan.case, plan.steps, plan.order - Counter([model]))
            if smaller.proof.failure:
                break
            plan = smaller
    return plan
