"""What happened just before a problem began, where the snapshot shows it."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property

from vacancy.causes.case import Case
from vacancy.causes.scene import Scene
from vacancy.cluster.node import Node
from vacancy.cluster.owners import revisions, short_name
from vacancy.cluster.workloads import Deployment

Change = tuple[datetime | None, str]
# Pods leave a dead node five minutes after it falls silent.
_BEFORE, _AFTER = timedelta(minutes=10), timedelta(seconds=30)
_NODE_GONE = re.compile(r"Node (\S+) Not Found")
_SCALED_UP = re.compile(r"Scaled up replica set \S+ (?:from (\d+) to (\d+)|to (\d+) from (\d+))")
# The blockers that losing a node can bring about.
_CAPACITY = frozenset(
    {
        "insufficient-resource",
        "pod-limit",
        "volume-zone",
        "topology-spread",
        "pod-anti-affinity",
        "node-selector",
    }
)


def cordoned_at(node: Node, scene: Scene) -> datetime | None:
    return next((event.last_seen for event in scene.events(node.ref, "NodeNotSchedulable")), None)


class Triggers:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def of(self, case: Case) -> str:
        changes = (*self._own(case), *self._blamed_nodes(case), *self._losses_for(case), *self._birth(case))
        return next((words for at, words in changes if self._near(at, case)), "")

    def _own(self, case: Case) -> Iterator[Change]:
        workload = self.scene.workload(case.workload)
        if workload is None or not case.findings:
            return
        history = revisions(workload, self.scene.snapshot) if isinstance(workload, Deployment) else []
        if len(history) > 1:
            yield (
                history[-1].metadata.creation_timestamp,
                f"revision {history[-1].revision} of {case.name} was released",
            )
        for event in self.scene.events(workload.ref, "ScalingReplicaSet")[:1]:
            if found := _SCALED_UP.match(event.message):
                before, after = int(found[1] or found[4]), int(found[2] or found[3])
                if before and after == workload.wanted:
                    yield event.last_seen, f"{case.name} was scaled from {before} to {after}"

    def _birth(self, case: Case) -> Iterator[Change]:
        if case.findings and (workload := self.scene.workload(case.workload)):
            yield workload.metadata.creation_timestamp, f"{case.name} was created"

    def _near(self, moment: datetime | None, case: Case) -> bool:
        return bool(moment and case.since and case.since - _BEFORE <= moment <= case.since + _AFTER)

    def _blamed_nodes(self, case: Case) -> Iterator[Change]:
        refs = [each.subject for finding in case.leads[:6] for each in finding.walk()]
        refs += [f"Node/{root.removeprefix('drain of ')}" for root in sorted(case.roots)[:6]]
        for ref in refs:
            if isinstance(node := self.scene.snapshot.find(ref), Node):
                yield from self._downfall(node)

    def _losses_for(self, case: Case) -> list[Change]:
        return self._losses if any(finding.code in _CAPACITY for finding in case.findings) else []

    def _downfall(self, node: Node) -> Iterator[Change]:
        if (ready := node.status.condition("Ready")) and not node.ready:
            yield ready.last_transition_time, f"node {node.name} stopped being ready"
        if node.spec.unschedulable:
            yield cordoned_at(node, self.scene), f"node {node.name} was cordoned"

    @cached_property
    def _losses(self) -> list[Change]:
        """The latest nodes to have left or failed."""
        scene = self.scene
        gone = [(e.first_seen, short_name(e.about)) for e in scene.events_for("RemovingNode", "DeletingNode")]
        gone += [
            (event.first_seen, found[1])
            for event in scene.events_for("FailedToUpdateEndpointSlices")
            if (found := _NODE_GONE.search(event.message))
        ]
        changes = [(at, f"node {name} went away") for at, name in gone if not scene.snapshot.get(Node, name)]
        changes += [change for node in scene.snapshot.all(Node) for change in self._downfall(node)]
        return sorted(((at, words) for at, words in changes if at), reverse=True)[:200]
