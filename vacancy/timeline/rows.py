"""A history as a timeline: in order, with trigger, first impact, mitigation and recovery marked."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from itertools import pairwise

from msgspec.structs import replace

from vacancy.causes.families.rollouts import RolloutStalled
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.timeline.entry import Entry, When, minute, stamp
from vacancy.timeline.history import IncidentHistory, Point
from vacancy.timeline.outages import EVICTION_DELAY, Outage
from vacancy.timeline.people import RemedyEntry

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


class LastHealthy(Entry, kw_only=True):
    kind: str = "snapshot"
    latent: list[Finding]  # faults of the autoscaler that it already shows

    @property
    def key(self) -> str:
        return "baseline"

    def clause(self, voice: Voice) -> str:
        return "the last healthy snapshot was taken"

    def detail(self, voice: Voice) -> str:
        return " ".join(fault.cause.brief(voice) for fault in self.latent)


class InferredTrigger(Entry, kw_only=True):
    kind: str = "inferred"
    problem: Problem

    def clause(self, voice: Voice) -> str:
        return self.problem.trigger_in(voice) or "something changed"

    def headline(self, voice: Voice) -> str:
        return f"It began when {self.clause(voice)}"


class OutageEntry(Entry, kw_only=True):
    """Outages that took the same turn in the same minute."""

    outages: list[Outage]

    def opens_with_name(self, voice: Voice) -> bool:
        return True


class ImpactEntry(OutageEntry, kw_only=True):
    kind: str = "impact"

    def clause(self, voice: Voice) -> str:
        first, pods = self.outages[0], sum(outage.pending for outage in self.outages)
        level = "" if self.outages[1:] else f"{first.ready:,} of {first.wanted:,} ready"
        harm = {
            "down": "went down",
            "short": f"fell to {level}" if level else "lost replicas",
            "unstarted": "could not start",
            "stunted": f"stalled at {level}" if level else "stalled",
            "waiting": "could not start new pods",
            "held": "began to hold up a drain",
        }[first.harm]
        pending = f", with {count(pods, 'pod')} Pending" if pods else ""
        return f"{voice.names(self.objects)} {harm}{pending}"

    def detail(self, voice: Voice) -> str:
        return "" if self.outages[0].dated else "It is not known since when."


class RecoveryEntry(OutageEntry, kw_only=True):
    kind: str = "recovery"

    def clause(self, voice: Voice) -> str:
        first, was = self.outages[0], voice.be(len(self.outages))
        ready = count(sum(outage.ready_after for outage in self.outages), "pod")
        ending = {
            "ready": "no longer held up the drain"
            if first.harm == "held"
            else f"recovered, with {ready} ready",
            "stopped": f"{was} scaled to zero",
            "gone": f"{was} gone, finished or deleted",
        }[first.ending]
        return f"{voice.names(self.objects)} {ending}"


def timeline(history: IncidentHistory, people: Iterable[Entry] = ()) -> list[Entry]:
    rows = [*(replace(entry) for entry in history.entries.values()), *people, *_baseline(history)]
    impacts, recoveries = _impacts(history), _recoveries(history)
    if impacts:
        impacts[0].mark = "impact"
        rows += _mark_trigger(rows, history, impacts[0].when)
        _mark_mitigations(rows, history)
    if history.recovery:
        recoveries[-1].mark = "recovery"
    return sorted([*rows, *impacts, *recoveries], key=_order)


def _order(entry: Entry) -> tuple[object, ...]:
    """A change that is known only to a range goes where the range begins, before what it may have caused."""
    return minute(entry.when), _LATE.get(entry.kind, 0), entry.when.at


def _baseline(history: IncidentHistory) -> Iterator[Entry]:
    if point := history.baseline:
        latent = [risk for risk in history.latent if risk.cause.role.of_autoscaler][:1]
        facts = [point_fact(point), *(fact for risk in latent for fact in risk.evidence)]
        yield LastHealthy(when=When(point.at), latent=latent, evidence=facts)


def point_fact(point: Point) -> Evidence:
    parts = {"node": point.nodes, "Pending pod": point.pending}
    said = ", ".join(count(number, noun) for noun, number in parts.items() if number is not None)
    return Evidence(CLUSTER, f"snapshot of {stamp(point.at)}", said)


def _impacts(history: IncidentHistory) -> list[Entry]:
    return _rows(map(_impact, alike(history.worst_first, lambda each: (minute(each.start), each.harm))))


def _recoveries(history: IncidentHistory) -> list[Entry]:
    ended = [outage for outage in history.worst_first if outage.end and outage.ending != "worsened"]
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


def workloads(outages: Iterable[Outage]) -> list[ObjectRef]:
    return list(dict.fromkeys(outage.workload for outage in outages))


def _impact(outages: list[Outage]) -> Entry:
    began = min((outage.start for outage in outages), key=lambda when: when.at)
    facts = [fact for outage in outages[:3] for fact in outage.evidence]
    return ImpactEntry(when=began, outages=outages, objects=workloads(outages), evidence=facts)


def _recovery(outages: list[Outage]) -> Entry:
    assert outages[0].end is not None
    facts = [fact for outage in outages[:3] for fact in outage.proof]
    return RecoveryEntry(when=outages[0].end, outages=outages, objects=workloads(outages), evidence=facts)


def leading_up_to(rows: Iterable[Entry], start: When) -> list[Entry]:
    """The changes that can have set off an impact at `start`."""
    changes = (row for row in rows if row.kind not in _LATE and row.lane != "people")
    return [
        row
        for row in changes
        if row.when.earliest <= start.at + SLACK and row.when.at >= start.earliest - EVICTION_DELAY
    ]


def _mark_trigger(rows: list[Entry], history: IncidentHistory, start: When) -> list[Entry]:
    """Mark the likeliest change. Failing that, add a row for what the diagnosis alone could tell."""
    assert history.peak is not None
    ranked = [(_blame(row, history), row.when.after is None, row) for row in leading_up_to(rows, start)]
    blame, _, likeliest = max(ranked, key=lambda rank: rank[:2], default=(0, False, None))
    if likeliest and blame:
        likeliest.mark = "trigger"
        return []
    told = next((problem for problem in history.peak.problems if problem.since == start.at), None)
    if told is None or not told.trigger:
        return []
    facts = [Evidence(CLUSTER, "trigger", told.trigger, "inferred")]
    return [InferredTrigger(when=start, problem=told, mark="trigger", evidence=facts)]


def _blame(row: Entry, history: IncidentHistory) -> int:
    assert history.peak is not None
    causes = history.peak.causes
    ours = not history.scope.workloads.isdisjoint(row.objects)
    if row.kind in NODE_LOSSES and row.affects:
        return 3
    if ours and row.kind in ("rollout", "created", "scaled-up"):
        return (
            4 if row.kind == "rollout" and any(cause.code == RolloutStalled.code for cause in causes) else 2
        )
    named = {ref for cause in causes for ref in (cause.subject, *(fact.object for fact in cause.evidence))}
    return int(
        row.kind in (*NODE_LOSSES, "tainted", "relabelled", "setting") and not named.isdisjoint(row.objects)
    )


def _mark_mitigations(rows: list[Entry], history: IncidentHistory) -> None:
    """Helpful changes that came just before things got better."""
    helpful = [row for row in rows if row.kind in HELPFUL and not (row.foreign and row.growth > 0)]
    last = (history.recovery or When(history.points[-1].at)).at + SLACK
    for before, after in filter(_improves, pairwise(p for p in history.points if p.pending is not None)):
        early, late = before.at - EVICTION_DELAY, min(after.at, last)
        near = [row for row in helpful if row.when.at > early and row.when.earliest < late and not row.mark]
        for row in _credited([row for row in near if row.when.at > before.at] or near):
            row.mark = "mitigation"


def _credited(rows: list[Entry]) -> list[Entry]:
    """A change that a snapshot shows outranks recorded remedies, of which only the last counts."""
    seen = [row for row in rows if not isinstance(row, RemedyEntry)]
    tried: list[Entry] = [row for row in rows if isinstance(row, RemedyEntry) and not row.aftermath.failed]
    return [row for row in seen if not row.foreign] or seen or sorted(tried, key=_order)[-1:]


def _improves(pair: tuple[Point, Point]) -> bool:
    before, after = pair
    fewer = (after.pending or 0) < (before.pending or 0) or (after.missing or 0) < (before.missing or 0)
    return before.blocked and (fewer or not after.blocked)
