"""What an incident's commander needs to know now, in words that suit the story's audience."""

from dataclasses import replace as revoiced
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from vacancy.cluster.evidence import Gap
from vacancy.cluster.voice import Voice
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.postmortem.harm import headline
from vacancy.postmortem.signs import shortfall
from vacancy.postmortem.story import Story
from vacancy.remedies.remedy import Remedy
from vacancy.timeline.clock import Clock
from vacancy.timeline.entry import Entry
from vacancy.timeline.history import Moment

STALE_AFTER = timedelta(minutes=15)
MOST_ROWS = 14
_IN_CLUSTER = frozenset({"Node", "StorageClass", "PriorityClass", "NodePool"})

Phase = Literal["ongoing", "recovering", "recovered", "closed"]


class WordedRow(NamedTuple):
    time: str
    entry: Entry
    words: str


class Briefing(Struct, kw_only=True):
    phase: Phase
    captured_at: datetime
    impact: str
    since: str
    why: list[str]
    fix: str  # what ended it, once something has
    unmended: str  # an autoscaler that is still down, after the pods have recovered
    remedies: list[Remedy]
    remedies_withheld: bool
    warning: str  # against the most tempting fix that fails
    diagnosed_at: datetime
    causes: list[Finding]
    gaps: list[Gap]
    rows: list[WordedRow]
    rows_left_out: int

    def is_stale(self, now: datetime) -> bool:
        return self.phase in ("ongoing", "recovering") and now - self.captured_at > STALE_AFTER

    def status_update(self, place: str, as_of: str, now: datetime) -> str:
        """For a chat channel."""
        best = self.remedies[0] if self.remedies else None
        lines = (
            f"[{self.phase.upper()}] {place}: {self.impact}",
            self.since,
            f"Why: {' '.join(self.why)}" if self.why else "",
            f"Fix: {self.fix}" if self.fix else "",
            f"Still open: {self.unmended}" if self.unmended else "",
            f"Next: {best.summary} {best.outcome}".strip() if best else "",
            f"As of {as_of}.",
            "This data is stale: recapture before acting." if self.is_stale(now) else "",
        )
        return "\n".join(filter(None, lines))


def brief(story: Story, closed: bool = False) -> Briefing:
    history, point, moment = story.history, story.history.points[-1], story.diagnosis
    phase: Phase = "recovered" if history.recovery else "ongoing" if point.blocked else "recovering"
    phase = "closed" if closed else phase
    problem, ongoing, present = moment.problems[0], phase == "ongoing", revoiced(story.voice, past=False)
    remedies = moment.remedies if ongoing else []
    shown = [_for_audience(each, story) for each in remedies if _may_show(each, story)]
    rejected = [each for each in moment.rejected if each.problem == problem.id and _may_show(each, story)]
    rows = [worded(story, row) for row in _telling(story.rows)]
    return Briefing(
        phase=phase,
        captured_at=point.at,
        impact=_impact(story, moment, phase, present),
        since=_since(story),
        why=problem.why_in(present if ongoing else story.voice),
        fix="" if ongoing else " ".join(story.told(row) for row in story.marked("mitigation")[-2:]),
        unmended="" if ongoing or closed else _unmended(story, present),
        remedies=shown,
        remedies_withheld=len(shown) < len(remedies),
        warning=_warning(rejected[0], present) if rejected and ongoing else "",
        diagnosed_at=moment.at,
        causes=[_anonymous(each, present) for each in moment.causes] if present.is_shared else moment.causes,
        gaps=moment.gaps if ongoing and not present.is_shared else [],
        rows=rows,
        rows_left_out=len(story.rows) - len(rows),
    )


def worded(story: Story, row: Entry) -> WordedRow:
    return WordedRow(story.clock.cell(row.when), row, row.words(story.voice))


def _may_show(remedy: Remedy, story: Story) -> bool:
    if not story.voice.is_shared:
        return True
    # A report without facts is from a release that did not list a remedy's objects either.
    return all(each.facts for each in story.diagnosis.causes) and all(map(story.voice.shows, remedy.objects))


def _for_audience(remedy: Remedy, story: Story) -> Remedy:
    """Steps that bring nodes or mend an autoscaler can name a cloud account, also in a combination."""
    controllers, is_single = story.history.controllers, " + " not in remedy.kind
    own = [ref not in controllers if ref.namespace else ref.kind in _IN_CLUSTER for ref in remedy.objects]
    if not story.voice.is_shared or (is_single and own and all(own)):
        return remedy
    return Remedy(
        kind=remedy.kind,
        aim=remedy.aim,
        summary=remedy.summary,
        proven=remedy.proven,
        outcome=remedy.outcome,
        warning="Members can see its steps and risks.",
    )


def _anonymous(finding: Finding, voice: Voice) -> Finding:
    """Evidence is the cluster's own text, which can name anything."""
    words = finding.cause.summary(voice) or "The details are shown to members only."
    return replace(finding, summary=words, evidence=[], pods=[], comparison=None)


def _warning(rejected: Remedy, voice: Voice) -> str:
    return f"Not this: “{rejected.summary}” {shortfall(rejected, voice)}"


def _unmended(story: Story, voice: Voice) -> str:
    controllers = story.history.latest.controllers if story.history.latest else []
    standing = (each.latest.cause for each in story.history.causes.values() if each.gone_by is None)
    faults = (cause.brief(voice) for cause in standing if cause.role is Role.CONTROLLER)
    return next(
        (next(filter(None, faults), f"{each.name} is down.") for each in controllers if each.down), ""
    )


def _impact(story: Story, moment: Moment, phase: Phase, voice: Voice) -> str:
    if phase == "ongoing":
        said = " ".join(problem.impact_in(voice) for problem in moment.problems[:2]).strip()
        return said or f"{headline(story)}."
    if phase != "recovering":
        return f"{headline(story)}."
    if story.history.points[-1].pending is None:
        return "The latest snapshot lacks the affected pods, so it cannot confirm recovery."
    return "Nothing blocks the pods any more, but they are not all ready yet."


def _since(story: Story) -> str:
    """To a reader of the latest snapshot, a bare time of day means that snapshot's day."""
    clock = Clock(story.clock.zone, story.history.points[-1].at)
    start, end, trigger = story.start, story.history.recovery, story.trigger
    if relapses := story.history.relapses:
        opening = f"It came back {clock.when(relapses[-1])} {clock.zone_name}"
        tally = f"It has struck {len(relapses) + 1:,} times since {clock.time(start.at)}."
        return f"{opening}{f', and ended {clock.when(end)}' if end else ''}. {tally}"
    opening = f"It began {clock.when(start)}" if start.after or end else f"Since {clock.time(start.at)}"
    if not story.history.outages[0].dated:
        opening = f"First seen at {clock.time(start.at)}"
    because = f", {story.trigger_word} {trigger.clause(story.voice)}" if trigger else ""
    ended = f", and ended {clock.when(end)}" if end else ""
    return f"{opening} {clock.zone_name}{because}{ended}."


def _telling(rows: list[Entry]) -> list[Entry]:
    """The marked rows and the latest others, in order."""
    chosen = sorted(range(len(rows)), key=lambda index: (not rows[index].mark, -index))[:MOST_ROWS]
    return [rows[index] for index in sorted(chosen)]
