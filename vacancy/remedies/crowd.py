"""When many workloads wait, they compete for any new room, so one order of nodes must serve them all."""

from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.causes.cause import Problem
from vacancy.cluster.node import ZONE
from vacancy.cluster.wording import count
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.shapes import Shape
from vacancy.remedies.case import Case, Workshop
from vacancy.remedies.models import Bench, altered_models, plain_models
from vacancy.remedies.planning import plan_nodes
from vacancy.remedies.remedy import Remedy
from vacancy.remedies.steps.nodes import bulk_order

CROWD_PODS, CROWD_SHAPES = 60, 12
_MOST_SIMULATIONS = 6


def is_crowd(shapes: Sequence[Shape]) -> bool:
    return len(shapes) >= CROWD_SHAPES and sum(len(shape.pods) for shape in shapes) >= CROWD_PODS


def shared_nodes(shop: Workshop, cases: list[Case]) -> dict[str, Remedy]:
    """One remedy for each problem that new nodes can solve, all with the same nodes."""
    bench = _bench(shop, [shape for case in cases for shape in case.shapes])
    helped = [
        case
        for case in cases
        if case.shapes
        and not (case.goal.evictions or "quota-exceeded" in case.codes)
        and all(not shape.verdict.held and bench.suiting(shape.pods[0], SpreadSkew) for shape in case.shapes)
    ]
    shapes = [shape for case in helped for shape in case.shapes]
    shop.prover.limit = shop.prover.effort + _MOST_SIMULATIONS * len(shop.cluster.waiting_rows())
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


def _bench(shop: Workshop, shapes: list[Shape]) -> Bench:
    """Every kind of node, and the same again in a zone that has volumes but no node left."""
    zones = shop.cluster.nodes.column(ZONE).code_of
    stranded = (shape.verdict for shape in shapes if not shape.verdict.passing(Insufficient).any())
    moved = [
        model
        for model in altered_models(shop.cluster, stranded)
        if not model.relabelled and dict(model.labels).get(ZONE) not in zones
    ]
    return Bench(shop.cluster, plain_models(shop.cluster) + moved)
