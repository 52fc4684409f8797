"""How the incident began, was noticed and ended."""

from collections.abc import Iterator
from datetime import timedelta

from vacancy.causes.cause import Cause
from vacancy.cluster.evidence import Evidence
from vacancy.cluster.owners import short_name
from vacancy.cluster.quantity import figure, resource_name
from vacancy.cluster.wording import count, listed
from vacancy.remedies.remedy import Remedy
from vacancy.review.markup import bullets, escape, paragraphs, prompt
from vacancy.review.postmortem.story import SAME_MOMENT, Story
from vacancy.review.tense import past
from vacancy.review.timeline.chronicle import Point
from vacancy.review.timeline.clock import duration
from vacancy.review.timeline.entry import Entry, minute, stamp
from vacancy.review.timeline.faults import is_about_autoscaler
from vacancy.review.timeline.plot import share, tightest
from vacancy.review.timeline.relevance import PLACED_AT_ONCE
from vacancy.review.timeline.rows import HELPFUL, NODE_LOSSES, leading_up_to, point_fact

MOST_STEPS = 8
_WHY_IT_HAPPENED = {
    "node-left": "Why did it go away: a spot interruption, a scale-in, an upgrade or a fault?",
    "node-unready": "Why did it stop being ready?",
    "cordoned": "What was the cordon for?",
    "rollout": "What was the release meant to change, and how did this get past review?",
    "created": "Was the cluster's free room checked before the deployment?",
    "scaled-up": "What asked for more replicas: a person, or a pod autoscaler under load?",
}
_WHO_DID_IT = {
    "node-joined": "Who or what added the {nodes}, and how was that fix chosen?",
    "rollout": "Who made the change, and how was the cause found?",
}


def trigger(story: Story) -> str:
    row = story.trigger
    if row is None:
        nearby = [story.narrate(each) for each in leading_up_to(story.rows, story.start)[-3:]]
        found = (
            "No change in the snapshots is certain to have set this off."
            + " These came just before it:" * bool(nearby)
        )
        return paragraphs(found, bullets(nearby), _before(story), prompt("What set it off?"))
    told = story.narrate(row)
    if row.affects:
        told += " " + story.cite_row(
            _hosting(story, row), story.marked("impact")[0] if story.marked("impact") else row
        )
    question = _WHY_IT_HAPPENED.get(row.kind, "Why did that happen?")
    return paragraphs(
        _before(story),
        told,
        prompt(question.replace(" it ", " the nodes " if row.objects[1:] else " the node ")),
    )


def _hosting(story: Story, row: Entry) -> str:
    words = (
        f"{'They' if row.objects[1:] else 'The node'} had been running {listed(map(short_name, row.affects))}"
    )
    if row.kind in NODE_LOSSES and row.when.after and not story.start.after:
        return f"{words}, whose trouble began at {story.clock.time(story.start.at)}, so that is the likely moment."
    return f"{words}."


def _before(story: Story) -> str:
    point = story.chronicle.baseline
    if point is None or point.nodes is None:
        return ""
    words = f"At {story.clock.time(point.at)} the cluster was healthy, with {count(point.nodes, 'node')}"
    resource = tightest([point])
    if (requested := share(point, resource, "requested")) is not None:
        words += f" and {requested:.0f}% of {'its' if point.nodes == 1 else 'their'} {resource_name(resource)} requested"
    return story.cite(f"{words}.", "The last healthy snapshot", _totals(point, resource))


def _totals(point: Point, resource: str) -> Iterator[Evidence]:
    yield point_fact(point)
    for part in ("allocatable", "requested"):
        if (amount := getattr(point.resources.get(resource), part, None)) is not None:
            yield Evidence("", f"{part} {resource} at {stamp(point.at)}", figure(resource, amount))


def misleading(story: Story) -> str:
    lines = dict.fromkeys(line for problem in story.peak.problems for line in problem.misleading)
    said = [
        story.cite(
            past(line),
            f"Behind a misleading signal, at {story.clock.time(story.peak.at)}",
            _behind(story, line),
        )
        for line in lines
    ]
    said += [
        _lucky(story, row)
        for row in _while_blocked(story)
        if row.detail == PLACED_AT_ONCE and not any(short_name(row.objects[0]) in line for line in lines)
    ][:1]
    said += [_tempting(story, remedy) for remedy in story.peak.rejected[:3]]
    return paragraphs(
        bullets(said), prompt("Which wrong turns did responders take, and what led them there?")
    )


def _behind(story: Story, line: str) -> list[Evidence]:
    """Usage figures rest on the cluster's totals. The other signals mislead about the causes that they name."""
    point = next(point for point in story.chronicle.points if point.at == story.peak.at)
    if "usage" in line:
        shares = ((name, share(point, name, "used")) for name in point.resources)
        return [
            Evidence("", f"{name} used at {stamp(point.at)}", f"{used}% of allocatable")
            for name, used in shares
            if used is not None
        ]
    named = [c for c in story.peak.causes if c.code.partition("-")[0] in line.lower()]
    return [fact for cause in named[:1] for fact in cause.evidence] or [point_fact(point)]


def _while_blocked(story: Story) -> list[Entry]:
    end = story.chronicle.recovery.earliest if story.chronicle.recovery else story.chronicle.points[-1].at
    return [
        row
        for row in story.rows
        if story.start.at < row.when.at and row.when.earliest < end and row.mark != "trigger"
    ]


def _lucky(story: Story, row: Entry) -> str:
    words = f"{story.told(row)} It was placed at once, which proved room only for pods of its own size."
    return story.cite_row(words, row)


def _tempting(story: Story, remedy: Remedy) -> str:
    return _cite_remedy(
        story, f"A tempting fix fails in simulation: “{remedy.summary}” {remedy.outcome}", remedy
    )


def _cite_remedy(story: Story, words: str, remedy: Remedy) -> str:
    return story.cite(
        words, "A simulated remedy", [Evidence("", remedy.summary, remedy.outcome, "simulated")]
    )


def detection(story: Story) -> str:
    clock, first = story.clock, next(point for point in story.chronicle.points if point.blocked)
    event = next(
        (row for row in story.rows if row.kind == "event" and row.when.at >= story.start.earliest), None
    )
    said = (
        [
            story.cite_row(
                f"Kubernetes recorded its first {event.text.partition(' ')[0]} event {clock.when(event.when)}.",
                event,
            )
        ]
        if event
        else []
    )
    delay = first.at - story.start.at
    late = (
        f", {duration(delay)} after it began"
        if delay >= timedelta(minutes=1) and not story.start.after
        else ""
    )
    words = f"The first snapshot to show the problem was taken at {clock.time(first.at)}{late}."
    said.append(story.cite(words, "The first snapshot of the problem", [point_fact(first)]))
    return paragraphs(" ".join(said), prompt("How and when did a person learn of it? Did an alert fire?"))


def resolution(story: Story) -> str:
    recovery = story.chronicle.recovery
    steps = [
        row
        for row in _while_blocked(story)
        if not row.mark and not row.foreign and row.kind in HELPFUL | {"blocker"}
    ]
    if recovery is None:
        return paragraphs(
            _attempts(story, steps + story.marked("mitigation")),
            _unresolved(story),
            prompt("How did it end? Add a later snapshot to confirm recovery."),
        )
    fixes = story.marked("mitigation")
    last = [row for row in fixes if not any(step.when.earliest > row.when.earliest for step in steps)]
    earlier = [row for row in fixes if row not in last]
    ending = [*map(story.narrate, last[-MOST_STEPS:])] or [
        "No change in the snapshots explains the recovery."
    ]
    ending += _recoveries(story, last)
    asked = _WHO_DID_IT.get(
        fixes[-1].kind if fixes else "",
        "Who or what did that, and how was the fix found?" if fixes else "What ended it?",
    )
    question = prompt(asked.format(nodes="nodes" if fixes and fixes[-1].objects[1:] else "node"))
    applied = any(row.kind == "remedy" for row in fixes)
    return paragraphs(
        _attempts(story, steps + earlier),
        " ".join(ending),
        "" if applied else question,
        _follow_up(story),
        _still_standing(story),
    )


def _attempts(story: Story, steps: list[Entry]) -> str:
    ordered = sorted(steps, key=story.rows.index)[:MOST_STEPS]
    return " ".join(story.narrate(row) + _effect(story, row) for row in ordered)


def _effect(story: Story, row: Entry) -> str:
    after = next(
        (point for point in story.chronicle.points if point.at >= row.when.at and point.pending is not None),
        None,
    )
    if row.kind in ("blocker", "remedy") or after is None or not after.blocked:
        return ""
    left = (
        f"{count(after.pending, 'pod')} {'was' if after.pending == 1 else 'were'} still Pending"
        if after.pending
        else "the problem remained"
    )
    verdict = "That helped, but" if row.mark else "That did not end it:"
    return " " + story.cite(
        f"{verdict} at {story.clock.time(after.at)}, {left}.", "A later snapshot", [point_fact(after)]
    )


def _recoveries(story: Story, fixes: list[Entry]) -> Iterator[str]:
    since = fixes[-1].when if fixes else None
    for row in [row for row in story.rows if row.kind == "recovery"][-3:]:
        at_once = since and not (since.after or row.when.after) and minute(since) == minute(row.when)
        yield story.cite_row(f"Within the same minute, {row.text}." if at_once else story.told(row), row)
        since = None


def _unresolved(story: Story) -> str:
    last, moment = story.chronicle.points[-1], story.diagnosis
    state = "it had not ended" if last.blocked else "nothing blocked the pods, but recovery was not confirmed"
    said = story.cite(
        f"At {story.clock.time(last.at)}, in the last snapshot, {state}.",
        "The last snapshot",
        [point_fact(last)],
    )
    best = {remedy.problem: remedy for remedy in reversed(moment.remedies) if remedy.proven and last.blocked}
    fixes = (
        [r for r in moment.remedies if r.proven and last.blocked][:3]
        if len(best) == 1
        else list(reversed(best.values()))
    )
    lead = " Simulation shows what would end it" + (
        ", either one being enough:"
        if len(best) == 1 and len(fixes) == 2
        else ", any one being enough:"
        if len(best) == 1 and len(fixes) > 2
        else ":"
    )
    items = (_cite_remedy(story, f"{fix.summary} {fix.outcome}", fix) for fix in fixes)
    return paragraphs(said + lead * bool(fixes), bullets(items))


def follow_up_rows(story: Story) -> list[Entry]:
    recovery = story.chronicle.recovery
    later = [row for row in story.rows if recovery and row.when.earliest >= recovery.at and not row.mark]
    return [
        row
        for row in later
        if row.kind != "event" and (row.lane == "autoscaler" or row.kind in ("setting", "rollout"))
    ]


def _follow_up(story: Story) -> str:
    rows = follow_up_rows(story)[: 2 * MOST_STEPS]
    if not rows:
        return ""
    steps: list[list[str]] = []
    for previous, row in zip([None, *rows], rows, strict=False):
        if (
            previous
            and row.kind in ("fault", "autoscaler-back")
            and previous.kind not in ("fault", "autoscaler-back")
        ):
            at_once = (
                not (row.when.after or previous.when.after) and row.when.at - previous.when.at <= SAME_MOMENT
            )
            steps[-1].append(story.cite_row(f"{row.sentence}", row) if at_once else story.narrate(row))
        else:
            steps.append([story.narrate(row)])
    return paragraphs("### Follow-up work", bullets(" ".join(step) for step in steps))


def _still_standing(story: Story) -> str:
    last = story.chronicle.points[-1]
    left: list[Cause] = [
        each.latest
        for each in story.chronicle.sightings.values()
        if each.gone_by is None
        and (
            each.blocked_at
            or is_about_autoscaler(each.cause)
            or each.cause.subject.partition("/")[0] not in ("", "Resource")
        )
    ]
    said = [story.cite_cause(past(cause.summary), cause) for cause in left[:4]]
    lead = escape(f"The last snapshot, of {story.clock.time(last.at)}, showed that it could happen again:")
    return paragraphs("### What remains", lead, bullets(said)) if said else ""
