"""Causes and autoscaler faults that come and go while an incident is followed."""

from collections.abc import Iterator

from msgspec.structs import replace

from vacancy.autoscaler.results import Controller
from vacancy.causes.cause import Cause
from vacancy.review.tense import past
from vacancy.review.timeline.chronicle import Chronicle, Sighting
from vacancy.review.timeline.digest import Observation, WorkloadState
from vacancy.review.timeline.entry import Entry
from vacancy.review.timeline.interval import Interval

MOST_SIGHTINGS = 200
CRASHING = "autoscaler-crashing"
CONTROLLER_FAULTS = frozenset(
    f"autoscaler-{fault}"
    for fault in ("controller-missing", "crashing", "crd-missing", "identity-denied", "image-drift")
)
# These restate the harm, which has rows of its own.
IMPACT_CODES = frozenset({"rollout-stalled", "service-without-endpoints"})
_PASSING = frozenset({"fits-now", "awaiting-preemption", "being-deleted", "autoscaler-scaling-up"})


def is_about_autoscaler(cause: Cause) -> bool:
    return cause.code.startswith("autoscaler-")


def sighting_key(cause: Cause) -> str:
    return f"{cause.code} {cause.subject}"


def record_findings(
    chronicle: Chronicle, previous: Observation | None, current: Observation, interval: Interval
) -> None:
    assert chronicle.latest is not None
    causes = [cause for cause in chronicle.latest.causes if cause.code not in _PASSING]
    involved = chronicle.involved | {cause.subject for cause in causes}
    risks = [r for r in current.report.risks if _bears_on(r, involved)]
    standing = {each.cause.code for each in chronicle.sightings.values() if each.gone_by is None}
    blocked_before = {each.cause.code for each in chronicle.sightings.values() if each.blocked_at}
    _update_sightings(chronicle, causes, risks, current)
    if previous is None:
        return
    faults = _new_faults([*causes, *risks], standing)
    entries = [
        *_fault_entries(faults, current, interval, CRASHING in standing),
        *_restarts(previous, current, interval),
    ]
    if chronicle.peak is not chronicle.latest:
        entries += _blocker_entries(
            [c for c in causes if c.code not in blocked_before and c not in faults], interval
        )
    chronicle.entries |= {entry.key: entry for entry in entries}


def _bears_on(risk: Cause, involved: set[str]) -> bool:
    general = is_about_autoscaler(risk) or not risk.subject or risk.subject.startswith("Resource/")
    return general or not involved.isdisjoint([risk.subject, *(fact.object for fact in risk.evidence)])


def _new_faults(findings: list[Cause], standing: set[str]) -> list[Cause]:
    """A fault that was there all along is news when it begins to crash the controller."""
    faults = [finding for finding in findings if finding.code in CONTROLLER_FAULTS]
    crash = next((fault for fault in faults if fault.code == CRASHING and CRASHING not in standing), None)
    return [fault for fault in faults if fault.code not in standing or (crash and fault.id in crash.because)]


def _update_sightings(
    chronicle: Chronicle, causes: list[Cause], risks: list[Cause], current: Observation
) -> None:
    present = {sighting_key(cause): cause for cause in (*risks, *causes)}
    for key, sighting in chronicle.sightings.items():
        sighting.gone_by = None if key in present else sighting.gone_by or current.at
    for key, cause in present.items():
        if key not in chronicle.sightings and len(chronicle.sightings) < MOST_SIGHTINGS:
            chronicle.sightings[key] = Sighting(
                cause=replace(cause, pods=[]), latest=cause, first_seen=current.at
            )
        if key in chronicle.sightings:
            chronicle.sightings[key].latest = replace(cause, pods=[])
        if cause.problem and (seen := chronicle.sightings.get(key)) and seen.blocked_at is None:
            seen.cause, seen.blocked_at = cause, current.at


def _fault_entries(
    faults: list[Cause], current: Observation, interval: Interval, again: bool
) -> Iterator[Entry]:
    crashed = next((each for each in current.report.autoscaler.controllers if each.state == "crashing"), None)
    reasons = [fault for fault in faults if fault.code != CRASHING]
    if crashed and reasons:
        unready = _state(crashed, interval).unready
        yield Entry(
            when=interval.when(unready.at if unready else None),
            kind="fault",
            lane="autoscaler",
            text=f"{crashed.name} crashed{' again, for a different reason' if again else ''}",
            detail=" ".join(past(reason.summary) for reason in reasons),
            objects=[crashed.workload],
            evidence=[fact for fault in reasons for fact in fault.evidence] + crashed.evidence,
        )
        return
    for fault in faults:
        text, facts = past(fault.summary), fault.evidence
        yield Entry(when=interval.when(), kind="fault", lane="autoscaler", text=text, evidence=facts)


def _restarts(previous: Observation, current: Observation, interval: Interval) -> Iterator[Entry]:
    were_down = {controller.name for controller in previous.report.autoscaler.controllers if controller.down}
    for controller in current.report.autoscaler.controllers:
        if controller.name in were_down and controller.state in ("running", "managed"):
            ready = _state(controller, interval).first_ready
            yield Entry(
                when=interval.when(ready.at if ready else None),
                kind="autoscaler-back",
                lane="autoscaler",
                text=f"{controller.name} started running",
                objects=[controller.workload],
                evidence=controller.evidence,
            )


def _state(controller: Controller, interval: Interval) -> WorkloadState:
    return interval.after.workloads.get(controller.workload, WorkloadState())


def _blocker_entries(causes: list[Cause], interval: Interval) -> list[Entry]:
    blockers = [cause for cause in causes if cause.code not in IMPACT_CODES][:3]
    if not blockers:
        return []
    detail = " ".join(past(cause.summary) for cause in blockers)
    facts = [fact for cause in blockers for fact in cause.evidence[:3]]
    return [
        Entry(
            when=interval.when(),
            kind="blocker",
            text="a further blocker showed",
            detail=detail,
            evidence=facts,
        )
    ]
