"""The title, and what was hurt for how long."""

from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import count
from vacancy.review.markup import escape, paragraphs, prompt, table
from vacancy.review.postmortem.story import Story
from vacancy.review.tense import past
from vacancy.review.timeline.clock import elapsed
from vacancy.review.timeline.entry import When, minute, sentence
from vacancy.review.timeline.faults import IMPACT_CODES
from vacancy.review.timeline.outages import Outage
from vacancy.review.timeline.rows import alike, names

MOST_ROWS = 12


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
        "waiting": "unable to add pods",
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
    """ "catalog was down for 39 minutes"."""
    outages = worst(story)
    first, end = outages[0], _relief(outages[0])
    if end:
        return f"{_state(outages, story)} for {elapsed(first.start, end)}"
    seen = When(story.chronicle.points[-1].at)
    if seen.at <= first.start.at:
        return _state(outages, story)
    return f"{_state(outages, story)} for at least {elapsed(When(first.start.at), seen)}"


def _state(outages: list[Outage], story: Story) -> str:
    first, who, alone = outages[0], names(outages), len(outages) == 1
    ran = (
        f"ran with {first.ready:,} of {count(first.wanted, 'replica')}" if alone else "ran short of replicas"
    )
    if "rollout-stalled" in story.codes and first.harm in ("short", "waiting") and alone:
        return (
            f"the rollout of {who} was stuck with {first.ready:,} of {count(first.wanted, 'replica')} ready"
        )
    return {
        "down": f"{who} {'was' if alone else 'were'} down",
        "short": f"{who} {ran}",
        "unstarted": f"{who} could not start",
        "waiting": f"{who} could not place {count(sum(each.pending for each in outages), 'new pod')}",
        "held": f"{who} held up a node drain",
    }[first.harm]


def opening(story: Story) -> str:
    """The summary's first sentences."""
    outages, clock = worst(story), story.clock
    start, end, last = outages[0].start, _relief(outages[0]), story.chronicle.points[-1].at
    words = f"On {story.day}, {headline(story)}"
    if end and not (start.after or end.after):
        words += f", from {clock.time(start.at)} to {clock.time(end.at)} {clock.zone_name}."
    elif start.at < last or start.after:
        words += f", starting {clock.when(start)} {clock.zone_name}."
    else:
        words += f". The snapshot of {clock.time(last)} {clock.zone_name} does not show for how long."
    named = {outage.workload for outage in outages}
    others = [outage for outage in story.chronicle.worst_first if outage.workload not in named]
    words += (
        f" {names(others)} {'was' if len({o.workload for o in others}) == 1 else 'were'} affected too."
        if others
        else ""
    )
    return _cited(story, words, outages)


def _cited(story: Story, words: str, outages: list[Outage]) -> str:
    facts = [fact for outage in outages[:2] for fact in (*outage.evidence, *outage.proof)]
    return story.cite(words, f"Pod conditions of {names(outages[:2])}", facts)


def impact(story: Story) -> str:
    outages = story.chronicle.worst_first
    columns = ("Workload", "Ready at worst", "Pending", "From", "Until", "Duration")
    rows = [_row(story, outage) for outage in outages[:MOST_ROWS]]
    left_out = escape(f"The table leaves out {names(outages[MOST_ROWS:])}.") if outages[MOST_ROWS:] else ""
    effects = [story.cite_cause(past(c.summary), c) for c in story.peak.causes if c.code in IMPACT_CODES][:4]
    question = "What did users or customers notice, and was any objective or contract breached? Snapshots cannot tell."
    return paragraphs(table(columns, rows), left_out, " ".join(effects), *_stages(story), prompt(question))


def _row(story: Story, outage: Outage) -> list[str]:
    clock, last = story.clock, story.chronicle.points[-1].at
    dated = outage.start.at < last or outage.start.after is not None
    length = f"at least {elapsed(When(outage.start.at), When(last))}" if outage.start.at < last else "unknown"
    return [
        escape(outage.workload.partition("/")[2] or short_name(outage.workload)),
        f"{outage.ready:,} of {outage.wanted:,}",
        f"{outage.pending:,}",
        clock.cell(outage.start) if dated else "unknown",
        clock.cell(outage.end) if outage.end else "ongoing",
        _cited(story, elapsed(outage.start, outage.end) if outage.end else length, [outage]),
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
