"""Up to three fixes for each problem, best first, and the tempting ones that fail."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vacancy.autoscaler.results import Autoscaling
from vacancy.causes.cause import Cause, Diagnosis, Problem
from vacancy.cluster.evidence import Gap
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape
from vacancy.remedies.case import Case, Workshop
from vacancy.remedies.manual import manual
from vacancy.remedies.models import Bench, plain_models
from vacancy.remedies.planning import LAST_RESORTS, OPENINGS, Plan, plan_nodes, plan_with
from vacancy.remedies.remedy import Remedy
from vacancy.remedies.step import changes_of
from vacancy.remedies.steps.nodes import bulk_order
from vacancy.remedies.tempting import tempting

MOST_REMEDIES = 3
# With this many pods waiting, problems compete for any new room, and one order of nodes serves them all.
CROWD_PODS, CROWD_SHAPES = 60, 12
EFFORT = 6_000
CROWD_EFFORT = 1_000


class Remedies(NamedTuple):
    accepted: list[Remedy]
    rejected: list[Remedy]
    gaps: list[Gap]


def find_remedies(
    cluster: Cluster, shapes: list[Shape], diagnosis: Diagnosis, autoscaling: Autoscaling
) -> Remedies:
    shop = Workshop(cluster, autoscaling)
    cases = [case for case in _cases(shop, shapes, diagnosis) if not case.problem.transient]
    crowded = len(shapes) >= CROWD_SHAPES and sum(len(shape.pods) for shape in shapes) >= CROWD_PODS
    shared = _shared_nodes(shop, cases) if crowded else {}
    shop.prover.limit = shop.prover.effort + (CROWD_EFFORT if crowded else EFFORT)
    found, skipped = Remedies([], [], []), 0
    for case in cases:
        accepted = [shared[case.problem.id]] if case.problem.id in shared else []
        if shop.prover.exhausted:
            skipped += 1
        elif len(cluster.nodes) and case.prove([]).failure:
            accepted = _best(accepted, case, _plans(case, found.rejected, with_nodes=not crowded))
        found.accepted.extend(accepted or manual(case))
    if skipped:
        summary = (
            f"The search for fixes was cut short for {count(skipped, 'problem')}; a what-if can test others."
        )
        found.gaps.append(Gap("remedies-limited", summary))
    return found


def _cases(shop: Workshop, shapes: list[Shape], diagnosis: Diagnosis) -> Iterator[Case]:
    causes: defaultdict[str | None, list[Cause]] = defaultdict(list)
    for cause in diagnosis.causes:
        causes[cause.problem].append(cause)
    shape_of = {shape.pods[0].key: shape for shape in shapes if shape.verdict.held != "deleting"}
    for problem in diagnosis.problems:
        own = [shape_of[pod] for pod in problem.pods if pod in shape_of]
        yield Case(shop, problem, causes[problem.id], own)


def _plans(case: Case, rejected: list[Remedy], *, with_nodes: bool) -> list[Plan]:
    plans = [by_nodes] if with_nodes and (by_nodes := plan_nodes(case)) else []
    if with_nodes:
        rejected += tempting(case, plans[0].order if plans else Counter())
    for opening in OPENINGS:
        if not (case.shop.prover.exhausted or _enough(plans)):
            plans += filter(None, [plan_with(case, opening, with_nodes=with_nodes)])
    for last_resorts in ((None,), LAST_RESORTS) if with_nodes else ():
        if not any(map(_runnable, plans)):
            plans += filter(None, (plan_with(case, opening) for opening in last_resorts))
    return _distinct(plans)


def _runnable(plan: Plan) -> bool:
    return not any(step.unsimulated for step in plan.steps)


def _enough(plans: list[Plan]) -> bool:
    useful = _distinct(plans)
    return len(useful) >= MOST_REMEDIES and any(plan.all_steps[0].aim == "root" for plan in useful)


def _rank(plan: Plan) -> int:
    steps = plan.all_steps
    # Many new nodes are slow and dear, where one or two are the plainest fix there is.
    return (
        max(step.rank for step in steps) + len({step.kind for step in steps}) - 1 + plan.order.total() // 10
    )


def _distinct(plans: Sequence[Plan]) -> list[Plan]:
    """Drop a plan that does all that another does and more, unless the extra fixes a request at its root."""

    def kinds(plan: Plan) -> set[str]:
        return {step.kind for step in plan.all_steps}

    kept: list[Plan] = []
    for plan in sorted(plans, key=lambda plan: (len(kinds(plan)), len(changes_of(plan.all_steps)))):
        covered = [other for other in kept if kinds(other) <= kinds(plan)]
        mends = plan.all_steps[0].kind in ("restore-requests", "correct-request")
        if not covered or (mends and all(kinds(other) == {"add-nodes"} for other in covered)):
            kept.append(plan)
    return kept


def _best(shared: list[Remedy], case: Case, plans: list[Plan]) -> list[Remedy]:
    """The quickest and safest, but with the best of each aim among them."""
    own = [case.accepted(plan.all_steps, plan.proof) for plan in sorted(plans, key=_rank)]
    ranked = sorted(own + shared, key=lambda remedy: not remedy.proven)
    firsts = [next((each for each in ranked if each.aim == aim), None) for aim in ("restore", "root")]
    chosen = sorted(ranked, key=lambda remedy: remedy not in firsts)[:MOST_REMEDIES]
    return [remedy for remedy in ranked if remedy in chosen]


def _shared_nodes(shop: Workshop, cases: list[Case]) -> dict[str, Remedy]:
    bench = Bench(shop.cluster, plain_models(shop.cluster))
    helped = [
        case
        for case in cases
        if case.shapes
        and not (case.goal.evictions or "quota-exceeded" in case.codes)
        and all(not shape.verdict.held and bench.suiting(shape.pods[0]) for shape in case.shapes)
    ]
    shapes = [shape for case in helped for shape in case.shapes]
    order = bulk_order(bench, [shape.pods for shape in shapes])
    plan = (
        plan_nodes(Case(shop, Problem(id="", key="", impact=""), [], shapes), start=order) if helped else None
    )
    if plan is None or not plan.order:
        return {}
    steps, proof = plan.all_steps, plan.proof
    others = count(len(helped) - 1, "other problem")
    note = (
        f" The same nodes solve {others}, whose pods would compete for any fewer." if len(helped) > 1 else ""
    )
    remedies = (case.accepted(steps, proof) for case in helped)
    return {remedy.problem: replace(remedy, outcome=remedy.outcome + note) for remedy in remedies}
