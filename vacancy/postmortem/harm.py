"""The title, and what was hurt for how long."""

from datetime import timedelta

from vacancy.causes.cause import Cause
from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import count
from vacancy.postmortem.story import Story
from vacancy.review.markup import escape, paragraphs, prompt, table
from vacancy.review.tense import past
from vacancy.timeline.clock import duration, elapsed
from vacancy.timeline.entry import When, clause, minute, sentence
from vacancy.timeline.faults import IMPACT_CODES
from vacancy.timeline.outages import Outage
from vacancy.timeline.rows import alike, names

MOST_ROWS, MOST_EFFECTS = 12, 2


def worst(story: Story) -> list[Outage]:
    """The outages that were as bad as the worst and as long."""
    return alike(story.chronicle.worst_first, _course)[0]


def _course(outage: Outage) -> object:
    return outage.harm, minute(outage.start), minute(_relief(outage))


def _relief(outage: Outage) -> When | None:
    return outage.back or outage.end


def title(story: Story) -> str:
    outages = worst(story)
    state = {
        "down": "down",
        "short": "short of replicas",
        "unstarted": "unable to start",
        "stunted": "unable to scale up",
        "waiting": "unable to start new pods",
        "held": "holding up a drain",
    }[outages[0].harm]
    if "rollout-stalled" in story.codes and outages[0].harm != "down":
        return f"Rollout of {names(outages)} stalled"
    if len(story.peak.problems) > 2:
        return (
            f"{count(len(story.chronicle.scope.workloads), 'workload')} short of pods, for separate reasons"
        )
    trigger = story.trigger
    after = f" after {trigger.text.partition(' (')[0]}" if trigger and trigger.lane != "workloads" else ""
    return f"{names(outages)} {state}{after}"


def headline(story: Story) -> str:
    """Who was hurt, how, and for how long."""
    outages = worst(story)
    length = _length(story, outages[0], _relief(outages[0]))
    return f"{_state(outages, story)} for {length}" if length else _state(outages, story)


def _length(story: Story, outage: Outage, end: When | None) -> str:
    if end and outage.dated:
        return elapsed(outage.start, end)
    known = (end.earliest if end else story.chronicle.points[-1].at) - outage.start.at
    return f"at least {duration(known)}" if known >= timedelta(minutes=1) else ""


def _state(outages: list[Outage], story: Story) -> str:
    first, who, alone = outages[0], names(outages), len(outages) == 1
    if len(story.peak.problems) > 2:
        return f"{count(len(story.chronicle.scope.workloads), 'workload')} were short of pods"
    if alone and first.harm in ("short", "stunted", "waiting") and (shortage := _shortage(first, story)):
        return shortage
    return {
        "down": f"{who} {'was' if alone else 'were'} down",
        "short": f"{who} ran short of replicas",
        "unstarted": f"{who} could not start",
        "stunted": f"{who} could not scale up",
        "waiting": f"{who} could not start new pods",
        "held": f"{who} held up a node drain",
    }[first.harm]


def _shortage(outage: Outage, story: Story) -> str:
    level = f"{outage.fewest_ready:,} of {count(outage.wanted, 'replica')}"
    varied = len({point.missing for point in story.chronicle.points if point.blocked}) > 1
    if "rollout-stalled" in story.codes:
        return f"the rollout of {outage.name} was stuck{'' if varied else f' at {level}'}"
    if outage.harm == "waiting":
        return ""
    if varied:
        return f"{outage.name} was below its {count(outage.wanted, 'replica')}"
    return f"{outage.name} {'ran with' if outage.harm == 'short' else 'could not get past'} {level}"


def opening(story: Story) -> str:
    """The summary's first sentences."""
    outages = worst(story)
    named = {outage.workload for outage in outages}
    others = [outage for outage in story.chronicle.worst_first if outage.workload not in named]
    words = f"On {story.day}, {headline(story)}{_span(story, outages[0])}"
    if others and len(story.peak.problems) <= 2:
        words += (
            f" {names(others)} {'was' if len({o.workload for o in others}) == 1 else 'were'} affected too."
        )
    return _cited(story, words, outages)


def _span(story: Story, outage: Outage) -> str:
    clock, start, end = story.clock, outage.start, _relief(outage)
    if not outage.dated:
        return (
            f". It had begun by {clock.time(start.at)} {clock.zone_name}, when the first snapshot was taken."
        )
    if start.after:
        return f". It began {clock.when(start)} {clock.zone_name}."
    until = f" to {clock.time(end.at)}" if end and not end.after else ""
    return f", from {clock.time(start.at)}{until} {clock.zone_name}."


def _cited(story: Story, words: str, outages: list[Outage]) -> str:
    facts = [fact for outage in outages[:2] for fact in (*outage.evidence, *outage.proof)]
    return story.cite(words, f"Pod conditions of {names(outages[:2])}", facts)


def impact(story: Story) -> str:
    outages = story.chronicle.worst_first
    columns = ("Workload", "Ready at worst", "Pending", "From", "Until", "Duration")
    rows = [_row(story, outage) for outage in outages[:MOST_ROWS]]
    left_out = escape(f"The table leaves out {names(outages[MOST_ROWS:])}.") if outages[MOST_ROWS:] else ""
    harms = [
        [cause for cause in story.peak.causes if cause.code == code] for code in sorted(IMPACT_CODES)[::-1]
    ]
    effects = [story.cite_cause(_effect(cause), cause) for kind in harms for cause in kind[:MOST_EFFECTS]]
    question = "What did users or customers notice, and was any objective or contract breached?"
    return paragraphs(table(columns, rows), left_out, " ".join(effects), *_stages(story), prompt(question))


def _effect(cause: Cause) -> str:
    """What a finding adds to the table, which has already counted the ready pods."""
    words = past(cause.summary)
    if cause.code == "service-without-endpoints":
        return f"{words.partition(': ')[0]}, so nothing that called it could be served."
    reason = clause(words.partition(". ")[2] or words)
    return f"The rollout of {short_name(cause.subject)} could not go forward: {reason}."


def _row(story: Story, outage: Outage) -> list[str]:
    return [
        escape(outage.workload.partition("/")[2] or outage.workload),
        f"{outage.fewest_ready:,} of {outage.wanted:,}",
        f"{outage.most_pending:,}",
        story.clock.cell(outage.start) if outage.dated else "unknown",
        story.clock.cell(outage.end) if outage.end else "ongoing",
        _cited(story, _length(story, outage, outage.end) or "unknown", [outage]),
    ]


def _stages(story: Story) -> list[str]:
    """A workload that served again well before all its pods were back."""
    partial = [o for o in story.chronicle.outages if o.back and minute(o.back) != minute(o.end)]
    return [
        _cited(
            story, sentence(f"{outage.name} had a ready pod again {story.clock.when(outage.back)}"), [outage]
        )
        for outage in partial[:3]
        if outage.back
    ]
