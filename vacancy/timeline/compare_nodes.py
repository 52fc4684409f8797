"""What happened to the nodes between two snapshots."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.quantity import describe
from vacancy.cluster.wording import count, listed
from vacancy.timeline.digest import NodeState
from vacancy.timeline.entry import Entry, When, stamp
from vacancy.timeline.interval import Interval

TOGETHER = timedelta(minutes=2)
MOST_FACTS = 6


class _Change(NamedTuple):
    kind: str
    verb: str  # "{was}" agrees with the number of nodes
    node: str
    when: When
    fact: Evidence


def node_changes(interval: Interval) -> Iterator[Entry]:
    """Nodes to which the same thing happened at about the same time share a row."""
    runs: defaultdict[tuple[object, ...], list[list[_Change]]] = defaultdict(list)
    for change in sorted(_changes(interval), key=lambda change: (change.when.at, change.node)):
        alike = runs[change.kind, change.verb, change.when.after]
        if alike and change.when.at - alike[-1][-1].when.at <= TOGETHER:
            alike[-1].append(change)
        else:
            alike.append([change])
    return (_entry(run, interval) for alike in runs.values() for run in alike)


def _changes(interval: Interval) -> Iterator[_Change]:
    for name, old in interval.before.nodes.items():
        ref = f"Node/{name}"
        if name not in interval.after.nodes and interval.after.would_list(ref):
            when = interval.when(interval.announced(ref, ("RemovingNode", "DeletingNode")))
            yield _Change("node-left", "went away", name, when, interval.departure(ref))
        elif (new := interval.after.nodes.get(name)) and new != old:
            yield from _edits(name, old, new, interval)
    for name, new in interval.after.nodes.items():
        ref = f"Node/{name}"
        if interval.holds(new.created) or (name not in interval.before.nodes and interval.is_new(ref, new)):
            yield _Change(
                "node-joined", "joined", name, interval.when(new.created), interval.arrival(ref, new)
            )


def _edits(name: str, old: NodeState, new: NodeState, interval: Interval) -> Iterator[_Change]:
    ref = f"Node/{name}"

    def edit(kind: str, verb: str, field: str, was: object, now: object, event: str = "") -> _Change:
        when = interval.when(interval.announced(ref, (event,)))
        return _Change(kind, verb, name, when, interval.change(ref, field, was, now))

    if old.ready != new.ready:
        kind, verb = ("node-ready", "became ready") if new.ready else ("node-unready", "stopped being ready")
        said = f"{new.ready} since {stamp(new.ready_changed or interval.end)}"
        yield _Change(
            kind, verb, name, interval.when(new.ready_changed), Evidence(ref, "Ready condition", said)
        )
    if new.cordoned and not old.cordoned:
        yield edit("cordoned", "{was} cordoned", "spec.unschedulable", "false", "true", "NodeNotSchedulable")
    if old.cordoned and not new.cordoned:
        yield edit("uncordoned", "{was} uncordoned", "spec.unschedulable", "true", "false", "NodeSchedulable")
    for taint in sorted(set(new.taints) - set(old.taints)):
        yield edit("tainted", f"gained the taint {taint}", "spec.taints", f"no {taint}", taint)
    for taint in sorted(set(old.taints) - set(new.taints)):
        yield edit("untainted", f"lost the taint {taint}", "spec.taints", taint, "gone")
    for key in interval.compared_labels:
        if (was := old.labels.get(key)) != (now := new.labels.get(key)):
            verb = f"lost the label {key}" if now is None else f"{{was}} labelled {key}={now}"
            yield edit("relabelled", verb, f"label {key}", was or "unset", now or "unset")
    for resource in sorted(old.allocatable | new.allocatable):
        was, now = (describe(resource, state.allocatable.get(resource, 0)) for state in (old, new))
        if was != now:
            yield edit("resized", f"went from {was} to {now}", "status.allocatable", was, now)


def _entry(run: list[_Change], interval: Interval) -> Entry:
    first, names = run[0], [change.node for change in run]
    nodes = interval.before.nodes if first.kind == "node-left" else interval.after.nodes
    subject = f"node {names[0]}" if len(run) == 1 else count(len(run), "node")
    verb = first.verb.replace("{was}", "was" if len(run) == 1 else "were")
    return Entry(
        when=first.when,
        kind=first.kind,
        lane="nodes",
        text=f"{subject} {verb}{_places(first.kind, {name: nodes[name].zone for name in names})}",
        detail=_zones_changed(first.kind, {nodes[name].zone for name in names}, interval),
        objects=[f"Node/{name}" for name in names],
        evidence=[change.fact for change in run[:MOST_FACTS]],
    )


def _places(kind: str, zones: dict[str, str]) -> str:
    """Which nodes, where there are several, and where new ones are."""
    shown = kind == "node-joined" and all(zones.values())
    if len(zones) == 1:
        return f" in {listed(zones.values())}" if shown else ""
    if len(zones) <= 3 or not all(zones.values()):
        return f" ({listed(f'{name} in {zone}' if shown else name for name, zone in zones.items())})"
    by_zone = Counter(zones.values())
    if len(by_zone) == 1:
        return f" in {listed(by_zone)}"
    return f" ({listed(f'{number} in {zone}' for zone, number in sorted(by_zone.items()))})"


def _zones_changed(kind: str, zones: set[str], interval: Interval) -> str:
    before, after = (
        {node.zone for node in side.nodes.values() if node.ready}
        for side in (interval.before, interval.after)
    )
    if kind in ("node-left", "node-unready") and (emptied := sorted(zones - after - {""})):
        return f"That left {listed(emptied)} with no working node."
    if (
        kind in ("node-joined", "node-ready")
        and before
        and (served := sorted((zones & after) - before - {""}))
    ):
        return f"That gave {listed(served)} a working node."
    return ""
