"""Causes and autoscaler faults that come and go while an incident is followed."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from vacancy.autoscaler.results import Controller
from vacancy.causes.cause import Cause
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.owners import short_name
from vacancy.review.tense import past
from vacancy.timeline.chronicle import Chronicle, Moment, Sighting
from vacancy.timeline.digest import Observation, Transition, WorkloadState, kind_of
from vacancy.timeline.entry import Entry
from vacancy.timeline.interval import Interval
from vacancy.timeline.outages import condition_fact

MOST_SIGHTINGS = 200
CRASHING = "autoscaler-crashing"
CONTROLLER_FAULTS = frozenset(
    f"autoscaler-{fault}"
    for fault in ("controller-missing", "crashing", "crd-missing", "identity-denied", "image-drift")
)
# These restate the harm, which has rows of its own.
IMPACT_CODES = frozenset({"rollout-stalled", "service-without-endpoints"})
_SERVICE_ACCOUNT = re.compile(r"system:serviceaccount:([\w-]+):([\w-]+)")
_PASSING = frozenset({"fits-now", "awaiting-preemption", "being-deleted", "autoscaler-scaling-up"})


def is_about_autoscaler(cause: Cause) -> bool:
    return cause.code.startswith("autoscaler-")


def is_obstacle(cause: Cause) -> bool:
    """Something that stands in a pod's way, as opposed to the harm, the background or the autoscaler."""
    return not (cause.code in IMPACT_CODES | _PASSING or is_about_autoscaler(cause) or is_general(cause))


def is_general(cause: Cause) -> bool:
    """About the cluster as a whole."""
    return kind_of(cause.subject) in ("", "Resource")


def recounted(cause: Cause) -> str:
    """Its summary in the past, for a reader who does not have the objects at hand."""
    words, name = past(cause.summary), short_name(cause.subject)
    if kind_of(cause.subject) == "CustomResourceDefinition" and "CRD" not in words:
        return words.replace(name, f"the CRD {name}", 1)
    match _SERVICE_ACCOUNT.findall(words):
        case [(trusted, account), (actual, same)] if account == same and trusted != actual:
            return f"{words} The policy named the wrong namespace: {trusted} instead of {actual}."
    return words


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
    _update_sightings(chronicle, causes, risks, current)
    if previous is None:
        return
    faults = _new_faults([*causes, *risks], standing)
    entries = [
        *_fault_entries(faults, current, interval, CRASHING in standing),
        *_restarts(previous, current, interval),
    ]
    entries += [_obstacle_entry(turn, interval) for turn in chronicle.turns if turn.at == current.at]
    chronicle.add(entries)


def _bears_on(risk: Cause, involved: set[str]) -> bool:
    if is_about_autoscaler(risk) or is_general(risk) or risk.subject in involved:
        return True
    owners = {pod.rsplit("-", suffixes)[0] for pod in risk.pods for suffixes in (1, 2)}
    return any(ref.partition("/")[2] in owners for ref in involved) if owners else False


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
            detail=" ".join(re.sub(rf"^{crashed.name} ", "It ", recounted(reason)) for reason in reasons),
            objects=[crashed.workload],
            evidence=[*(f for each in reasons for f in each.evidence), *_readiness(crashed, unready, False)],
        )
        return
    for fault in faults:
        text, facts = recounted(fault), fault.evidence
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
                evidence=[*controller.evidence, *_readiness(controller, ready, True)],
            )


def _readiness(controller: Controller, transition: Transition | None, ready: bool) -> list[Evidence]:
    return [condition_fact(controller.workload, transition, "Ready", ready)] if transition else []


def _state(controller: Controller, interval: Interval) -> WorkloadState:
    return interval.after.workloads.get(controller.workload, WorkloadState())


def _obstacle_entry(turn: Moment, interval: Interval) -> Entry:
    obstacle = next(filter(is_obstacle, turn.causes))
    workloads = (interval.after.workloads.get(ref) for problem in turn.problems for ref in problem.workloads)
    waiting = next((state.waiting.at for state in workloads if state and state.waiting), None)
    text, detail = "another obstacle appeared", past(obstacle.summary)
    return Entry(
        when=interval.when(waiting), kind="blocker", text=text, detail=detail, evidence=obstacle.evidence
    )
