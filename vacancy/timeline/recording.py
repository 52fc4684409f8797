"""Adding one snapshot to a history. The work does not grow with the snapshots already in it."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from msgspec.structs import replace

from vacancy.causes.families.budgets import BudgetBlocksEviction
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.review.wells.packing import MOST_SHAPES
from vacancy.timeline import outages
from vacancy.timeline.digest import Observation
from vacancy.timeline.faults import cause_key, is_obstacle, record_findings
from vacancy.timeline.history import IncidentHistory, Moment, Point, Scope
from vacancy.timeline.interval import Interval
from vacancy.timeline.relevance import record_changes, record_events
from vacancy.timeline.rewind import rewind

LOOK_BACK = timedelta(minutes=30)  # before the impact, when no earlier snapshot exists
CHRONIC = timedelta(days=1)
MOST_TURNS, MOST_CHAINS, MOST_BRANCHES = 3, 8, 10
MOST_PROBLEMS, MOST_PODS, MOST_REMEDIES = 12, 5, 6


def history_of(series: Sequence[Observation], scope: Scope) -> IncidentHistory:
    history = IncidentHistory(scope=scope)
    for previous, current in pairwise([None, *series]):
        assert current is not None
        record(history, previous, current)
    return history


def scope_of(series: Sequence[Observation]) -> Scope:
    """Every problem in the series, except those that were old news throughout when there are others."""
    seen = [problem for each in series for problem in each.report.problems if problem.is_fault]
    last = Scope().including(series[-1].report.problems)
    fresh = [p for p in seen if not (p.since and series[0].at - p.since > CHRONIC and last.covers(p))]
    return Scope().including(fresh or seen)


def record(history: IncidentHistory, previous: Observation | None, current: Observation) -> None:
    problems = [problem for problem in current.report.problems if history.scope.covers(problem)]
    blocking = [problem for problem in problems if problem.is_fault]
    history.scope = history.scope.including(blocking)
    history.controllers |= {c.workload: c.name for c in current.report.autoscaler.controllers if c.workload}
    interval = _interval(previous, current, blocking)
    moment = history.latest = _moment(current, problems)
    if blocking and history.peak is None and previous:
        history.latent = _latent(previous, moment.causes)
    if blocking and (history.peak is None or _deepens(moment, history)):
        history.peak = moment
    elif blocking and len(history.turns) < MOST_TURNS and (turn := _turn(moment, history)):
        history.turns.append(turn)
    was_impaired = any(outage.end is None for outage in history.outages)
    _record_outages(history, blocking, current.report.causes, interval)
    history.points.append(_point(history, current, bool(blocking)))
    record_findings(history, previous, current, interval)
    record_changes(history, interval, impaired=was_impaired or bool(blocking))
    record_events(history, interval)


def _interval(previous: Observation | None, current: Observation, problems: list[Problem]) -> Interval:
    if previous:
        return Interval(previous.digest, current.digest, previous.at, current.at)
    since = min((problem.since for problem in problems if problem.since), default=current.at)
    start = min(since, current.at) - LOOK_BACK
    return Interval(rewind(current.digest, start), current.digest, start, current.at)


def _moment(current: Observation, problems: list[Problem]) -> Moment:
    report, shown = current.report, problems[:MOST_PROBLEMS]
    ids, workloads = (
        {problem.id for problem in shown},
        [ref for problem in shown for ref in problem.workloads],
    )
    shapes = {shape.workload: index for index, shape in reversed(list(enumerate(report.shapes)))}
    ours = set(workloads)
    remedies, rejected = (
        [replace(each, places=each.places[:MOST_PODS], changes=[]) for each in group if each.problem in ids]
        for group in (report.remedies, report.rejected_remedies)
    )
    return Moment(
        snapshot=current.id,
        at=current.at,
        problems=[replace(p, pods=p.pods[:MOST_PODS]) for p in shown],
        causes=[replace(c, pods=c.pods[:MOST_PODS]) for c in _whole_chains(report.causes, ids)],
        remedies=remedies[: MOST_REMEDIES * len(shown)],
        rejected=rejected[: MOST_REMEDIES * len(shown)],
        shape=next((shapes[ref] for ref in workloads if shapes.get(ref, MOST_SHAPES) < MOST_SHAPES), None),
        controllers=report.autoscaler.controllers,
        prospects=[each for each in report.autoscaler.prospects if each.workload in ours][:MOST_PROBLEMS],
        gaps=report.gaps[:MOST_PROBLEMS],
    )


def _whole_chains(causes: list[Finding], problems: set[str]) -> list[Finding]:
    """The first few chains of each problem, each down to its roots."""
    by_id = {cause.id: cause for cause in causes if cause.problem in problems}
    explained = {deeper for cause in by_id.values() for deeper in cause.because}
    begun: Counter[str | None] = Counter()
    reached: list[str] = []
    for cause in by_id.values():
        if cause.id not in explained and begun[cause.problem] < MOST_CHAINS:
            begun[cause.problem] += 1
            reached.append(cause.id)
    for name in reached:
        reached += [deeper for deeper in by_id[name].because[:MOST_BRANCHES] if deeper not in reached]
    kept = set(reached)
    return [cause for cause in by_id.values() if cause.id in kept]


def _deepens(moment: Moment, history: IncidentHistory) -> bool:
    """Whether this is the first stage, only worse. Other causes make a second one, told separately."""
    assert history.peak is not None
    now, then = ({cause.code for cause in each.causes} for each in (moment, history.peak))
    return (
        now > then
        and not history.turns
        and history.recovery is None
        and moment.causes[0].code in then
        and moment.at - history.peak.at <= outages.EVICTION_DELAY
    )


def _turn(moment: Moment, history: IncidentHistory) -> Moment | None:
    """The part of a moment that is news: blockers of a kind that had not blocked before."""
    known = {cause.code for stage in history.stages for cause in stage.causes}
    news = [cause for cause in moment.causes if cause.code not in known]
    return replace(moment, causes=news) if any(map(is_obstacle, news)) else None


def _latent(previous: Observation, causes: list[Finding]) -> list[Finding]:
    went_on = set(map(cause_key, causes))
    return [risk for risk in previous.report.risks if cause_key(risk) in went_on]


def _record_outages(
    history: IncidentHistory, problems: list[Problem], causes: list[Finding], interval: Interval
) -> None:
    drains = {cause.problem for cause in causes if cause.code == BudgetBlocksEviction.code}
    blocked = {ref: problem for problem in problems for ref in problem.workloads or [ObjectRef(problem.key)]}
    lasting = {outage.workload: outage for outage in history.outages if outage.end is None}
    history.outages += filter(
        None, [outages.follow(each, interval, ref in blocked) for ref, each in lasting.items()]
    )
    history.outages += [
        outages.begin(ref, p, interval, held=p.id in drains)
        for ref, p in blocked.items()
        if ref not in lasting
    ]


def _point(history: IncidentHistory, current: Observation, blocked: bool) -> Point:
    digest, totals, refs = current.digest, current.report.cluster, history.scope.workloads
    seen = blocked or all(digest.knows("Pod", namespace) for namespace in {ref.namespace for ref in refs})
    states = [digest.workloads[ref] for ref in refs if ref in digest.workloads]
    return Point(
        snapshot=current.id,
        at=current.at,
        nodes=totals.nodes,
        pending=sum(state.unplaced for state in states) if seen else None,
        missing=sum(max(0, state.wanted - state.ready) for state in states) if seen else None,
        blocked=blocked,
        impaired=any(outage.end is None for outage in history.outages),
        resources={name: totals.resources[name] for name in (CPU, MEMORY) if name in totals.resources},
    )
