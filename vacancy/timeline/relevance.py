"""Which of a cluster's changes and events belong on one incident's timeline."""

from collections import defaultdict
from datetime import timedelta

from vacancy.cluster.autoscaling import EVENT_SUBJECTS
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.wording import count
from vacancy.timeline.changes import Deployed, NodeChange, RepeatedEvent, SettingChange
from vacancy.timeline.compare import Difference, compare
from vacancy.timeline.digest import EventGroup
from vacancy.timeline.entry import Entry, Lane, When, checksum, minute, stamp
from vacancy.timeline.events import AUTOSCALING, DATING, wording
from vacancy.timeline.history import IncidentHistory
from vacancy.timeline.interval import Interval

MOST_OWN, MOST_FOREIGN, MOST_NODE_ROWS, MOST_OBJECTS = 20, 3, 12, 6
AT_ONCE = timedelta(minutes=2)
_NAMESPACE_WIDE = ("LimitRange", "ResourceQuota")


def record_changes(history: IncidentHistory, interval: Interval, impaired: bool) -> None:
    involved, namespaces = history.involved, {ref.namespace for ref in history.scope.workloads}
    nodes: list[NodeChange] = []
    own: list[Difference] = []
    foreign: list[Difference] = []
    for entry in compare(interval):
        ref = entry.subject
        if isinstance(entry, NodeChange):
            nodes.append(entry)
        elif ref in involved or entry.lane == "autoscaler":
            own.append(_of_controller(entry, history) if ref in history.controllers else entry)
        elif isinstance(entry, SettingChange):
            own += [entry] if ref.kind in _NAMESPACE_WIDE and ref.namespace in namespaces else []
        elif impaired and entry.growth:
            foreign.append(entry)
    history.add(_node_rows(nodes, history, interval))
    history.add(_deployed_together(own)[:MOST_OWN])
    history.add(_foreign_rows(foreign, interval))


def _of_controller(entry: Difference, history: IncidentHistory) -> Difference:
    entry.lane = "autoscaler"
    if isinstance(entry, Deployed):
        entry.autoscaler = history.controllers[entry.subject]
    return entry


def _deployed_together(entries: list[Difference]) -> list[Difference]:
    groups = defaultdict(list)
    for entry in entries:
        together = isinstance(entry, Deployed) and not entry.autoscaler
        groups[minute(entry.when) if together else entry.key].append(entry)
    return [group[0] if len(group) == 1 else _deployment(group) for group in groups.values()]


def _deployment(group: list[Difference]) -> Deployed:
    facts = [entry.evidence[0] for entry in group[:MOST_OBJECTS]]
    return Deployed(when=group[0].when, objects=[entry.subject for entry in group], evidence=facts)


def _node_rows(entries: list[NodeChange], history: IncidentHistory, interval: Interval) -> list[NodeChange]:
    hosted = _hosted(history, interval)
    for entry in entries:
        entry.affects = sorted({ref for node in entry.objects for ref in hosted.get(node, ())})[:MOST_OBJECTS]
        del entry.objects[MOST_OBJECTS:]
    return sorted(entries, key=lambda entry: (not entry.affects, -len(entry.zones)))[:MOST_NODE_ROWS]


def _hosted(history: IncidentHistory, interval: Interval) -> dict[ObjectRef, list[ObjectRef]]:
    """The incident's workloads, by the node on which they had a pod as the interval began."""
    hosted = defaultdict(list)
    for ref in history.scope.workloads & interval.before.workloads.keys():
        for node in interval.before.hosts_of(interval.before.workloads[ref]):
            hosted[ObjectRef.of("Node", node)].append(ref)
    return hosted


def _foreign_rows(entries: list[Difference], interval: Interval) -> list[Difference]:
    """Others' workloads matter for the room that they take or free."""
    largest = sorted(entries, key=lambda entry: -abs(entry.growth))[:MOST_FOREIGN]
    for entry in largest:
        entry.foreign, state = True, interval.after.workloads.get(entry.subject)
        placed = state and state.ready >= state.wanted and state.last_ready
        if isinstance(entry, Deployed) and placed:
            entry.placed_at_once = placed.at - entry.when.earliest <= AT_ONCE
    return largest


def record_events(history: IncidentHistory, interval: Interval) -> None:
    involved = history.involved | _hosted(history, interval).keys()
    alike = defaultdict(list)
    for series in interval.after.events:
        of_cluster = series.reason in AUTOSCALING and series.subject.kind in EVENT_SUBJECTS
        if series.reason not in DATING and (of_cluster or series.subject in involved):
            alike[checksum(series.reason, wording(series))].append(series)
    for key, events in alike.items():
        if key in history.entries or max(series.last for series in events) > interval.start:
            history.entries[key] = _event_row(key, events, history.entries.get(key))


def _event_row(key: str, events: list[EventGroup], known: Entry | None) -> RepeatedEvent:
    earliest, last = min(events, key=lambda series: series.first), max(series.last for series in events)
    times, subjects = sum(series.times for series in events), [series.subject for series in events]
    first = earliest.first
    if known and known.until:
        # An event that two snapshots both hold must count once, so overlapping counts give only a floor.
        times = times + known.times if first > known.until else max(times, known.times)
        first, last, subjects = min(first, known.when.at), max(last, known.until), known.objects + subjects
    subjects = list(dict.fromkeys(subjects))[:MOST_OBJECTS]
    seen = f"{count(times, 'time')} from {stamp(first)} to {stamp(last)}"
    return RepeatedEvent(
        series=key,
        when=When(first),
        lane=_lane(earliest),
        reason=earliest.reason,
        message=earliest.message,
        objects=subjects,
        evidence=[Evidence(subjects[0], f"{earliest.reason} events, {seen}", earliest.message)],
        until=last,
        times=times,
    )


def _lane(series: EventGroup) -> Lane:
    return (
        "autoscaler"
        if series.reason in AUTOSCALING
        else "nodes"
        if series.subject.kind == "Node"
        else "workloads"
    )
