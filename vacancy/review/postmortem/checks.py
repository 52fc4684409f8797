"""Whether a snapshot shows that an action item has been carried out."""

from typing import Literal

from msgspec import Struct

from vacancy.review.timeline.digest import Observation, kind_of, namespace_of

Test = Literal[
    "finding-gone", "autoscaler-runs", "group-has-room", "requests-stated", "node-usable", "no-relapse"
]
State = Literal["open", "done", "verified", "regressed", "dropped"]


class Check(Struct, frozen=True):
    test: Test
    code: str = ""
    subject: str = ""
    workload: str = ""  # whose pods the snapshot must show running for the finding's absence to count


def passes(check: Check, seen: Observation) -> bool | None:
    """None if the snapshot cannot tell."""
    autoscaler = seen.report.autoscaler
    match check.test:
        case "autoscaler-runs":
            states = {controller.state for controller in autoscaler.controllers} - {"unknown"}
            return bool(states & {"running", "managed"}) if states or autoscaler.absent else None
        case "group-has-room":
            group = next(
                (each for each in autoscaler.groups if each.name == check.subject.partition("/")[2]), None
            )
            if group is None or (group.maximum is None and kind_of(check.subject) != "NodePool"):
                return None
            return not (
                _is_found(check, seen) or any(finding.code == check.code for finding in group.findings)
            )
        case "node-usable":
            node = seen.digest.nodes.get(check.subject.removeprefix("Node/"))
            return node.ready and not node.cordoned if node else seen.digest.knows("Node") or None
        case "no-relapse":
            # That the pods run today does not show that they have room to spare.
            return False if _is_found(check, seen) else None
        case "requests-stated":
            state = seen.digest.workloads.get(check.subject)
            return not state.templates[-1].unsized if state and state.templates else None
    return False if _is_found(check, seen) else True if _would_show(check, seen) else None


def _is_found(check: Check, seen: Observation) -> bool:
    findings = (*seen.report.causes, *seen.report.risks)
    return any((finding.code, finding.subject) == (check.code, check.subject) for finding in findings)


def _would_show(check: Check, seen: Observation) -> bool:
    digest, kind = seen.digest, kind_of(check.subject)
    if kind == "Resource":
        totals = seen.report.cluster.resources.get(check.subject.partition("/")[2])
        return bool(totals and totals.used is not None) and digest.knows("Pod")
    if check.workload:
        state = digest.workloads.get(check.workload)
        runs = state is not None and state.ready >= state.wanted > 0 and not state.unplaced
        return runs and digest.knows("Node") and (kind != "PersistentVolume" or digest.knows(kind))
    return digest.knows(kind, namespace_of(check.subject))


def advanced(state: State, passed: bool | None) -> State:
    """An item that was never done cannot regress."""
    if passed is None or state == "dropped":
        return state
    return "verified" if passed else "open" if state == "open" else "regressed"
