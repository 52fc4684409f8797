"""Up to three fixes for each problem, best first, and the tempting ones that fail."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from vacancy.autoscaler.results import Autoscaling
from vacancy.causes.cause import Cause, Diagnosis
from vacancy.cluster.evidence import Gap
from vacancy.cluster.wording import count
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape
from vacancy.remedies.autoscaler.fixes import autoscaler_remedy, futile_raises
from vacancy.remedies.case import Case, Workshop
from vacancy.remedies.crowd import is_crowd, shared_nodes, too_busy
from vacancy.remedies.manual import manual
from vacancy.remedies.planning import LAST_RESORTS, OPENINGS, Plan, plan_nodes, plan_with
from vacancy.remedies.ranking import best, distinct, enough, runnable, with_autoscaler
from vacancy.remedies.remedy import Remedy
from vacancy.remedies.tempting import tempting

# In verdicts. A crowd has already cost several simulations of every waiting pod.
EFFORT, CROWD_EFFORT = 4_000, 600


class Remedies(NamedTuple):
    accepted: list[Remedy]
    rejected: list[Remedy]
    gaps: list[Gap]


def find_remedies(
    cluster: Cluster, shapes: list[Shape], diagnosis: Diagnosis, autoscaling: Autoscaling
) -> Remedies:
    shop = Workshop(cluster, autoscaling)
    cases = [case for case in _cases(shop, shapes, diagnosis) if not case.problem.transient]
    crowded, busy = is_crowd(shapes), too_busy(shapes)
    shared = shared_nodes(shop, cases) if crowded and not busy else {}
    allowance = max(CROWD_EFFORT, len(cluster.waiting_rows()) // 4) if crowded else EFFORT
    shop.prover.limit = shop.prover.effort + (0 if busy else allowance)
    shop.prover.effort_per_proof //= max(1, len(cases))
    found, skipped = Remedies([], [], []), 0
    for case in cases:
        accepted = [shared[case.problem.id]] if case.problem.id in shared else []
        if shop.prover.exhausted:
            skipped += 1
        elif len(cluster.nodes) and case.prove([]).failure:
            accepted = best(accepted, case, _plans(case, found.rejected, with_nodes=not crowded))
            accepted = with_autoscaler(accepted, autoscaler_remedy(case, accepted))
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
        rejected += futile_raises(case)
    for opening in OPENINGS:
        if not (case.shop.prover.exhausted or enough(plans)):
            plans += filter(None, [plan_with(case, opening, with_nodes=with_nodes)])
    for last_resorts in ((None,), LAST_RESORTS) if with_nodes else ():
        if not any(map(runnable, plans)):
            plans += filter(None, (plan_with(case, opening) for opening in last_resorts))
    return distinct(plans)
