"""Nodes that are closed to a pod: tainted, cordoned or unhealthy."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from vacancy.causes.blockers import Blocker
from vacancy.causes.finding import Finding
from vacancy.causes.scene import Scene
from vacancy.causes.subject import Subject
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.node import Node
from vacancy.cluster.observe import observe
from vacancy.cluster.selectors import CORDON, Taint
from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Mask
from vacancy.fit.filters.taints import UntoleratedTaint

_AILMENTS = {
    "not-ready": "not ready",
    "unreachable": "unreachable",
    "memory-pressure": "under memory pressure",
    "disk-pressure": "under disk pressure",
    "pid-pressure": "short of process ids",
    "network-unavailable": "without a network",
    "out-of-service": "out of service",
    "shutdown": "shut down",
}


def untolerated(subject: Subject, found: Sequence[Blocker]) -> Finding:
    nodes, taints = _union(found), _taints(found)
    names = listed(map(str, taints), most=3)
    where = subject.where(nodes)
    return Finding(
        "untolerated-taint",
        subject.workload,
        f"{subject.name} does not tolerate {names}, which keeps it off {where}{subject.confinement}.",
        _taint_evidence(subject.scene.nodes(nodes, 3), taints),
        brief=f"It does not tolerate {names} on {where}.",
    )


def cordoned(subject: Subject, found: Sequence[Blocker]) -> Finding:
    nodes = _union(found)
    sample = subject.scene.nodes(nodes, 3)
    state = f"{subject.where(nodes)} {_are(nodes)} cordoned"
    evidence = [observe(node, "spec.unschedulable") for node in sample if node.spec.unschedulable]
    return Finding(
        "node-cordoned",
        sample[0].ref,
        f"{state}, and so closed to {subject.name}{subject.confinement}.",
        evidence or _taint_evidence(sample, [CORDON]),
        brief=f"{state}.",
        joins=True,
    )


def unhealthy(subject: Subject, found: Sequence[Blocker]) -> Finding:
    nodes = _union(found)
    state = f"{subject.where(nodes)} {_are(nodes)} {_ailment(_taints(found))}"
    summary = f"{state}, and so closed to {subject.name}{subject.confinement}."
    return _unhealthy(subject.scene.nodes(nodes, 3), summary, f"{state}.")


def failed(scene: Scene, name: str) -> list[Finding]:
    """The finding for a node under a placed pod, if its kubelet is not reporting that it is ready."""
    node = scene.snapshot.get(Node, name)
    if node is None or node.ready or not node.status.condition("Ready"):
        return []
    state = f"{node.name} is {_ailment(taint for taint in node.spec.taints if taint.marks_failure)}."
    return [_unhealthy([node], state, state)]


def risks(scene: Scene) -> Iterator[Finding]:
    """While pods wait, their chains say which failed nodes matter, and the rest would mislead."""
    for node in () if scene.cluster.waiting_rows() else scene.snapshot.all(Node):
        for finding in failed(scene, node.name):
            finding.summary += " No pod waits for its room yet."
            yield finding


def _unhealthy(sample: Sequence[Node], summary: str, brief: str) -> Finding:
    taints = [taint for node in sample for taint in node.spec.taints if taint.marks_failure]
    conditions = [
        observe(node, "status.conditions", index, "status")
        for node in sample
        for index, condition in enumerate(node.status.conditions)
        if condition.type == "Ready" and not node.ready
    ]
    evidence = _taint_evidence(sample, taints) + conditions
    return Finding("node-unhealthy", sample[0].ref, summary, evidence, brief=brief, joins=True)


def _ailment(taints: Iterable[Taint]) -> str:
    words = dict.fromkeys(_AILMENTS[taint.key.rpartition("/")[2]] for taint in taints)
    return listed(words, word="or") or "not ready"


def _union(found: Sequence[Blocker]) -> Mask:
    return np.asarray(np.logical_or.reduce([blocker.nodes for blocker in found]))


def _taints(found: Sequence[Blocker]) -> list[Taint]:
    return [each.rejection.taint for each in found if isinstance(each.rejection, UntoleratedTaint)]


def _are(nodes: Mask) -> str:
    return "is" if nodes.sum() == 1 else "are"


def _taint_evidence(sample: Sequence[Node], taints: Sequence[Taint]) -> list[Evidence]:
    return [
        observe(node, "spec.taints", index, "key")
        for node in sample
        for index, taint in enumerate(node.spec.taints)
        if taint in taints
    ][:4]
