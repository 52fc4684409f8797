"""The whole incident in a few sentences."""

import re

from vacancy.causes.cause import Cause, Problem
from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import listed
from vacancy.postmortem.chain import NUMBERS, Chain
from vacancy.postmortem.gist import gist, opening_clause
from vacancy.postmortem.harm import opening, worst
from vacancy.postmortem.resolution import follow_up_rows
from vacancy.postmortem.story import Story
from vacancy.review.markup import bullets, escape, paragraphs
from vacancy.review.tense import past
from vacancy.timeline.chronicle import Moment
from vacancy.timeline.entry import Entry, clause, sentence
from vacancy.timeline.faults import is_about_autoscaler

MOST_OBSTACLES = 3
_HURDLES = {
    "autoscaler-crd-missing": "a missing CRD",
    "autoscaler-identity-denied": "an IAM role that it could not assume",
    "autoscaler-image-drift": "an image older than its chart",
}


def summary(story: Story) -> str:
    problems = story.peak.problems
    first = " ".join(filter(None, [opening(story), _beginning(story)]))
    if len(problems) == 1:
        return paragraphs(first, _why(story), _ending(story))
    number = NUMBERS.get(len(problems))
    several = f"{number} separate problems" if number else "many separate problems. These were the worst"
    lead = f"{first} There were {several}:"
    return paragraphs(lead, bullets(_briefly(story, problem) for problem in problems), _ending(story))


def _beginning(story: Story) -> str:
    trigger = story.trigger
    if trigger is None:
        return ""
    if trigger.kind == "created" and set(trigger.objects) <= _named(story):
        return story.cite_row(f"{'They' if trigger.objects[1:] else 'It'} had just been deployed.", trigger)
    lead = "The trigger was that" if story.start.after else f"It began {story.trigger_word}"
    return story.cite_row(sentence(f"{lead} {_change(story, trigger)}"), trigger)


def _named(story: Story) -> set[str]:
    """The workloads that the first sentence is about."""
    return {
        each.workload for each in (story.chronicle.outages if len(story.peak.problems) > 2 else worst(story))
    }


def _change(story: Story, row: Entry) -> str:
    """The row without its list of names, and with what it changed that mattered."""
    text = clause(row.text) if row.kind == "remedy" else row.text.partition(" (")[0]
    if row.kind == "rollout" and (
        edit := re.match(r"It (?!moved|changed \d)(.+?)(?: \(|\.(?: |$))", row.detail)
    ):
        return f"{text} and {edit[1]}"
    if row.mark == "mitigation" and "volume-zone" in story.codes and row.detail.startswith("That "):
        return f"{text}, which {row.detail.removeprefix('That ')}"
    return text


def _strands(moment: Moment, problem: Problem | None = None) -> list[list[Cause]]:
    """The first strand of each kind of blocker."""
    firsts: dict[str, list[Cause]] = {}
    for strand in Chain(moment).strands:
        if problem is None or strand[0].problem == problem.id:
            firsts.setdefault(strand[0].code, strand)
    return list(firsts.values())[:MOST_OBSTACLES]


def _cited(story: Story, lead: str, strands: list[list[Cause]]) -> str:
    *first, last = (gist(story, strand) for strand in strands)
    words = sentence(f"{lead}{'; '.join([*first, f'and {last}']) if first else last}")
    return story.cite_cause(words, *(cause for strand in strands for cause in (strand[:1] + strand[1:][-1:])))


def _why(story: Story) -> str:
    strands = _strands(story.peak)
    lead = f"{NUMBERS[len(strands)].capitalize()} things were in the way: " if strands[1:] else ""
    said = [_cited(story, lead, strands)] if strands else []
    for lead, turn in zip(
        ("A further obstacle showed later: ", "Then came another: "), story.chronicle.turns, strict=False
    ):
        said.append(_cited(story, lead, _strands(turn)))
    return " ".join([*said, *_no_node(story)])


def _no_node(story: Story) -> list[str]:
    cause = next(
        (cause for act in story.chronicle.acts for cause in act.causes if is_about_autoscaler(cause)), None
    )
    if cause is None:
        return []
    if cause.code == "autoscaler-none":
        return [story.cite_cause("The snapshots show no autoscaler that could have added a node.", cause)]
    if cause.code == "autoscaler-scaling-up":
        return [story.cite_cause("A new node was on its way.", cause)]
    baseline = story.chronicle.baseline
    latent = baseline and any(risk.code == cause.code for risk in story.chronicle.latent)
    already = (
        f", a fault that was already there at {story.clock.time(baseline.at)}" if baseline and latent else ""
    )
    return [story.cite_cause(f"No new node came, because {opening_clause(cause)}{already}.", cause)]


def _briefly(story: Story, problem: Problem) -> str:
    who = escape(listed(map(short_name, problem.workloads), 3))
    blockers = [strand[0] for strand in _strands(story.peak, problem)]
    return f"**{who}.** {story.cite_cause(past(''.join(problem.why[:1])), *blockers[:1])}".strip()


def _ending(story: Story) -> str:
    if story.chronicle.recovery is None:
        last = story.chronicle.points[-1]
        return story.cite_point(
            f"The last snapshot, at {story.clock.time(last.at)}, does not show it ending.", last
        )
    fixes = sorted(story.marked("mitigation"), key=lambda row: (row.kind != "remedy", row.when.at))[-1:]
    said = [story.cite_row(sentence(f"It ended after {_change(story, fix)}"), fix) for fix in fixes]
    return " ".join([*(said or ["It ended with no change that the snapshots show."]), *_repair(story)])


def _repair(story: Story) -> list[str]:
    rows = follow_up_rows(story)
    codes = dict.fromkeys(sighting.cause.code for sighting in story.chronicle.sightings.values())
    hurdles = [
        _HURDLES[code] for code in codes if code in _HURDLES and any(row.kind == "fault" for row in rows)
    ]
    after = f", after failing on {' and then on '.join(hurdles)}" if hurdles else ""
    back = [row for row in rows if row.kind == "autoscaler-back"][-1:]
    return [
        story.cite_row(f"In follow-up work, {row.text} {story.clock.when(row.when)}{after}.", row)
        for row in back
    ]
