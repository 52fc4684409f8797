"""What happened just before a problem began, where the snapshot shows it."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from vacancy.causes.case import Case
from vacancy.causes.scene import Scene
from vacancy.cluster.events import scaled_up
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.node import Node
from vacancy.cluster.owners import revisions, short_name
from vacancy.cluster.workloads import Deployment

_NODE_GONE = re.compile(r"Node (\S+) Not Found")
# The blockers that losing a node can bring about.
CAPACITY = frozenset(
    {"insufficient-resource", "pod-limit", "volume-zone", "topology-spread", "pod-anti-affinity",
     "node-selector"}
)  # fmt: skip


class Change(NamedTuple):
    at: datetime | None
    words: str
    node: str = ""  # the `ref` of the node that was lost
    # Pods leave a dead node five minutes after it falls silent; a rollout can go some way first.
    reach: timedelta = timedelta(minutes=10)

    def led_to(self, since: datetime) -> bool:
        return self.at is not None and since - self.reach <= self.at <= since + timedelta(seconds=30)


def cordoned_at(node: Node, scene: Scene) -> datetime | None:
    return next((event.last_seen for event in scene.events(node.ref, "NodeNotSchedulable")), None)


class Triggers:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def of(self, case: Case) -> Change | None:
        """The nearer a change is to the workload, the likelier it is to blame."""
        if (since := case.since) is None:
            return None
        changes = chain(self._own(case), self._blamed_nodes(case), self._other_nodes(case), self._birth(case))
        return next((change for change in changes if change.led_to(since)), None)

    def _own(self, case: Case) -> Iterator[Change]:
        workload = self.scene.workload(case.workload)
        if not isinstance(workload, Deployment) or not case.findings:
            return
        for newest in revisions(workload, self.scene.snapshot)[1:][-1:]:
            words = f"revision {newest.revision} of {case.name} was released"
            yield Change(newest.metadata.creation_timestamp, words)
        for event in self.scene.events(workload.ref, "ScalingReplicaSet")[:1]:
            before, after = scaled_up(event.message) or (0, 0)
            if before and after == workload.wanted:
                yield Change(event.last_seen, f"{case.name} was scaled from {before} to {after}")

    def _birth(self, case: Case) -> Iterator[Change]:
        if case.findings and (workload := self.scene.workload(case.workload)):
            born = workload.metadata.creation_timestamp
            yield Change(born, f"{case.name} was created", reach=timedelta(minutes=1))

    def _blamed_nodes(self, case: Case) -> Iterator[Change]:
        refs = [each.subject for finding in case.findings[:20] for each in finding.walk()]
        for ref in refs + sorted(case.roots)[:6]:
            if isinstance(node := self.scene.snapshot.find(ref), Node):
                yield from self._downfall(node)

    def _other_nodes(self, case: Case) -> Iterator[Change]:
        if any(finding.code in CAPACITY for finding in case.leads):
            yield from self._losses

    def _downfall(self, node: Node) -> Iterator[Change]:
        if (ready := node.status.condition("Ready")) and not node.ready:
            yield Change(ready.last_transition_time, f"node {node.name} stopped being ready", node.ref)
        if node.spec.unschedulable:
            yield Change(cordoned_at(node, self.scene), f"node {node.name} was cordoned", node.ref)

    @cached_property
    def _losses(self) -> list[Change]:
        """The latest nodes to have gone. One that is still listed is blamed only if the pod could use it."""
        scene = self.scene
        gone = [(e.first_seen, short_name(e.about)) for e in scene.events_for("RemovingNode", "DeletingNode")]
        gone += [
            (event.first_seen, found[1])
            for event in scene.events_for("FailedToUpdateEndpointSlices")
            if (found := _NODE_GONE.search(event.message))
        ]
        changes = (
            Change(at, f"node {name} went away", f"Node/{name}")
            for at, name in gone
            if not scene.snapshot.get(Node, name)
        )
        return sorted(changes, key=lambda change: change.at or EPOCH, reverse=True)[:50]
