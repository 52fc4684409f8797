"""How the incident looked to those who met it: what misled, and what gave it away."""

from datetime import timedelta

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.owners import short_name
from vacancy.postmortem.story import Story
from vacancy.remedies.remedy import Remedy
from vacancy.review.markup import bullets, escape, paragraphs, prompt
from vacancy.review.tense import past
from vacancy.timeline.chronicle import Point
from vacancy.timeline.clock import duration
from vacancy.timeline.entry import minute, stamp
from vacancy.timeline.plot import share
from vacancy.timeline.relevance import PLACED_AT_ONCE

MOST_TEMPTATIONS = 2


def misleading(story: Story) -> str:
    lines = {
        line: act.at for act in reversed(story.chronicle.acts) for p in act.problems for line in p.misleading
    }
    points = {point.at: point for point in story.chronicle.points}
    said = [_signal(story, line, points[at]) for line, at in sorted(lines.items(), key=lambda pair: pair[1])]
    said += [*_placed_meanwhile(story, " ".join(lines)), *_temptations(story)]
    return paragraphs(
        bullets(said), prompt("Which wrong turns did responders take, and what led them there?")
    )


def _signal(story: Story, line: str, point: Point) -> str:
    if "usage" in line:
        shares = {name: share(point, name, "used") for name in point.resources}
        facts = (
            Evidence("", f"{name} used at {stamp(point.at)}", f"{used}% of allocatable")
            for name, used in shares.items()
            if used is not None
        )
        return story.cite(past(line), "Measured usage", facts)
    return story.cite_point(past(line), point) if any(map(str.isdigit, line)) else escape(past(line))


def _placed_meanwhile(story: Story, already_said: str) -> list[str]:
    rows = (row for row in story.while_it_lasted if row.detail == PLACED_AT_ONCE)
    proves = "It was placed at once, but that proved room only for pods of its own size."
    unsaid = [row for row in rows if short_name(row.objects[0]) not in already_said]
    return [story.cite_row(f"{story.told(row)} {proves}", row) for row in unsaid[:1]]


def _temptations(story: Story) -> list[str]:
    """The same fix in another zone teaches nothing more."""
    distinct = {(each.problem, each.kind): each for each in reversed(story.peak.rejected)}
    worded = {each.summary: each for each in distinct.values()}
    return [
        story.cite_remedy(f"A tempting fix fails in simulation: “{each.summary}” {shortfall(each)}", each)
        for each in list(worded.values())[::-1][:MOST_TEMPTATIONS]
    ]


def shortfall(rejected: Remedy) -> str:
    """What a rejected remedy leaves undone, without the scheduler's detail."""
    tally, _, rest = rejected.outcome.partition(". ")
    if not (tally.startswith("Places ") and rest):
        return rejected.outcome
    return f"It {tally.lower()}, so {rest.partition('. ')[0].removesuffix('.')}."


def detection(story: Story) -> str:
    said = filter(None, [_first_event(story), _first_snapshot(story)])
    return paragraphs(" ".join(said), prompt("How and when did a person learn of it? Did an alert fire?"))


def _first_event(story: Story) -> str:
    events = (row for row in story.rows if row.kind == "event" and row.when.at >= story.start.earliest)
    event = min(events, key=lambda row: (minute(row.when), -row.times), default=None)
    if event is None:
        return ""
    reason = event.text.partition(" ")[0]
    return story.cite_row(
        f"Kubernetes recorded the first {reason} event {story.clock.when(event.when)}.", event
    )


def _first_snapshot(story: Story) -> str:
    first = next(point for point in story.chronicle.points if point.blocked)
    delay = first.at - story.start.at
    late = f", {duration(delay)} after it began" if delay >= timedelta(minutes=1) else ""
    taken = f"was taken at {story.clock.time(first.at)}{late}"
    return story.cite_point(f"The first snapshot to show the problem {taken}.", first)
