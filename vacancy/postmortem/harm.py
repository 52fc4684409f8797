"""The title, and what was hurt for how long."""

from datetime import timedelta

from vacancy.cluster.wording import count
from vacancy.findings.cause import Role
from vacancy.postmortem.story import Story
from vacancy.review.markup import escape, paragraphs, prompt, table
from vacancy.timeline.changes import NodeChange
from vacancy.timeline.clock import between, duration
from vacancy.timeline.entry import When, minute
from vacancy.timeline.outages import Outage
from vacancy.timeline.rows import alike, workloads

MOST_ROWS, MOST_EFFECTS = 12, 3


def worst(story: Story) -> list[Outage]:
    """The outages that were as bad as the worst and as long."""
    return alike(story.history.worst_first, _course)[0]


def names(story: Story, outages: list[Outage]) -> str:
    return story.voice.names(workloads(outages))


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
    if story.is_rollout and outages[0].harm != "down":
        return f"Rollout of {names(story, outages)} stalled"
    if len(story.peak.problems) > 2:
        return f"{count(len(story.history.scope.workloads), 'workload')} short of pods, for separate reasons"
    trigger = story.trigger
    after = f" after {trigger.event(story.voice)}" if isinstance(trigger, NodeChange) else ""
    return f"{names(story, outages)} {state}{after}"


def headline(story: Story) -> str:
    """Who was hurt, how, and for how long."""
    outages = worst(story)
    first, state = outages[0], _state(outages, story)
    spells = [
        each for each in story.history.outages if (each.workload, each.harm) == (first.workload, first.harm)
    ]
    length = _length(story, *((each, _relief(each)) for each in spells))
    if len(spells) > 1:
        return f"{state} {len(spells):,} times" + (length and f", for {length} in all")
    return f"{state} for {length}" if length else state


def _length(story: Story, *spells: tuple[Outage, When | None]) -> str:
    """The total of outages, each with its end."""
    now = When(story.history.points[-1].at)
    bounded = all(end and each.dated for each, end in spells)
    return _total([(each.start, end or now) for each, end in spells], bounded)


def _total(spans: list[tuple[When, When]], bounded: bool) -> str:
    """As exactly as their ends are known. "" if nothing is."""
    least = sum((end.earliest - start.at for start, end in spans), timedelta())
    if bounded:
        return between(least, sum((end.at - start.earliest for start, end in spans), timedelta()))
    return f"at least {duration(least)}" if least >= timedelta(minutes=1) else ""


def outcome(story: Story) -> str:
    """Whether it ended, and how long pods were affected, without the healthy time before a relapse."""
    spells = story.history.spells
    relapses = len(spells[1:])
    relapsed = f"Relapsed {'once' if relapses == 1 else f'{relapses:,} times'}"
    if not story.history.recovery:
        return f"{relapsed}; recovery not confirmed" if relapses else "Recovery not confirmed"
    length = _total([(each.start, each.end) for each in spells], all(each.dated for each in spells))
    if relapses:
        return f"{relapsed}, then recovered" + (length and f". Pods were affected for {length} in all")
    return f"Recovered after {length}" if length else "Recovered"


def _state(outages: list[Outage], story: Story) -> str:
    first, who, alone = outages[0], names(story, outages), len(outages) == 1
    if len(story.peak.problems) > 2:
        return f"{count(len(story.history.scope.workloads), 'workload')} were short of pods"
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
    name, replicas = story.voice.name(outage.workload), count(outage.wanted, "replica")
    varied = len({point.missing for point in story.history.points if point.blocked}) > 1
    if outage.fewest_ready >= outage.wanted:
        return f"{name} kept serving but could not finish its rollout" if story.is_rollout else ""
    level = f"{outage.fewest_ready:,} of {replicas}"
    if story.is_rollout:
        return f"{name}'s rollout was stuck{'' if varied else f' at {level}'}"
    if varied:
        return f"{name} was below its {replicas}"
    return f"{name} {'ran with' if outage.harm == 'short' else 'could not get past'} {level}"


def opening(story: Story) -> str:
    """The summary's first sentences."""
    outages = worst(story)
    named = {outage.workload for outage in outages}
    others = [outage for outage in story.history.worst_first if outage.workload not in named]
    place = f" in cluster {story.cluster}" if story.cluster else ""
    words = f"On {story.day}{place}, {headline(story)}{_span(story, outages[0])}"
    if relapses := story.history.relapses:
        often = f"{len(relapses):,} times, last " if relapses[1:] else ""
        words += f" It came back {often}{story.clock.when(relapses[-1])}."
    if others and len(story.peak.problems) <= 2:
        words += f" {names(story, others)} {story.voice.be(len(workloads(others)))} affected too."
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
    return story.cite(words, f"Pod conditions of {names(story, outages[:2])}", facts)


def impact(story: Story) -> str:
    outages = story.history.worst_first
    columns = ("Workload", "Ready at worst", "Pending", "From", "Until", "Duration")
    rows = [_row(story, outage) for outage in outages[:MOST_ROWS]]
    left_out = (
        escape(f"The table leaves out {names(story, outages[MOST_ROWS:])}.") if outages[MOST_ROWS:] else ""
    )
    harms = [finding for finding in story.peak.causes if finding.cause.role is Role.IMPACT]
    effects = [story.recount(finding) for finding in harms[:MOST_EFFECTS]]
    question = "What did users or customers notice, and was any objective or contract breached?"
    return paragraphs(table(columns, rows), left_out, " ".join(effects), *_stages(story), prompt(question))


def _row(story: Story, outage: Outage) -> list[str]:
    return [
        escape(outage.workload.key or outage.workload),
        f"{outage.fewest_ready:,} of {outage.wanted:,}",
        f"{outage.most_pending:,}",
        story.clock.cell(outage.start) if outage.dated else "unknown",
        story.clock.cell(outage.end) if outage.end else "ongoing",
        _cited(story, _length(story, (outage, outage.end)) or "unknown", [outage]),
    ]


def _stages(story: Story) -> list[str]:
    """A workload that served again well before all its pods were back."""
    partial = [o for o in story.history.outages if o.back and minute(o.back) != minute(o.end)]
    return [
        _cited(
            story, f"{outage.workload.name} had a ready pod again {story.clock.when(outage.back)}.", [outage]
        )
        for outage in partial[:3]
        if outage.back
    ]
