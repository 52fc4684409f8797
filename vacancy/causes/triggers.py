"""What happened just before a problem began, where the snapshot shows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from typing import Literal

from vacancy.causes.affected import AffectedWorkload, AffectedWorkloads
from vacancy.causes.families.nodes import ZoneDown
from vacancy.causes.state import ClusterState
from vacancy.cluster.events import scaled_up
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.node import Node
from vacancy.cluster.owners import revisions
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.workloads import Deployment
from vacancy.findings.problem import Statement

_NODE_GONE = re.compile(r"Node (\S+) Not Found")


@dataclass(frozen=True)
class Trigger(Statement):
    at: datetime | None
    kind: Literal["released", "scaled", "created", "unready", "cordoned", "gone"]
    subject: ObjectRef
    after: int = 0  # the revision, or the replicas
    before: int = 0

    def words(self, voice: Voice) -> str:
        name = voice.name(self.subject)
        return {
            "released": f"revision {self.after} of {name} was released",
            "scaled": f"{name} was scaled from {self.before} to {self.after}",
            "created": f"{name} was created",
            "unready": f"{self.subject.kind.lower()} {name} stopped being ready",
            "cordoned": f"node {name} was cordoned",
            "gone": f"node {name} went away",
        }[self.kind]

    def led_to(self, since: datetime) -> bool:
        # Pods leave a dead node five minutes after it falls silent; a rollout can go some way first.
        reach = timedelta(minutes=1 if self.kind == "created" else 10)
        return self.at is not None and since - reach <= self.at <= since + timedelta(seconds=30)


def note_triggers(workloads: AffectedWorkloads) -> None:
    """The nearer a change is to the workload, the likelier it is to blame."""
    for affected in workloads.values():
        changes = chain(_own(affected), _blamed_nodes(affected), _other_nodes(affected), _birth(affected))
        since = affected.since
        if since and (trigger := next((each for each in changes if each.led_to(since)), None)):
            affected.trigger = trigger
            affected.roots |= {trigger.subject} - {affected.ref}


def cordoned_at(node: Node, state: ClusterState) -> datetime | None:
    return next((event.last_seen for event in state.events.about(node, "NodeNotSchedulable")), None)


def _own(affected: AffectedWorkload) -> Iterator[Trigger]:
    workload = affected.state.workload(affected.ref)
    if not isinstance(workload, Deployment) or not affected.findings:
        return
    for newest in revisions(workload, affected.state.snapshot)[1:][-1:]:
        yield Trigger(newest.metadata.creation_timestamp, "released", affected.ref, newest.revision)
    for event in affected.state.events.about(workload, "ScalingReplicaSet")[:1]:
        before, after = scaled_up(event.message) or (0, 0)
        if before and after == workload.wanted:
            yield Trigger(event.last_seen, "scaled", affected.ref, after, before)


def _birth(affected: AffectedWorkload) -> Iterator[Trigger]:
    if affected.findings and (workload := affected.state.workload(affected.ref)):
        yield Trigger(workload.metadata.creation_timestamp, "created", affected.ref)


def _blamed_nodes(affected: AffectedWorkload) -> Iterator[Trigger]:
    causes = [each.cause for each in affected.walk()]
    yield from (Trigger(each.since, "unready", each.subject) for each in causes if isinstance(each, ZoneDown))
    for ref in [*(each.subject for each in causes), *sorted(affected.roots)[:6]]:
        if isinstance(node := affected.state.snapshot.find(ref), Node):
            if (ready := node.status.condition("Ready")) and not node.ready:
                yield Trigger(ready.last_transition_time, "unready", node.ref)
            if node.spec.unschedulable:
                yield Trigger(cordoned_at(node, affected.state), "cordoned", node.ref)


def _other_nodes(affected: AffectedWorkload) -> Iterator[Trigger]:
    if any(finding.cause.follows_node_loss for finding in affected.leads):
        yield from affected.state.cluster.remember("lost nodes", lambda: _lost_nodes(affected.state))


def _lost_nodes(state: ClusterState) -> list[Trigger]:
    """The latest nodes to have gone. One that is still listed is blamed only if the pod could use it."""
    gone = [(e.first_seen, e.about.name) for e in state.events.with_reason("RemovingNode", "DeletingNode")]
    gone += [
        (event.first_seen, found[1])
        for event in state.events.with_reason("FailedToUpdateEndpointSlices")
        if (found := _NODE_GONE.search(event.message))
    ]
    lost = (Trigger(at, "gone", ObjectRef.of("Node", n)) for at, n in gone if not state.snapshot.get(Node, n))
    return sorted(lost, key=lambda each: each.at or EPOCH, reverse=True)[:50]
