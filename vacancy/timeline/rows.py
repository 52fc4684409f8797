"""A chronicle as a timeline: in order, with trigger, first impact, mitigation and recovery marked."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from itertools import pairwise

from msgspec.structs import replace

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.wording import count, listed
from vacancy.review.tense import past
from vacancy.timeline.chronicle import Chronicle, Point
from vacancy.timeline.entry import Entry, When, entry_key, minute, stamp
from vacancy.timeline.faults import is_about_autoscaler
from vacancy.timeline.outages import EVICTION_DELAY, Outage

SLACK = timedelta(minutes=1)  # controllers and the API server stamp the same act a little apart
NODE_LOSSES = ("node-left", "node-unready", "cordoned")
HELPFUL = frozenset(
    """
    node-joined node-ready uncordoned untainted relabelled resized rollout scaled-down deleted setting
    autoscaler-back remedy
    """.split()  # noqa: SIM905
)
# Within one minute, causes come before their effects.
_LATE = {
    "impact": 1,
    "event": 2,
    "fault": 2,
    "blocker": 2,
    "autoscaler-back": 2,
    "recovery": 3,
    "snapshot": -1,
}


def timeline(chronicle: Chronicle, people: Iterable[Entry] = ()) -> list[Entry]:
    rows = [*(replace(entry) for entry in chronicle.entries.values()), *people, *_baseline(chronicle)]
    impacts, recoveries = _impacts(chronicle), _recoveries(chronicle)
    if impacts:
        impacts[0].mark = "impact"
        rows += _mark_trigger(rows, chronicle, impacts[0].when)
        _mark_mitigations(rows, chronicle)
    if chronicle.recovery:
        recoveries[-1].mark = "recovery"
    return sorted([*rows, *impacts, *recoveries], key=_order)


def _order(entry: Entry) -> tuple[object, ...]:
    """A change that is known only to a range goes where the range begins, before what it may have caused."""
    return minute(entry.when), _LATE.get(entry.kind, 0), entry.when.at


def _baseline(chronicle: Chronicle) -> Iterator[Entry]:
    if point := chronicle.baseline:
        latent = [cause for cause in chronicle.latent if is_about_autoscaler(cause)][:1]
        yield Entry(
            when=When(point.at),
            key="baseline",
            kind="snapshot",
            text="the last healthy snapshot was taken",
            detail=" ".join(
                f"{past(cause.summary).partition(', though')[0].removesuffix('.')}." for cause in latent
            ),
            evidence=[point_fact(point), *(fact for cause in latent for fact in cause.evidence)],
        )


def point_fact(point: Point) -> Evidence:
    parts = {"node": point.nodes, "Pending pod": point.pending}
    said = ", ".join(count(number, noun) for noun, number in parts.items() if number is not None)
    return Evidence("", f"snapshot of {stamp(point.at)}", said)


def _impacts(chronicle: Chronicle) -> list[Entry]:
    return _rows(map(_impact, alike(chronicle.worst_first, lambda each: (minute(each.start), each.harm))))


def _recoveries(chronicle: Chronicle) -> list[Entry]:
    ended = [outage for outage in chronicle.worst_first if outage.end and outage.ending != "worsened"]
    return _rows(
        map(_recovery, alike(ended, lambda each: (minute(each.end), each.ending, each.harm == "held")))
    )


def _rows(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.when.at)


def alike(outages: Iterable[Outage], trait: Callable[[Outage], object]) -> list[list[Outage]]:
    groups = defaultdict(list)
    for outage in outages:
        groups[trait(outage)].append(outage)
    return list(groups.values())


def names(outages: list[Outage]) -> str:
    return listed(dict.fromkeys(outage.name for outage in outages))


def _impact(outages: list[Outage]) -> Entry:
    first, pods = outages[0], count(sum(outage.pending for outage in outages), "pod")
    pending = f", with {pods} Pending" if any(outage.pending for outage in outages) else ""
    fell = f"fell to {first.ready:,} of {first.wanted:,} ready" if len(outages) == 1 else "lost replicas"
    stalled = f"stalled at {first.ready:,} of {first.wanted:,} ready" if len(outages) == 1 else "stalled"
    text = {
        "down": f"{names(outages)} went down{pending}",
        "short": f"{names(outages)} {fell}{pending}",
        "unstarted": f"{names(outages)} could not start{pending}",
        "stunted": f"{names(outages)} {stalled}{pending}",
        "waiting": f"{names(outages)} could not start new pods{pending}",
        "held": f"the pods of {names(outages)} could not be moved",
    }[first.harm]
    facts = [fact for outage in outages[:3] for fact in outage.evidence]
    key = entry_key("impact", first.workload, first.start.at.timestamp())
    detail = "" if first.dated else "It is not known since when."
    began = min((outage.start for outage in outages), key=lambda when: when.at)
    return Entry(key=key, when=began, kind="impact", text=text, detail=detail, evidence=facts)


def _recovery(outages: list[Outage]) -> Entry:
    first, was = outages[0], "was" if len(outages) == 1 else "were"
    assert first.end is not None
    ready = count(sum(outage.ready_after for outage in outages), "pod")
    text = {
        "ready": f"{names(outages)} recovered, with {ready} ready",
        "stopped": f"{names(outages)} {was} scaled to zero",
        "gone": f"{names(outages)} {was} gone, finished or deleted",
    }[first.ending]
    if first.harm == "held" and first.ending == "ready":
        text = f"{names(outages)} no longer held up the drain"
    facts = [fact for outage in outages[:3] for fact in outage.proof]
    return Entry(when=first.end, kind="recovery", text=text, evidence=facts)


def leading_up_to(rows: Iterable[Entry], start: When) -> list[Entry]:
    """The changes that can have set off an impact at `start`."""
    changes = (row for row in rows if row.kind not in _LATE and row.lane != "people")
    return [
        row
        for row in changes
        if row.when.earliest <= start.at + SLACK and row.when.at >= start.earliest - EVICTION_DELAY
    ]


def _mark_trigger(rows: list[Entry], chronicle: Chronicle, start: When) -> list[Entry]:
    """Mark the likeliest change. Failing that, add a row for what the diagnosis alone could tell."""
    assert chronicle.peak is not None
    ranked = [(_blame(row, chronicle), row.when.after is None, row) for row in leading_up_to(rows, start)]
    blame, _, likeliest = max(ranked, key=lambda rank: rank[:2], default=(0, False, None))
    if likeliest and blame:
        likeliest.mark = "trigger"
        return []
    told = next((problem for problem in chronicle.peak.problems if problem.since == start.at), None)
    if told is None or not told.trigger:
        return []
    facts = [Evidence("", "trigger", told.trigger, "inferred")]
    return [Entry(when=start, kind="inferred", text=told.trigger, mark="trigger", evidence=facts)]


def _blame(row: Entry, chronicle: Chronicle) -> int:
    assert chronicle.peak is not None
    causes = chronicle.peak.causes
    ours = not chronicle.scope.workloads.isdisjoint(row.objects)
    if row.kind in NODE_LOSSES and row.affects:
        return 3
    if ours and row.kind in ("rollout", "created", "scaled-up"):
        return 4 if row.kind == "rollout" and any(cause.code == "rollout-stalled" for cause in causes) else 2
    named = {ref for cause in causes for ref in (cause.subject, *(fact.object for fact in cause.evidence))}
    return int(
        row.kind in (*NODE_LOSSES, "tainted", "relabelled", "setting") and not named.isdisjoint(row.objects)
    )


def _mark_mitigations(rows: list[Entry], chronicle: Chronicle) -> None:
    """Helpful changes that came just before things got better."""
    helpful = [row for row in rows if row.kind in HELPFUL and not (row.foreign and row.growth > 0)]
    last = (chronicle.recovery or When(chronicle.points[-1].at)).at + SLACK
    for before, after in filter(_improves, pairwise(p for p in chronicle.points if p.pending is not None)):
        early, late = before.at - EVICTION_DELAY, min(after.at, last)
        near = [row for row in helpful if row.when.at > early and row.when.earliest < late and not row.mark]
        within = [row for row in near if row.when.at > before.at] or near
        for row in [row for row in within if not row.foreign] or within:
            row.mark = "mitigation"


def _improves(pair: tuple[Point, Point]) -> bool:
    before, after = pair
    fewer = (after.pending or 0) < (before.pending or 0) or (after.missing or 0) < (before.missing or 0)
    return before.blocked and (fewer or not after.blocked)
