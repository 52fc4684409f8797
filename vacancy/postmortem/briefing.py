"""What an incident's commander needs to know now."""

import re
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from vacancy.causes.cause import Cause, Problem
from vacancy.cluster.evidence import Gap
from vacancy.cluster.owners import short_name
from vacancy.postmortem.harm import headline
from vacancy.postmortem.signs import shortfall
from vacancy.postmortem.story import Story
from vacancy.remedies.remedy import Remedy
from vacancy.review.tense import past
from vacancy.timeline.chronicle import Moment
from vacancy.timeline.clock import Clock
from vacancy.timeline.entry import Entry

STALE_AFTER = timedelta(minutes=15)
MOST_ROWS = 14

Phase = Literal["ongoing", "recovering", "recovered"]


class Briefing(Struct, kw_only=True):
    phase: Phase
    captured_at: datetime
    impact: str
    since: str
    why: list[str]
    fix: str  # what ended it, once something has
    unmended: str  # an autoscaler that is still down, after the pods have recovered
    remedies: list[Remedy]
    warning: str  # against the most tempting fix that fails
    diagnosed_at: datetime
    causes: list[Cause]
    gaps: list[Gap]
    rows: list[Entry]
    rows_left_out: int

    def is_stale(self, now: datetime) -> bool:
        return self.phase != "recovered" and now - self.captured_at > STALE_AFTER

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


def brief(story: Story) -> Briefing:
    chronicle, point = story.chronicle, story.chronicle.points[-1]
    phase: Phase = "recovered" if chronicle.recovery else "ongoing" if point.blocked else "recovering"
    moment = story.diagnosis
    problem, ongoing = moment.problems[0], phase == "ongoing"
    rows = _telling(story.rows)
    return Briefing(
        phase=phase,
        captured_at=point.at,
        impact=_impact(story, moment, phase),
        since=_since(story),
        why=problem.why if ongoing else _why_it_was(problem),
        fix="" if ongoing else " ".join(story.told(row) for row in story.marked("mitigation")[-2:]),
        unmended="" if ongoing else _unmended(story),
        remedies=moment.remedies if ongoing else [],
        warning=next(
            (_warning(each) for each in moment.rejected if ongoing and each.problem == problem.id), ""
        ),
        diagnosed_at=moment.at,
        causes=moment.causes,
        gaps=moment.gaps if ongoing else [],
        rows=rows,
        rows_left_out=len(story.rows) - len(rows),
    )


def _warning(rejected: Remedy) -> str:
    return f"Not this: {rejected.summary[0].lower()}{rejected.summary[1:]} {shortfall(rejected)}"


def _why_it_was(problem: Problem) -> list[str]:
    """The problem's short reasons, in the past, and naming whom the first is about."""
    name = short_name(problem.workloads[0]) if problem.workloads else "the pod"
    named = [re.sub(r"^It(s)?\b", lambda it: name + "'s" * bool(it[1]), line) for line in problem.why[:1]]
    return [past(line) for line in (*named, *problem.why[1:])]


def _unmended(story: Story) -> str:
    controllers = story.chronicle.latest.controllers if story.chronicle.latest else []
    return next((controller.summary for controller in controllers if controller.down), "")


def _impact(story: Story, moment: Moment, phase: Phase) -> str:
    if phase == "ongoing":
        return " ".join(problem.impact for problem in moment.problems[:2])
    if phase == "recovered":
        return f"{headline(story)}."
    if story.chronicle.points[-1].pending is None:
        return "The latest snapshot lacks the affected pods, so it cannot confirm recovery."
    return "Nothing blocks the pods any more, but they are not all ready yet."


def _since(story: Story) -> str:
    """To a reader of the latest snapshot, a bare time of day means that snapshot's day."""
    clock = Clock(story.clock.zone, story.chronicle.points[-1].at)
    start, end = story.start, story.chronicle.recovery
    opening = f"It began {clock.when(start)}" if start.after or end else f"Since {clock.time(start.at)}"
    if not story.chronicle.outages[0].dated:
        opening = f"First seen at {clock.time(start.at)}"
    because = f", {story.trigger_word} {story.trigger.text}" if story.trigger else ""
    ended = f", and ended {clock.when(end)}" if end else ""
    return f"{opening} {clock.zone_name}{because}{ended}."


def _telling(rows: list[Entry]) -> list[Entry]:
    """The marked rows and the latest others, in order."""
    chosen = sorted(range(len(rows)), key=lambda index: (not rows[index].mark, -index))[:MOST_ROWS]
    return [rows[index] for index in sorted(chosen)]
