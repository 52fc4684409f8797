"""What a snapshot's own timestamps and events say of the time before it, when no earlier one exists."""

from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from vacancy.cluster.events import scaled_up
from vacancy.timeline.changes import DEPARTURES
from vacancy.timeline.digest import Digest, EventGroup, NodeState, ObjectState, WorkloadState

K = TypeVar("K")
S = TypeVar("S", bound=ObjectState)


def rewind(digest: Digest, moment: datetime) -> Digest:
    """Undo whatever is dated after `moment`. The result claims to know no kind in full."""
    later = sorted((each for each in digest.events if each.last > moment), key=lambda s: s.first)
    cordoned = {each.subject.name for each in later if each.reason == "NodeNotSchedulable"}
    leaving = ("RemovingNode", "DeletingNode", *DEPARTURES)
    removed = [each.subject.name for each in later if each.subject.kind == "Node" and each.reason in leaving]
    nodes = {
        name: _node(node, moment, name in cordoned) for name, node in _older(digest.nodes, moment).items()
    }
    scaled = {each.subject: each for each in reversed(later) if each.reason == "ScalingReplicaSet"}
    workloads = {
        ref: _workload(state, moment, scaled.get(ref))
        for ref, state in _older(digest.workloads, moment).items()
    }
    gone = dict.fromkeys(removed, NodeState())
    return Digest(
        nodes=gone | nodes, hosts=digest.hosts, workloads=workloads, settings=_older(digest.settings, moment)
    )


def _older(states: dict[K, S], moment: datetime) -> dict[K, S]:
    return {ref: state for ref, state in states.items() if not (state.created and state.created > moment)}


def _node(node: NodeState, moment: datetime, cordoned_since: bool) -> NodeState:
    failed_since = node.ready_changed is not None and node.ready_changed > moment
    return replace(node, ready=node.ready or failed_since, cordoned=node.cordoned and not cordoned_since)


def _workload(state: WorkloadState, moment: datetime, scaling: EventGroup | None) -> WorkloadState:
    templates = [
        template for template in state.templates if not (template.created and template.created > moment)
    ]
    grew = scaled_up(scaling.message) if scaling and templates == state.templates else None
    wanted = grew[0] if grew else state.wanted
    size = state.size * wanted // state.wanted if state.wanted else 0
    return replace(state, templates=templates, wanted=wanted, size=size)
