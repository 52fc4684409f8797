"""Up to three fixes for each problem, best first, and the tempting ones that fail."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vacancy.autoscaler.results import Autoscaling
from vacancy.causes.diagnosis import Diagnosis
from vacancy.cluster.evidence import Gap
from vacancy.cluster.kueue import awaits_admission
from vacancy.cluster.wording import count
from vacancy.findings.finding import Finding
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape
from vacancy.remedies.autoscaler.fixes import autoscaler_remedy, futile_raises, inquiry
from vacancy.remedies.crowd import allowance, crowd_effort, is_crowd, settle_crowd, shared_nodes, too_busy
from vacancy.remedies.manual import manual
from vacancy.remedies.planning import RemedyPlan, find_plan, fixes_for_causes, openings
from vacancy.remedies.problem import ProblemSearch, SearchContext
from vacancy.remedies.ranking import best, distinct, enough, runnable, with_autoscaler
from vacancy.remedies.remedy import Remedy
from vacancy.remedies.tempting import tempting

# In verdicts, for all problems together, unless they are a crowd.
EFFORT = 4_000


class Remedies(NamedTuple):
    accepted: list[Remedy]
    rejected: list[Remedy]
    gaps: list[Gap]


def find_remedies(
    cluster: Cluster, shapes: list[Shape], diagnosis: Diagnosis, autoscaling: Autoscaling
) -> Remedies:
    context = SearchContext(cluster, autoscaling)
    searches = [search for search in _searches(context, shapes, diagnosis) if not search.problem.transient]
    calm = [search for search in searches if not search.problem.is_fault]
    searches = [search for search in searches if search.problem.is_fault]
    crowded, busy = is_crowd(shapes), too_busy(shapes)
    shared = {}
    if crowded and searches and not busy:
        settle_crowd(context, shapes)
        shared = shared_nodes(context, searches)
    effort = crowd_effort(shapes) if crowded else EFFORT
    context.prover.limit = most = context.prover.effort + (0 if busy else effort)
    context.prover.effort_per_proof //= max(1, len(searches))
    found, skipped = Remedies([], [], []), 0
    for search in searches:
        if crowded:
            context.prover.limit = min(most, context.prover.effort + allowance(search))
        accepted = [shared[search.problem.id]] if search.problem.id in shared else []
        plans = _plans_for_causes(search)
        blocked = not context.prover.exhausted and len(cluster.nodes) and search.prove([]).failure
        plans += _plans(search, found.rejected, with_nodes=not crowded) if blocked else []
        accepted = best(accepted, distinct(plans))
        if blocked:
            accepted = with_autoscaler(accepted, autoscaler_remedy(search, accepted))
            accepted = with_autoscaler(accepted, inquiry(search, accepted))
        found.accepted.extend(accepted or manual(search))
        skipped += context.prover.exhausted
    context.prover.limit = min(most, context.prover.effort + EFFORT)
    found.accepted.extend(remedy for search in calm for remedy in _while_waiting(search))
    if skipped:
        summary = (
            f"The search for fixes was cut short for {count(skipped, 'problem')}; a what-if can test others."
        )
        found.gaps.append(Gap("remedies-limited", summary))
    return found


def _while_waiting(search: ProblemSearch) -> list[Remedy]:
    """Nothing is wrong with pods that wait by design, so no fix may touch their workload."""
    own = set(search.problem.workloads)
    plans = [
        plan
        for plan in _plans_for_causes(search)
        if not any(patch.object in own for fix in plan.fixes for patch in fix.patches)
    ]
    accepted = best([], distinct(plans))
    blocked = search.shapes and not search.context.prover.exhausted and search.prove([]).failure
    return with_autoscaler(accepted, autoscaler_remedy(search, accepted)) if blocked else accepted


def _searches(context: SearchContext, shapes: list[Shape], diagnosis: Diagnosis) -> Iterator[ProblemSearch]:
    causes: defaultdict[str | None, list[Finding]] = defaultdict(list)
    for cause in diagnosis.causes:
        causes[cause.problem].append(cause)
    # No change to nodes or pods would place one that is being deleted, or that Kueue has not admitted.
    placeable = (s for s in shapes if s.verdict.held != "deleting" and not awaits_admission(s.pods[0]))
    shape_of = {shape.pods[0].key: shape for shape in placeable}
    for problem in diagnosis.problems:
        own = [shape_of[pod] for pod in problem.pods if pod in shape_of]
        yield ProblemSearch(context, problem, causes[problem.id], own)


def _plans(search: ProblemSearch, rejected: list[Remedy], *, with_nodes: bool) -> list[RemedyPlan]:
    plans = [by_nodes] if with_nodes and (by_nodes := find_plan(search)) else []
    if with_nodes:
        rejected += tempting(search, plans[0].order if plans else Counter())
        rejected += futile_raises(search)
    templates = None if with_nodes else ()
    for fix, again in openings(search, "first", "anywhere"):
        if not (search.context.prover.exhausted or enough(plans)):
            plans += filter(
                None, [find_plan(search, [fix], again=again, follow_up=True, templates=templates)]
            )
    if with_nodes and not any(map(runnable, plans)):
        plans += filter(None, [find_plan(search, follow_up=True)])
    if with_nodes and not any(map(runnable, plans)):
        last = openings(search, "last")
        plans += filter(None, (find_plan(search, [fix], again=again, follow_up=True) for fix, again in last))
    return plans


def _plans_for_causes(search: ProblemSearch) -> list[RemedyPlan]:
    context = search.context
    can_simulate = len(context.cluster.nodes) and not context.prover.exhausted
    offers = (
        fixes for fixes in fixes_for_causes(search) if can_simulate or not all(f.changes for f in fixes)
    )
    return list(filter(None, (find_plan(search, fixes, follow_up=True) for fixes in offers)))
