"""Which of a cluster's changes and events belong on one incident's timeline."""

from collections import defaultdict
from datetime import timedelta

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import count, listed
from vacancy.timeline.chronicle import Chronicle
from vacancy.timeline.compare import compare
from vacancy.timeline.digest import Signal, kind_of, namespace_of
from vacancy.timeline.entry import Entry, Lane, When, entry_key, minute, stamp
from vacancy.timeline.interval import Interval
from vacancy.timeline.signals import AUTOSCALING, DATING, wording

MOST_OWN, MOST_FOREIGN, MOST_NODE_ROWS, MOST_OBJECTS = 20, 3, 12, 6
AT_ONCE = timedelta(minutes=2)
PLACED_AT_ONCE = "Its pods were placed at once."
_NAMESPACE_WIDE = ("LimitRange", "ResourceQuota")


def record_changes(chronicle: Chronicle, interval: Interval, impaired: bool) -> None:
    involved, namespaces = chronicle.involved, set(map(namespace_of, chronicle.scope.workloads))
    nodes, own, foreign = [], [], []
    for entry in compare(interval):
        ref = entry.objects[0]
        if entry.lane == "nodes":
            nodes.append(entry)
        elif ref in involved or entry.lane == "autoscaler":
            own.append(_of_controller(entry, chronicle) if ref in chronicle.controllers else entry)
        elif entry.kind == "setting":
            own += [entry] if kind_of(ref) in _NAMESPACE_WIDE and namespace_of(ref) in namespaces else []
        elif impaired and entry.growth:
            foreign.append(entry)
    kept = [
        *_node_rows(nodes, chronicle, interval),
        *_deployed_together(own)[:MOST_OWN],
        *_foreign_rows(foreign, interval),
    ]
    chronicle.add(kept)


def _of_controller(entry: Entry, chronicle: Chronicle) -> Entry:
    ref, entry.lane = entry.objects[0], "autoscaler"
    if entry.kind == "created":
        entry.text = f"{chronicle.controllers[ref]}'s controller was installed in {namespace_of(ref)}"
    return entry


def _deployed_together(entries: list[Entry]) -> list[Entry]:
    groups = defaultdict(list)
    for entry in entries:
        together = entry.kind == "created" and entry.lane == "workloads"
        groups[minute(entry.when) if together else entry.key].append(entry)
    return [group[0] if len(group) == 1 else _deployment(group) for group in groups.values()]


def _deployment(group: list[Entry]) -> Entry:
    refs, facts = [entry.objects[0] for entry in group], [entry.evidence[0] for entry in group[:MOST_OBJECTS]]
    text = f"{listed(map(short_name, refs))} were deployed"
    return Entry(when=group[0].when, kind="created", text=text, objects=refs[:MOST_OBJECTS], evidence=facts)


def _node_rows(entries: list[Entry], chronicle: Chronicle, interval: Interval) -> list[Entry]:
    guests = _guests(chronicle, interval)
    for entry in entries:
        entry.affects = sorted({ref for node in entry.objects for ref in guests.get(node, ())})[:MOST_OBJECTS]
    entries.sort(key=lambda entry: (not entry.affects, -len(entry.objects)))
    for entry in entries:
        del entry.objects[MOST_OBJECTS:]
    return entries[:MOST_NODE_ROWS]


def _guests(chronicle: Chronicle, interval: Interval) -> dict[str, list[str]]:
    """The incident's workloads, by the node on which they had a pod as the interval began."""
    guests = defaultdict(list)
    for ref in chronicle.scope.workloads & interval.before.workloads.keys():
        for node in interval.before.hosts_of(interval.before.workloads[ref]):
            guests[f"Node/{node}"].append(ref)
    return guests


def _foreign_rows(entries: list[Entry], interval: Interval) -> list[Entry]:
    """Others' workloads matter for the room that they take or free."""
    largest = sorted(entries, key=lambda entry: -abs(entry.growth))[:MOST_FOREIGN]
    for entry in largest:
        entry.foreign, state = True, interval.after.workloads.get(entry.objects[0])
        placed = state and state.ready >= state.wanted and state.last_ready
        if entry.kind == "created" and placed and placed.at - entry.when.earliest <= AT_ONCE:
            entry.detail = PLACED_AT_ONCE
    return largest


def record_signals(chronicle: Chronicle, interval: Interval) -> None:
    involved = chronicle.involved | _guests(chronicle, interval).keys()
    alike = defaultdict(list)
    for signal in interval.after.signals:
        of_cluster = signal.reason in AUTOSCALING and kind_of(signal.subject) in (
            "ConfigMap",
            "NodePool",
            "NodeClaim",
        )
        if signal.reason not in DATING and (of_cluster or signal.subject in involved):
            alike[entry_key(signal.reason, wording(signal))].append(signal)
    for key, signals in alike.items():
        if key in chronicle.entries or max(signal.last for signal in signals) > interval.start:
            chronicle.entries[key] = _event_row(key, signals, chronicle.entries.get(key))


def _event_row(key: str, signals: list[Signal], known: Entry | None) -> Entry:
    earliest, last = min(signals, key=lambda signal: signal.first), max(signal.last for signal in signals)
    times, subjects = sum(signal.times for signal in signals), [signal.subject for signal in signals]
    first = earliest.first
    if known and known.until:
        # An event that two snapshots both hold must count once, so overlapping counts give only a floor.
        times = times + known.times if first > known.until else max(times, known.times)
        first, last, subjects = min(first, known.when.at), max(last, known.until), known.objects + subjects
    subjects = list(dict.fromkeys(subjects))[:MOST_OBJECTS]
    names = listed(dict.fromkeys(map(short_name, subjects)))
    quoted = f": “{earliest.message}”" if earliest.message else ""
    seen = f"{count(times, 'time')} from {stamp(first)} to {stamp(last)}"
    return Entry(
        key=key,
        when=When(first),
        kind="event",
        lane=_lane(earliest),
        text=f"{earliest.reason} for {names}{quoted}",
        objects=subjects,
        evidence=[Evidence(subjects[0], f"{earliest.reason} events, {seen}", earliest.message)],
        until=last,
        times=times,
    )


def _lane(signal: Signal) -> Lane:
    return (
        "autoscaler"
        if signal.reason in AUTOSCALING
        else "nodes"
        if kind_of(signal.subject) == "Node"
        else "workloads"
    )
