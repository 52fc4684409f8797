"""When many workloads wait, they compete for any new room, so one order of nodes must serve them all."""

from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.causes.cause import Problem
from vacancy.cluster.node import ZONE
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import Deployment
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.shapes import Shape
from vacancy.remedies.case import Case, Workshop
from vacancy.remedies.models import Bench, altered_models, plain_models
from vacancy.remedies.planning import plan_nodes
from vacancy.remedies.proof import FEWEST_TRIES
from vacancy.remedies.remedy import Remedy
from vacancy.remedies.steps.nodes import bulk_order, nodes_step
from vacancy.simulate.placing import PREEMPTION_EFFORT

CROWD_PODS, CROWD_SHAPES = 60, 12
# In verdicts: a few seconds' work at most.
_MOST_EFFORT = 12_000
_MOST_SHAPES_ESTIMATED = 2_500


def is_crowd(shapes: Sequence[Shape]) -> bool:
    return len(shapes) >= CROWD_SHAPES and sum(len(shape.pods) for shape in shapes) >= CROWD_PODS


def too_busy(shapes: Sequence[Shape]) -> bool:
    """Whether so many pods are about to be placed anyway that no fix could be simulated in good time."""
    effort = sum(
        len(shape.pods)
        * (PREEMPTION_EFFORT if shape.verdict.preemption else int(shape.verdict.feasible.any()))
        for shape in shapes
    )
    return effort * (FEWEST_TRIES + 1) > _MOST_EFFORT


def shared_nodes(shop: Workshop, cases: list[Case]) -> dict[str, Remedy]:
    """One remedy for each problem that new nodes can solve, all with the same nodes."""
    shapes = [shape for case in cases for shape in case.shapes]
    if len(shapes) > _MOST_SHAPES_ESTIMATED:
        return {}
    bench = _bench(shop, shapes)
    helped = [case for case in cases if _helped(case, bench)]
    shapes = [shape for case in helped for shape in case.shapes]
    groups = [_to_come(shape, shop) for shape in shapes]
    order, plan = bulk_order(bench, groups), None
    if not order:
        return {}
    if sum(map(len, groups)) * FEWEST_TRIES < _MOST_EFFORT:
        shop.prover.limit = shop.prover.effort + min(_MOST_EFFORT, 8 * sum(map(len, groups)))
        plan = plan_nodes(Case(shop, Problem(id="", key="", impact=""), [], shapes), start=order)
    steps, proof = (plan.all_steps, plan.proof) if plan else ([nodes_step(shop.cluster, order)], None)
    others = count(len(helped) - 1, "other problem")
    note = f" The same nodes are for {others}, whose pods would compete for any fewer." * (len(helped) > 1)
    remedies = (case.accepted(steps, proof) if proof else case.estimated(steps) for case in helped)
    return {remedy.problem: replace(remedy, outcome=remedy.outcome + note) for remedy in remedies}


def _helped(case: Case, bench: Bench) -> bool:
    return (
        bool(case.shapes)
        and not (case.goal.evictions or "quota-exceeded" in case.codes)
        and all(not shape.verdict.held and bench.suiting(shape.pods[0], SpreadSkew) for shape in case.shapes)
    )


def _to_come(shape: Shape, shop: Workshop) -> list[Pod]:
    """The waiting pods, and those that a stalled rollout will create once they run."""
    workload = shop.cluster.snapshot.find(shape.workload)
    later = workload.wanted - workload.status.updated_replicas if isinstance(workload, Deployment) else 0
    return shape.pods + shape.pods[:1] * later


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
