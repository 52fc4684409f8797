"""How the incident looked to those who met it: what misled, and what gave it away."""

from collections.abc import Iterator
from datetime import timedelta

from vacancy.cluster.evidence import Evidence
from vacancy.cluster.reference import CLUSTER
from vacancy.cluster.voice import Voice
from vacancy.cluster.wording import count
from vacancy.postmortem.story import Story
from vacancy.remedies.remedy import Remedy
from vacancy.review.markup import bullets, paragraphs, prompt
from vacancy.timeline.changes import Deployed, RepeatedEvent
from vacancy.timeline.clock import duration
from vacancy.timeline.entry import minute, stamp
from vacancy.timeline.history import Point
from vacancy.timeline.plot import share
from vacancy.timeline.rows import point_fact

MOST_TEMPTATIONS = 2


def misleading(story: Story) -> str:
    signals = {
        signal: (signal.words(story.voice), story.history.point_at(stage.at))
        for stage in reversed(story.history.stages)
        for problem in reversed(stage.problems)
        for signal in problem.signals
    }
    said = [story.cite(words, "The cluster's totals", _totals(point)) for words, point in signals.values()]
    return bullets([*said, *_placed_meanwhile(story), *_temptations(story)])


def _totals(point: Point) -> Iterator[Evidence]:
    yield point_fact(point)
    for name in point.resources:
        if (used := share(point, name, "used")) is not None:
            yield Evidence(CLUSTER, f"{name} used at {stamp(point.at)}", f"{used}% of allocatable")


def _placed_meanwhile(story: Story) -> list[str]:
    """A diagnosis can have told only of those that came before it."""
    later = (row for row in story.while_it_lasted if row.when.at > story.peak.at)
    rows = [row for row in later if isinstance(row, Deployed) and row.placed_at_once]
    proves = "It was placed at once, but that proved room only for pods of its own size."
    return [story.cite_row(f"{story.told(row)} {proves}", row) for row in rows[:1]]


def _temptations(story: Story) -> list[str]:
    """The same fix in another zone teaches nothing more."""
    kinds = {each.kind: each for each in reversed(story.peak.rejected)}
    return [
        story.cite_remedy(
            f"A tempting fix fails in simulation: “{each.summary}” {shortfall(each, story.voice)}", each
        )
        for each in list(kinds.values())[::-1][:MOST_TEMPTATIONS]
    ]


def shortfall(rejected: Remedy, voice: Voice) -> str:
    """What a rejected remedy leaves undone, without the scheduler's detail."""
    if rejected.still_pending:
        return f"It would leave {voice.name(rejected.still_pending)} Pending."
    return "It fails in simulation." if voice.is_shared else rejected.outcome


def detection(story: Story) -> str:
    said = filter(None, [_first_event(story), _first_snapshot(story)])
    if story.alerts:
        return paragraphs(_first_alert(story), " ".join(said))
    return paragraphs(" ".join(said), prompt("How and when did a person learn of it? Did an alert fire?"))


def _first_alert(story: Story) -> str:
    first, *others = story.alerts
    delay = first.when.at - story.start.at
    side = "after" if delay > timedelta() else "before"
    is_telling = abs(delay) >= timedelta(minutes=1) and not story.start.after
    lag = f", {duration(abs(delay))} {side} the impact began" if is_telling else ""
    more = f" {count(len(others), 'other alert')} followed." if others else ""
    words = f"The first alert fired {story.clock.when(first.when)}{lag}{first.quotation(story.voice)}.{more}"
    return story.cite(words, "From Alertmanager", [Evidence(CLUSTER, "startsAt", stamp(first.when.at))])


def _first_event(story: Story) -> str:
    events = (
        row for row in story.rows if isinstance(row, RepeatedEvent) and row.when.at >= story.start.earliest
    )
    event = min(events, key=lambda row: (minute(row.when), -row.times), default=None)
    if event is None:
        return ""
    return story.cite_row(
        f"Kubernetes recorded the first {event.reason} event {story.clock.when(event.when)}.", event
    )


def _first_snapshot(story: Story) -> str:
    first = next(point for point in story.history.points if point.blocked)
    delay = first.at - story.start.at
    late = f", {duration(delay)} after it began" if delay >= timedelta(minutes=1) else ""
    taken = f"was taken at {story.clock.time(first.at)}{late}"
    return story.cite_point(f"The first snapshot to show the problem {taken}.", first)
