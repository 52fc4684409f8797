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
# In verdicts: some seconds' work at most. Placing a pod is far quicker than finding it victims.
_MOST_PREEMPTING, _MOST_PLACING = 12_000, 400_000
_EFFORT_PER_PROBLEM, _EFFORT_PER_POD = 600, 16


def is_crowd(shapes: Sequence[Shape]) -> bool:
    return len(shapes) >= CROWD_SHAPES and sum(len(shape.pods) for shape in shapes) >= CROWD_PODS


def too_busy(shapes: Sequence[Shape]) -> bool:
    """Whether so many pods are about to be placed anyway that no fix could be simulated in good time."""
    preempting = sum(len(shape.pods) for shape in shapes if shape.verdict.preemption) * PREEMPTION_EFFORT
    placing = sum(len(shape.pods) for shape in shapes if some(shape.verdict.feasible))
    return preempting * (FEWEST_TRIES + 1) > _MOST_PREEMPTING or placing * (FEWEST_TRIES + 1) > _MOST_PLACING


def crowd_effort(shapes: Sequence[Shape]) -> int:
    """In verdicts, for all problems together."""
    return 150_000 + min(_MOST_PLACING, _EFFORT_PER_POD * sum(len(shape.pods) for shape in shapes))


def settle_crowd(context: SearchContext, shapes: Sequence[Shape]) -> None:
    """Do once what every trial would do: place the pods that fit, and give up on those that are barred."""
    context.prover.barred = BarredPods(context.cluster, shapes)
    context.prover.settle(
        [context.cluster.pods.row(pod) for each in filter(_fits, shapes) for pod in each.pods]
    )


def shared_nodes(context: SearchContext, searches: list[ProblemSearch]) -> dict[str, Remedy]:
    """One remedy for each problem that new nodes can solve, all with the same nodes."""
    searches = _in_need(context, searches)
    shapes = [shape for search in searches for shape in search.shapes]
    if not shapes:
        return {}
    new_nodes = _new_nodes(context, shapes)
    helped = [search for search in searches if _helped(search, new_nodes)]
    shapes = [shape for search in helped for shape in search.shapes]
    groups = [_to_come(shape, context) for shape in shapes]
    if not (order := bulk_order(new_nodes, groups)):
        return {}
    context.prover.limit = context.prover.effort + min(_MOST_PLACING, 8 * sum(map(len, groups)))
    plan = find_plan(ProblemSearch(context, Problem(id="", key="", impact=""), [], shapes), start=order)
    if not plan:
        return {}
    fixes, others = supplied(helped[0], plan.order, alone=False), count(len(helped) - 1, "other problem")
    note = f" The same nodes are for {others}, whose pods would compete for any fewer." * (len(helped) > 1)
    remedies = (search.accepted(fixes, plan.proof) for search in helped)
    return {remedy.problem: replace(remedy, outcome=remedy.outcome + note) for remedy in remedies}


def _in_need(context: SearchContext, searches: list[ProblemSearch]) -> list[ProblemSearch]:
    """Problems whose pods all fit as things stand, and all together, need no nodes."""
    goals = [each.goal for each in searches if each.shapes and all(map(_fits, each.shapes))]
    met = context.prover.met_already([goal for goal in goals if not goal.evictions])
    return [search for search in searches if search.goal not in met]


def _fits(shape: Shape) -> bool:
    return some(shape.verdict.feasible) and not shape.verdict.held


def allowance(search: ProblemSearch) -> int:
    """In verdicts: each problem of a crowd has its own, so that a large one leaves some for the rest."""
    everyone = len(search.context.cluster.waiting_rows())  # every trial looks at each, however briefly
    return _EFFORT_PER_PROBLEM + _EFFORT_PER_POD * len(search.goal.waiting) + everyone


def _helped(search: ProblemSearch, new_nodes: TemplateNodes) -> bool:
    return (
        bool(search.shapes)
        and not (search.goal.evictions or search.has(QuotaExceeded))
        # No node helps a pod that its spread sends to a zone which is down.
        and all(not shape.verdict.held and new_nodes.fitting(shape.pods[0]) for shape in search.shapes)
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
