"""When many workloads wait, they compete for any new room, so one order of nodes must serve them all."""

from collections.abc import Sequence

from msgspec.structs import replace

from vacancy.causes.families.quotas import QuotaExceeded
from vacancy.cluster.node import ZONE
from vacancy.cluster.pod import Pod
from vacancy.cluster.wording import count
from vacancy.cluster.workloads import Deployment
from vacancy.findings.problem import Problem
from vacancy.fit.arrays import some
from vacancy.fit.filters.resources import Insufficient
from vacancy.fit.filters.spread import SpreadSkew
from vacancy.fit.shapes import Shape
from vacancy.remedies.autoscaler.supply import supplied
from vacancy.remedies.catalog.nodes import bulk_order
from vacancy.remedies.node_kinds import altered_kinds, existing_kinds
from vacancy.remedies.planning import find_plan
from vacancy.remedies.problem import ProblemSearch, SearchContext
from vacancy.remedies.proof import FEWEST_TRIES
from vacancy.remedies.remedy import Remedy
from vacancy.simulate.barred import BarredPods
from vacancy.simulate.node_template import TemplateNodes
from vacancy.simulate.placing import PREEMPTION_EFFORT

CROWD_PODS, CROWD_SHAPES = 60, 12
# In verdicts: a few seconds' work at most.
_MOST_EFFORT = 12_000
_EFFORT_PER_PROBLEM, _EFFORT_PER_POD = 600, 16
_MOST_SHAPES_ESTIMATED = 2_500


def is_crowd(shapes: Sequence[Shape]) -> bool:
    return len(shapes) >= CROWD_SHAPES and sum(len(shape.pods) for shape in shapes) >= CROWD_PODS


def too_busy(shapes: Sequence[Shape]) -> bool:
    """Whether so many pods are about to be placed anyway that no fix could be simulated in good time."""
    effort = sum(
        len(shape.pods) * (PREEMPTION_EFFORT if shape.verdict.preemption else some(shape.verdict.feasible))
        for shape in shapes
    )
    return effort * (FEWEST_TRIES + 1) > _MOST_EFFORT


def shared_nodes(context: SearchContext, searches: list[ProblemSearch]) -> dict[str, Remedy]:
    """One remedy for each problem that new nodes can solve, all with the same nodes."""
    context.prover.barred = BarredPods(
        context.cluster, (each for search in searches for each in search.shapes)
    )
    searches = _in_need(context, searches)
    shapes = [shape for search in searches for shape in search.shapes]
    if not shapes or len(shapes) > _MOST_SHAPES_ESTIMATED:
        return {}
    new_nodes = _new_nodes(context, shapes)
    helped = [search for search in searches if _helped(search, new_nodes)]
    shapes = [shape for search in helped for shape in search.shapes]
    groups = [_to_come(shape, context) for shape in shapes]
    order, plan = bulk_order(new_nodes, groups), None
    if not order:
        return {}
    if sum(map(len, groups)) * FEWEST_TRIES < _MOST_EFFORT:
        context.prover.limit = context.prover.effort + min(_MOST_EFFORT, 8 * sum(map(len, groups)))
        plan = find_plan(ProblemSearch(context, Problem(id="", key="", impact=""), [], shapes), start=order)
    fixes, proof = supplied(helped[0], plan.order if plan else order, alone=False), plan and plan.proof
    others = count(len(helped) - 1, "other problem")
    note = f" The same nodes are for {others}, whose pods would compete for any fewer." * (len(helped) > 1)
    remedies = (search.accepted(fixes, proof) if proof else search.estimated(fixes) for search in helped)
    return {remedy.problem: replace(remedy, outcome=remedy.outcome + note) for remedy in remedies}


def _in_need(context: SearchContext, searches: list[ProblemSearch]) -> list[ProblemSearch]:
    """Problems whose pods all fit as things stand, and all together, need no nodes."""
    fitting = {
        search.problem.id: search.goal
        for search in searches
        if search.shapes
        and all(each.verdict.feasible.any() and not each.verdict.held for each in search.shapes)
        if not search.goal.evictions
    }
    settled = context.prover.settle(list(fitting.values()))
    return [search for search in searches if not (settled and search.problem.id in fitting)]


def allowance(search: ProblemSearch) -> int:
    """In verdicts: each problem of a crowd has its own, so that a large one leaves some for the rest."""
    everyone = len(search.context.cluster.waiting_rows())  # every trial looks at each, however briefly
    return _EFFORT_PER_PROBLEM + _EFFORT_PER_POD * len(search.goal.waiting) + everyone


def _helped(search: ProblemSearch, new_nodes: TemplateNodes) -> bool:
    return (
        bool(search.shapes)
        and not (search.goal.evictions or search.has(QuotaExceeded))
        and all(
            not shape.verdict.held and new_nodes.fitting(shape.pods[0], SpreadSkew) for shape in search.shapes
        )
    )


def _to_come(shape: Shape, context: SearchContext) -> list[Pod]:
    """The waiting pods, and those that a stalled rollout will create once they run."""
    workload = context.cluster.snapshot.find(shape.workload)
    later = workload.wanted - workload.status.updated_replicas if isinstance(workload, Deployment) else 0
    return shape.pods + shape.pods[:1] * later


def _new_nodes(context: SearchContext, shapes: list[Shape]) -> TemplateNodes:
    """Every kind of node, and the same again in a zone that has volumes but no node left."""
    zones = context.cluster.nodes.column(ZONE).code_of
    stranded = (shape.verdict for shape in shapes if not shape.verdict.passing(Insufficient).any())
    moved = [
        template
        for template in altered_kinds(context.cluster, stranded)
        if not template.extra_labels and template.node.zone not in zones
    ]
    return TemplateNodes(context.cluster, existing_kinds(context.cluster) + moved)
