"""Run every rule, and turn the findings into numbered causes under their problems."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import count

from vacancy.autoscaler.results import Autoscaling
from vacancy.causes import budgets, gaps, kubelet, nodes, problems, quotas, rollouts, typos, unplaced, zones
from vacancy.causes.autoscaler import autoscaler_risks
from vacancy.causes.case import Case, Cases, Harm
from vacancy.causes.cause import Cause, Diagnosis, Problem
from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.services import Services
from vacancy.causes.signals import Signals
from vacancy.causes.triggers import Triggers
from vacancy.causes.waste import Waste
from vacancy.cluster.evidence import Gap
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.reference import ObjectRef
from vacancy.fit.cluster import Cluster
from vacancy.fit.shapes import Shape

MOST_RISKS_OF_A_KIND = 25


def diagnose(cluster: Cluster, shapes: Sequence[Shape], autoscaling: Autoscaling) -> Diagnosis:
    scene, cases = Scene(cluster), Cases()
    waste, scaling = Waste(scene), autoscaler_risks(autoscaling)
    diagnosis = Diagnosis(gaps=list(gaps.unseen(cluster.snapshot)))
    diagnosis.gaps += dict.fromkeys(unplaced.open_cases(cases, shapes, scene, waste, autoscaling))
    for case in cases.values():
        rollouts.note_stall(case)
    quotas.note_refusals(cases, scene)
    kubelet.note_stuck(cases, scene)
    healed = list(kubelet.note_refusals(cases, scene))
    Services(scene).note_outages(cases, excused={each.subject for each in scaling})
    budgets.note_drains(cases, scene)
    _note_triggers(cases, Triggers(scene))

    signals, ids = Signals(scene, waste), map("c{}".format, count(1))
    for number, group in enumerate(problems.group(list(cases.values())), 1):
        diagnosis.problems.append(_problem(f"p{number}", group, signals))
        findings = [each for case in group for each in case.impacts + case.findings]
        diagnosis.causes += _causes(findings, f"p{number}", ids)
    latent = [
        *scaling,
        *nodes.risks(scene),
        *budgets.risks(scene),
        *zones.risks(scene),
        *typos.undersized(scene),
        *waste.risks(),
        *healed,
    ]
    _add_risks(diagnosis, latent)
    diagnosis.harmless += signals.harmless()
    return diagnosis


def _note_triggers(cases: Cases, triggers: Triggers) -> None:
    for case in cases.values():
        if change := triggers.of(case):
            case.trigger = change.words
            case.roots |= {change.node} - {""}


def _problem(name: str, cases: Sequence[Case], signals: Signals) -> Problem:
    first = min(
        (case for case in cases if case.since), key=lambda case: case.since or EPOCH, default=cases[0]
    )
    return Problem(
        id=name,
        key=problems.key(cases),
        impact=problems.impact(cases),
        workloads=[ObjectRef(case.workload) for case in cases],
        pods=[key for case in cases for key in case.unplaced],
        since=first.since,
        trigger=first.trigger,
        why=problems.why(cases),
        misleading=signals.misleading(cases),
        transient=cases[0].harm is Harm.PASSING,
    )


def _causes(findings: Iterable[Finding], problem: str | None, ids: Iterator[str]) -> list[Cause]:
    """Merge equal findings, and order them so that each comes before those that explain it."""
    merged: dict[tuple[str, str, str], Cause] = {}

    def enter(finding: Finding, inherited: list[str]) -> Cause:
        identity, pods = (finding.code, finding.subject, finding.summary), finding.pods or inherited
        cause = merged.get(identity) or merged.setdefault(identity, _cause(finding, problem, next(ids)))
        cause.pods += pods
        cause.links += [enter(deeper, pods).id for deeper in finding.because]
        return cause

    for finding in findings:
        enter(finding, [])
    by_id, order = {cause.id: cause for cause in merged.values()}, TopologicalSorter[str]()
    for cause in by_id.values():
        cause.pods, cause.links = list(dict.fromkeys(cause.pods)), list(dict.fromkeys(cause.because))
        order.add(cause.id)
    for cause in by_id.values():
        for deeper in cause.because:
            order.add(deeper, cause.id)
    return [by_id[name] for name in order.static_order()]


def _cause(finding: Finding, problem: str | None, name: str) -> Cause:
    return Cause(
        id=name,
        problem=problem,
        code=finding.code,
        summary=finding.summary,
        evidence=list(dict.fromkeys(finding.evidence)),
        basis=finding.basis,
        subject=ObjectRef(finding.subject),
        assumption=finding.assumption,
        comparison=finding.comparison,
    )


def _add_risks(diagnosis: Diagnosis, findings: Iterable[Finding]) -> None:
    present = {(cause.code, cause.subject) for cause in diagnosis.causes}
    seen, kept = Counter[str](), []
    for finding in findings:
        if (finding.code, finding.subject) not in present:
            seen[finding.code] += 1
            kept += [finding] * (seen[finding.code] <= MOST_RISKS_OF_A_KIND)
    diagnosis.risks += _causes(kept, None, map("k{}".format, count(1)))
    diagnosis.gaps += [
        Gap("risks-omitted", f"Only {MOST_RISKS_OF_A_KIND} of {number:,} {code} risks are listed.")
        for code, number in seen.items()
        if number > MOST_RISKS_OF_A_KIND
    ]
