"""What happened to the nodes between two snapshots."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.quantity import describe
from vacancy.cluster.reference import ObjectRef
from vacancy.timeline.changes import DEPARTURES, NodeChange
from vacancy.timeline.digest import EventGroup, NodeState
from vacancy.timeline.entry import When, stamp
from vacancy.timeline.interval import Interval

TOGETHER = timedelta(minutes=2)
MOST_FACTS = 6


class _Edit(NamedTuple):
    kind: str
    name: str = ""
    before: str = ""
    after: str | None = None


class _Change(NamedTuple):
    edit: _Edit
    node: ObjectRef
    when: When
    fact: Evidence


def node_changes(interval: Interval) -> Iterator[NodeChange]:
    """Nodes to which the same thing happened at about the same time share a row."""
    runs: defaultdict[tuple[object, ...], list[list[_Change]]] = defaultdict(list)
    for change in sorted(_changes(interval), key=lambda change: (change.when.at, change.node)):
        alike = runs[change.edit, change.when.after]
        if alike and change.when.at - alike[-1][-1].when.at <= TOGETHER:
            alike[-1].append(change)
        else:
            alike.append([change])
    return (_entry(run, interval) for alike in runs.values() for run in alike)


def _changes(interval: Interval) -> Iterator[_Change]:
    for name, old in interval.before.nodes.items():
        ref = ObjectRef.of("Node", name)
        if name not in interval.after.nodes and interval.after.would_list(ref):
            when = interval.when(interval.announced(ref, ("RemovingNode", "DeletingNode")))
            yield _Change(_Edit("node-left"), ref, when, interval.departure(ref))
        elif (new := interval.after.nodes.get(name)) and new != old:
            yield from _edits(ref, old, new, interval)
    for name, new in interval.after.nodes.items():
        ref = ObjectRef.of("Node", name)
        if interval.holds(new.created) or (name not in interval.before.nodes and interval.is_new(ref, new)):
            yield _Change(_Edit("node-joined"), ref, interval.when(new.created), interval.arrival(ref, new))


def _edits(ref: ObjectRef, old: NodeState, new: NodeState, interval: Interval) -> Iterator[_Change]:
    def change(edit: _Edit, field: str, was: object, now: object, event: str = "") -> _Change:
        when = interval.when(interval.announced(ref, (event,)))
        return _Change(edit, ref, when, interval.change(ref, field, was, now))

    if old.ready != new.ready:
        fact = Evidence(
            ref, "Ready condition", f"{new.ready} since {stamp(new.ready_changed or interval.end)}"
        )
        edit = _Edit("node-ready" if new.ready else "node-unready")
        yield _Change(edit, ref, interval.when(new.ready_changed), fact)
    if new.cordoned and not old.cordoned:
        yield change(_Edit("cordoned"), "spec.unschedulable", "false", "true", "NodeNotSchedulable")
    if old.cordoned and not new.cordoned:
        yield change(_Edit("uncordoned"), "spec.unschedulable", "true", "false", "NodeSchedulable")
    for taint in sorted(set(new.taints) - set(old.taints)):
        yield change(_Edit("tainted", taint), "spec.taints", f"no {taint}", taint)
    for taint in sorted(set(old.taints) - set(new.taints)):
        yield change(_Edit("untainted", taint), "spec.taints", taint, "gone")
    for key in interval.compared_labels:
        if (was := old.labels.get(key)) != (now := new.labels.get(key)):
            yield change(_Edit("relabelled", key, after=now), f"label {key}", was or "unset", now or "unset")
    for resource in sorted(old.allocatable | new.allocatable):
        was, now = (describe(resource, state.allocatable.get(resource, 0)) for state in (old, new))
        if was != now:
            yield change(_Edit("resized", resource, was, now), "status.allocatable", was, now)


def _entry(run: list[_Change], interval: Interval) -> NodeChange:
    edit, refs = run[0].edit, [change.node for change in run]
    nodes = interval.before.nodes if edit.kind == "node-left" else interval.after.nodes
    zones = [nodes[ref.name].zone for ref in refs]
    told = _departures(refs, interval) if edit.kind in ("node-left", "node-unready") else []
    facts = [Evidence(each.subject, f"{each.reason} event", each.message) for each in told[:2]]
    return NodeChange(
        when=run[0].when,
        lane="nodes",
        objects=refs,
        zones=zones,
        changed_zones=_changed_zones(edit.kind, set(zones) - {""}, interval),
        reasons=dict(Counter(each.reason for each in told)),
        evidence=[*(change.fact for change in run[:MOST_FACTS]), *facts],
        **edit._asdict(),
    )


def _departures(nodes: list[ObjectRef], interval: Interval) -> list[EventGroup]:
    """Of each node, the first event that says why it went."""
    told = (interval.events(node, DEPARTURES) for node in nodes)
    return [min(events, key=lambda each: each.first) for events in told if events]


def _changed_zones(kind: str, zones: set[str], interval: Interval) -> list[str]:
    before, after = (
        {node.zone for node in side.nodes.values() if node.ready}
        for side in (interval.before, interval.after)
    )
    if kind in ("node-left", "node-unready"):
        return sorted(zones - after)
    return sorted((zones & after) - before) if before and kind in ("node-joined", "node-ready") else []
