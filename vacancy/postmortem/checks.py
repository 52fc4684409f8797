"""Whether a snapshot shows that an action item has been carried out: None if it cannot tell."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from vacancy.cluster.reference import ObjectRef
from vacancy.findings.advice import Verification
from vacancy.timeline.digest import Observation

ActionState = Literal["open", "done", "verified", "regressed", "dropped"]


class ActionCheck(Struct, frozen=True):
    test: Verification
    code: str  # of the cause that the item answers
    subject: ObjectRef
    workload: ObjectRef


def passes(check: ActionCheck, seen: Observation, done_at: datetime | None = None) -> bool | None:
    """Only a snapshot from after the work was done can find that it has regressed."""
    passed = _TESTS[check.test](check, seen)
    return None if passed is False and done_at and seen.at <= done_at else passed


def advanced(state: ActionState, passed: bool | None) -> ActionState:
    """An item that was never done cannot regress."""
    if passed is None or state == "dropped":
        return state
    return "verified" if passed else "open" if state == "open" else "regressed"


def _autoscaler_runs(_: ActionCheck, seen: Observation) -> bool | None:
    states = {controller.state for controller in seen.report.autoscaler.controllers} - {"unknown"}
    return bool(states & {"running", "managed"}) if states or seen.report.autoscaler.absent else None


def _autoscaler_added(check: ActionCheck, seen: Observation) -> bool | None:
    """To plan headroom instead is as good an answer, and no snapshot shows it."""
    return _autoscaler_runs(check, seen) or None


def _group_has_room(check: ActionCheck, seen: Observation) -> bool | None:
    name = check.subject.key
    group = next((each for each in seen.report.autoscaler.groups if each.name == name), None)
    # A group that is an object of its own shows its limits. Any other may hide its maximum.
    if group is None or (group.maximum is None and check.subject.kind != group.source.kind):
        return None
    return not (_is_found(check, seen) or any(finding.code == check.code for finding in group.findings))


def _requests_stated(check: ActionCheck, seen: Observation) -> bool | None:
    state = seen.digest.workloads.get(check.workload)
    return not state.templates[-1].unsized if state and state.templates else None


def _node_usable(check: ActionCheck, seen: Observation) -> bool | None:
    node = seen.digest.nodes.get(check.subject.name)
    return node.ready and not node.cordoned if node else seen.digest.knows("Node") or None


def _zone_has_room(check: ActionCheck, seen: Observation) -> bool | None:
    if any(risk.cause.zonal and check.workload in risk.workloads for risk in seen.report.risks):
        return False
    return _pods_run(check, seen) if seen.digest.knows("PersistentVolume") else None


def _finding_gone(check: ActionCheck, seen: Observation) -> bool | None:
    """For what the analysis reports as a risk whether or not any pod waits."""
    if _is_found(check, seen):
        return False
    if check.subject.kind != "Resource":
        return seen.digest.would_list(check.subject) or None
    totals = seen.report.cluster.resources.get(check.subject.key)
    return (totals is not None and totals.used is not None and seen.digest.knows("Pod")) or None


def _pods_run(check: ActionCheck, seen: Observation) -> bool | None:
    """For what would keep every pod of the workload from running."""
    state = seen.digest.workloads.get(check.workload)
    runs = state is not None and state.ready >= state.wanted > 0 and not state.unplaced
    return False if _is_found(check, seen) else runs or None


def _no_relapse(check: ActionCheck, seen: Observation) -> bool | None:
    """That the pods run today does not show that they have room to spare."""
    return False if _is_found(check, seen) else None


def _is_found(check: ActionCheck, seen: Observation) -> bool:
    findings = (*seen.report.causes, *seen.report.risks)
    return any((finding.code, finding.subject) == (check.code, check.subject) for finding in findings)


_TESTS: dict[Verification, Callable[[ActionCheck, Observation], bool | None]] = {
    "autoscaler-runs": _autoscaler_runs,
    "autoscaler-added": _autoscaler_added,
    "group-has-room": _group_has_room,
    "requests-stated": _requests_stated,
    "node-usable": _node_usable,
    "zone-has-room": _zone_has_room,
    "finding-gone": _finding_gone,
    "pods-run": _pods_run,
    "no-relapse": _no_relapse,
}
