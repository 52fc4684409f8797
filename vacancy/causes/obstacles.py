"""What stands in a pod's way on the nodes that it may use."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from vacancy.causes import neighbours, nodes, room, storage
from vacancy.causes.blockers import Blocker, Blockers
from vacancy.causes.finding import Finding
from vacancy.causes.subject import Subject
from vacancy.causes.waste import Waste
from vacancy.cluster.observe import derived, observe
from vacancy.cluster.owners import short_name, workload_ref
from vacancy.cluster.wording import count, listed
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.spread import SpreadSkew

# Rules that send a pod to certain nodes. What blocks those nodes is the deeper cause.
_STEERING = ("topology-spread", "pod-affinity")
_ORDER = (
    *_STEERING, "insufficient-resource", "pod-limit", "volume-limit", "host-port", "pod-anti-affinity",
    "node-unhealthy", "node-cordoned", "untolerated-taint",
)  # fmt: skip
_CLOSED = ("node-unhealthy", "node-cordoned", "untolerated-taint")


def rank(code: str) -> int:
    """How telling a blocker is: the lowest leads."""
    return _ORDER.index(code) if code in _ORDER else -1


def of(subject: Subject, blockers: Blockers, waste: Waste) -> list[Finding]:
    found = _findings(subject, blockers, blockers.on_nodes, waste)
    _add_leaving_pods(subject, [each for finding in found for each in finding.walk()])
    _add_preemption(subject, found[0])
    return found


def _findings(
    subject: Subject, blockers: Blockers, mattering: Sequence[Blocker], waste: Waste
) -> list[Finding]:
    by_code: dict[str, list[Blocker]] = {}
    for blocker in sorted(mattering, key=lambda each: rank(each.rejection.code)):
        by_code.setdefault(blocker.rejection.code, []).append(blocker)
    steering = [each for code in _STEERING for each in by_code.get(code, ())]
    allowed = blockers.scope & ~np.logical_or.reduce([each.rejection.nodes for each in steering])
    if not steering or not allowed.any():
        return [each for found in by_code.values() for each in _rule(subject, blockers, found, waste)]
    rules, there = list(neighbours.of(subject, steering)), blockers.within(allowed)
    rules[0].because += _findings(
        subject, blockers, [b for b in there if b.rejection.code not in _STEERING], waste
    )
    closed = [each for each in there if each.rejection.code in _CLOSED]
    if closed and isinstance(steering[0].rejection, SpreadSkew):
        rules[0].summary += " A tainted node still counts as a domain unless nodeTaintsPolicy is Honor."
    return rules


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
    freed = subject.after_deletions.feasible
    if subject.scene.sees_all_pods and freed.any():
        lifted = {each.code for each in subject.verdict.rejections if (each.nodes & freed).any()}
        explained = next((each for each in found if each.code in lifted), found[0])
        explained.because.insert(0, _leaving_pods(subject, freed))


def _leaving_pods(subject: Subject, freed: Mask) -> Finding:
    scene, cluster = subject.scene, subject.cluster
    there = scene.leaving[freed[cluster.node_of[scene.leaving]]]
    rows = there if len(there) else scene.leaving
    pods = sorted((cluster.pods.items[row] for row in rows[:50].tolist()), key=lambda pod: pod.key)
    overdue = [pod for pod in pods if scene.older_than(pod.metadata.deletion_timestamp, timedelta(minutes=1))]
    owners = listed(dict.fromkeys(short_name(workload_ref(pod, subject.snapshot)) for pod in pods), most=3)
    leaving = count(len(rows), "terminating pod")
    summary = f"{subject.name} would fit on {subject.where(freed)} but for {leaving} ({owners})."
    if overdue:
        summary += " The grace period is over, so a finalizer or a silent kubelet is holding on."
    return Finding(
        "terminating-pods",
        pods[0].ref,
        summary,
        [observe(pod, "metadata.deletionTimestamp") for pod in pods[:4]],
        brief=f"It will fit once {leaving} {'is' if len(rows) == 1 else 'are'} gone.",
        because=[each for pod in overdue[:1] for each in nodes.failed(scene, pod.spec.node_name)],
        basis="simulated",
        joins=True,
    )


def _add_preemption(subject: Subject, finding: Finding) -> None:
    if node := subject.pod.status.nominated_node_name:
        finding.summary += f" It is nominated for {node}, where it waits for preempted pods to stop."
        finding.evidence.append(observe(subject.pod, "status.nominatedNodeName"))
    elif subject.verdict.preemption:
        finding.summary += " Its priority lets it evict other pods, so the scheduler should make room."
        finding.brief = "It can preempt other pods, so it should be placed soon."
