"""Why one shape of pod is unplaced: its findings, the most telling first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from vacancy.causes import held, neighbours, nodes, recorded, room, selector, storage
from vacancy.causes.blockers import Blocker, Blockers
from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.causes.waste import Waste
from vacancy.cluster.messages import parse
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import short_name, workload_ref
from vacancy.cluster.wording import count, listed
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.volume_binding import NoStorageCapacity, NoVolume, VolumeElsewhere

# Rules that send a pod to certain nodes. What blocks those nodes is the deeper cause.
_STEERING = ("topology-spread", "pod-affinity")
_ORDER = (
    *_STEERING, "insufficient-resource", "pod-limit", "volume-limit", "host-port", "pod-anti-affinity",
    "node-unhealthy", "node-cordoned", "untolerated-taint",
)  # fmt: skip


def explain(subject: Subject, waste: Waste) -> list[Finding]:
    if subject.verdict.held == "deleting":
        return [held.deleting(subject)]
    holds = [held.gated(subject)] if subject.verdict.held == "gated" else list(held.unattended(subject))
    found = _simulated(subject, waste)
    if not subject.fully_known and not holds:
        found += _only_recorded(subject, found)
    if holds or found:
        return holds + found
    fits = subject.verdict.feasible.any() and (subject.fully_known or subject.verdict.held)
    return [held.fits(subject) if fits else held.unexplained(subject)]


def _only_recorded(subject: Subject, found: Sequence[Finding]) -> list[Finding]:
    """What the scheduler saw and the simulation could not. Blockers that it judged unimportant stay out."""
    seen = {each.code for finding in found for each in finding.walk()}
    seen |= {rejection.code for rejection in subject.verdict.rejections} if found else set()
    return [finding for finding in recorded.from_message(subject) if finding.code not in seen]


def _simulated(subject: Subject, waste: Waste) -> list[Finding]:
    blockers = Blockers(subject)
    found = [storage.refused(subject, refusal) for refusal in blockers.claims[:3]]
    if not subject.cluster.nodes.present.any():
        return found + list(_no_nodes(subject))
    if not subject.scene.sees_all_nodes and subject.recorded:
        return found
    if blockers.dead_ends:
        found += [
            cause for dead_end in blockers.dead_ends[:3] for cause in _dead_end(subject, blockers, dead_end)
        ]
        found += room.not_offered(subject, blockers.shortages)
    elif blockers.on_nodes:
        found += _within_volumes(subject, blockers, _on_nodes(subject, blockers, waste))
    return found if subject.scene.sees_all_nodes else [_assuming_nodes(each) for each in found]


def _assuming_nodes(finding: Finding) -> Finding:
    return replace(finding, basis="inferred", assumption="The nodes that were not collected are no better.")


def _no_nodes(subject: Subject) -> Iterator[Finding]:
    if subject.scene.sees_all_nodes or "no nodes available" in subject.recorded:
        evidence = subject.record or [derived("Node", "count", "0", verb="get")]
        sentence = "The cluster has no nodes."
        yield Finding("insufficient-resource", "", sentence, evidence, brief=sentence, joins=True)


def _dead_end(subject: Subject, blockers: Blockers, dead_end: Blocker) -> Iterator[Finding]:
    rule, scope = dead_end
    volumes = [each for each in blockers.scoping if isinstance(each, VolumeElsewhere)]
    alone = not (subject.cluster.nodes.present & ~rule.nodes).any()
    if isinstance(rule, VolumeElsewhere):
        yield storage.zone(subject, rule, "out of reach of its other volume")
    elif isinstance(rule, NoVolume | NoStorageCapacity):
        yield storage.no_volume(subject, rule)
    elif isinstance(rule, SelectorMismatch):
        unmet = selector.unmet(subject, rule, scope)
        if alone or not volumes:
            yield unmet
        else:
            yield replace(storage.zone(subject, volumes[0], "which its selector rules out"), because=[unmet])


def _within_volumes(subject: Subject, blockers: Blockers, found: list[Finding]) -> list[Finding]:
    """A volume is a cause if it keeps the pod from any node that its selector allows."""
    allowed = subject.cluster.nodes.present
    for rule in blockers.scoping:
        allowed = allowed & ~rule.nodes if isinstance(rule, SelectorMismatch) else allowed
    for rule in blockers.scoping:
        if isinstance(rule, VolumeElsewhere) and (rule.nodes & allowed).any():
            return [replace(storage.zone(subject, rule), because=found)]
    return found


def _on_nodes(subject: Subject, blockers: Blockers, waste: Waste) -> list[Finding]:
    by_code: dict[str, list[Blocker]] = {}
    for blocker in blockers.on_nodes:
        by_code.setdefault(blocker.rejection.code, []).append(blocker)
    codes = sorted(by_code, key=lambda code: _ORDER.index(code) if code in _ORDER else len(_ORDER))
    found = [each for code in codes for each in _rule(subject, blockers, by_code[code], waste)]
    _add_leaving_pods(subject, found)
    _add_preemption(subject, found[0])
    if found[0].code not in _STEERING:
        return found
    allowed = ~np.logical_or.reduce([blocker.nodes for blocker in by_code[found[0].code]])
    there = {each.rejection.code for each in blockers.on_nodes if (each.nodes & allowed).any()} - {*_STEERING}
    found[0].because += [each for each in found if each.code in there]
    return [each for each in found if each.code not in there]


def _rule(subject: Subject, blockers: Blockers, found: Sequence[Blocker], waste: Waste) -> list[Finding]:
    match found[0].rejection.code:
        case "insufficient-resource":
            return [room.insufficient(room.Room(subject, blockers, found), waste)]
        case "pod-limit":
            return [room.pod_limit(subject, found)]
        case "untolerated-taint":
            return [nodes.untolerated(subject, found)]
        case "node-cordoned":
            return [nodes.cordoned(subject, found)]
        case "node-unhealthy":
            return [nodes.unhealthy(subject, found)]
    return [*storage.on_nodes(subject, found), *neighbours.of(subject, found)] or [_plain(subject, found[0])]


def _plain(subject: Subject, blocker: Blocker) -> Finding:
    rejection, row = blocker.rejection, int(blocker.nodes.argmax())
    fact = derived(subject.cluster.nodes.items[row].ref, rejection.label, rejection.explain(row))
    summary = f"{subject.name} is kept off {subject.where(blocker.nodes)}: {rejection.explain(row)}."
    return Finding(
        rejection.code, subject.workload, summary, [fact], brief=f"{rejection.label}.", basis="simulated"
    )


def _add_leaving_pods(subject: Subject, found: Sequence[Finding]) -> None:
    scene, cluster = subject.scene, subject.cluster
    freed = subject.after_deletions.feasible
    if not scene.sees_all_pods or not freed.any():
        return
    there = scene.leaving[freed[cluster.node_of[scene.leaving]]]
    rows = there if len(there) else scene.leaving
    pods = sorted((cluster.pods.items[row] for row in rows[:50].tolist()), key=lambda pod: pod.key)
    overdue = any(scene.older_than(pod.metadata.deletion_timestamp, timedelta(minutes=1)) for pod in pods)
    owners = listed(dict.fromkeys(short_name(workload_ref(pod, subject.snapshot)) for pod in pods), most=3)
    leaving = count(len(rows), "terminating pod")
    lifted = {each.code for each in subject.verdict.rejections if (each.nodes & freed).any()}
    next((each for each in found if each.code in lifted), found[0]).because.insert(
        0,
        Finding(
            "terminating-pods",
            pods[0].ref,
            f"{subject.name} would fit on {subject.where(freed)} but for {leaving} of {owners}."
            f"{' The grace period is over, so a finalizer or a silent kubelet is holding on.' * overdue}",
            [observe(pod, "metadata.deletionTimestamp") for pod in pods[:4]],
            brief=f"It will fit once {leaving} {'is' if len(rows) == 1 else 'are'} gone.",
            basis="simulated",
            joins=True,
        ),
    )


def _add_preemption(subject: Subject, finding: Finding) -> None:
    if node := subject.pod.status.nominated_node_name:
        finding.summary += f" It is nominated for {node}, where it waits for preempted pods to stop."
        finding.evidence.append(observe(subject.pod, "status.nominatedNodeName"))
    elif subject.verdict.preemption:
        finding.summary += " Its priority lets it evict other pods, so the scheduler should make room."
        finding.brief = "It can preempt other pods, so it should be placed soon."


def outline(subject: Subject) -> list[Finding]:
    """The blockers alone, in words that hold for any pod, so that thousands of shapes share a few causes."""
    labels = _labels(subject)
    evidence = [derived(subject.pod.ref, "blocked by", listed(labels.values()))]
    return [
        Finding(
            code, "", f"Further pods: {label}.", evidence, brief=f"{label}.", basis="simulated", joins=True
        )
        for code, label in labels.items()
    ]


def _labels(subject: Subject) -> dict[str, str]:
    if subject.verdict.held == "gated":
        return {"scheduling-gate": "Held by a scheduling gate"}
    if subject.verdict.held == "deleting":
        return {"being-deleted": "Deleted before being placed"}
    if any(held.unattended(subject)):
        return {"scheduler-missing": "No sign of their scheduler"}
    blockers = Blockers(subject)
    rejections = [*blockers.claims, *(each.rejection for each in blockers.dead_ends + blockers.on_nodes)]
    codes = {rejection.code for rejection in rejections}
    if not (codes or subject.fully_known):
        codes = parse(subject.recorded).codes
    if not codes:
        return (
            {"fits-now": "Nothing blocks them now"}
            if subject.fully_known
            else {"unexplained": "Reason unknown"}
        )
    ordered = sorted(codes, key=lambda code: (_ORDER.index(code) if code in _ORDER else -1, code))
    return {code: f"Blocked by {code}" for code in ordered}
