"""Causes and autoscaler faults that come and go while an incident is followed."""

from collections.abc import Iterator

from msgspec.structs import replace

from vacancy.autoscaler.controller.causes import ControllerDown
from vacancy.autoscaler.results import Controller
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.timeline.diagnosed import AutoscalerFault, AutoscalerStarted, NewObstacle
from vacancy.timeline.digest import Observation, Transition, WorkloadState
from vacancy.timeline.history import CauseHistory, IncidentHistory, Moment
from vacancy.timeline.interval import Interval
from vacancy.timeline.outages import condition_fact

MOST_CAUSES = 200


def is_obstacle(finding: Finding) -> bool:
    """Something that stands in a pod's way, as opposed to the harm, the background or the autoscaler."""
    return finding.cause.role is Role.BLOCKER and not (finding.cause.transient or is_general(finding))


def is_general(finding: Finding) -> bool:
    """About the cluster as a whole."""
    return finding.subject.kind in ("", "Resource")


def cause_key(finding: Finding) -> str:
    return f"{finding.code} {finding.subject}"


def record_findings(
    history: IncidentHistory, previous: Observation | None, current: Observation, interval: Interval
) -> None:
    assert history.latest is not None
    causes = [each for each in history.latest.causes if not each.cause.transient]
    involved = history.involved | {cause.subject for cause in causes}
    risks = [risk for risk in current.report.risks if _bears_on(risk, involved)]
    standing = {each.first.code for each in history.causes.values() if each.gone_by is None}
    _update_causes(history, causes, risks, current)
    if previous is not None:
        faults = _new_faults([*causes, *risks], standing)
        history.add(_fault_entries(faults, current, interval, ControllerDown.code in standing))
        history.add(_restarts(previous, current, interval))
        history.add(_obstacle_entry(turn, interval) for turn in history.turns if turn.at == current.at)


def _bears_on(risk: Finding, involved: set[ObjectRef]) -> bool:
    general = risk.cause.role.of_autoscaler or is_general(risk)
    return general or not involved.isdisjoint([risk.subject, *risk.workloads])


def _new_faults(findings: list[Finding], standing: set[str]) -> list[Finding]:
    """A fault that was there all along is news when it begins to crash the controller."""
    faults = [finding for finding in findings if finding.cause.role is Role.CONTROLLER]
    new = [fault for fault in faults if fault.code not in standing]
    crash = next((fault for fault in new if fault.code == ControllerDown.code), None)
    return [fault for fault in faults if fault in new or (crash and fault.id in crash.because)]


def _update_causes(
    history: IncidentHistory, causes: list[Finding], risks: list[Finding], current: Observation
) -> None:
    present = {cause_key(each): replace(each, pods=[]) for each in (*risks, *causes)}
    for key, known in history.causes.items():
        known.gone_by = None if key in present else known.gone_by or current.at
    for key, finding in present.items():
        if key in history.causes or len(history.causes) < MOST_CAUSES:
            new = CauseHistory(first=finding, latest=finding, first_seen=current.at)
            known = history.causes.setdefault(key, new)
            known.latest = finding
            if finding.problem and known.blocked_at is None:
                known.first, known.blocked_at = finding, current.at


def _fault_entries(
    faults: list[Finding], current: Observation, interval: Interval, again: bool
) -> Iterator[AutoscalerFault]:
    crashed = next((each for each in current.report.autoscaler.controllers if each.state == "crashing"), None)
    reasons = [fault for fault in faults if fault.code != ControllerDown.code]
    if crashed and reasons:
        unready = _state(crashed, interval).unready
        yield AutoscalerFault(
            when=interval.when(unready.at if unready else None),
            lane="autoscaler",
            faults=reasons,
            crashed=crashed.name,
            again=again,
            objects=[crashed.workload],
            evidence=[*(f for each in reasons for f in each.evidence), *_readiness(crashed, unready, False)],
        )
        return
    for fault in faults:
        yield AutoscalerFault(
            when=interval.when(), lane="autoscaler", faults=[fault], evidence=fault.evidence
        )


def _restarts(previous: Observation, current: Observation, interval: Interval) -> Iterator[AutoscalerStarted]:
    were_down = {controller.name for controller in previous.report.autoscaler.controllers if controller.down}
    for controller in current.report.autoscaler.controllers:
        if controller.name in were_down and controller.state in ("running", "managed"):
            ready = _state(controller, interval).first_ready
            yield AutoscalerStarted(
                when=interval.when(ready.at if ready else None),
                lane="autoscaler",
                name=controller.name,
                objects=[controller.workload],
                evidence=[*controller.evidence, *_readiness(controller, ready, True)],
            )


def _readiness(controller: Controller, transition: Transition | None, ready: bool) -> list[Evidence]:
    return [condition_fact(controller.workload, transition, "Ready", ready)] if transition else []


def _state(controller: Controller, interval: Interval) -> WorkloadState:
    return interval.after.workloads.get(controller.workload, WorkloadState())


def _obstacle_entry(turn: Moment, interval: Interval) -> NewObstacle:
    obstacle = next(filter(is_obstacle, turn.causes))
    workloads = (interval.after.workloads.get(ref) for problem in turn.problems for ref in problem.workloads)
    waiting = next((state.waiting.at for state in workloads if state and state.waiting), None)
    return NewObstacle(when=interval.when(waiting), obstacle=obstacle, evidence=obstacle.evidence)
