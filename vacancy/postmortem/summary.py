"""The whole incident in a few sentences."""

from collections.abc import Iterator

from vacancy.cluster.reference import CLUSTER
from vacancy.findings.finding import Finding
from vacancy.findings.problem import Problem
from vacancy.postmortem.chain import (
    MOST_ROOTS,
    NUMBERS,
    Chain,
    autoscaler_causes,
    deepest_faults,
    first_of_each_kind,
    is_fault,
)
from vacancy.postmortem.harm import opening, worst
from vacancy.postmortem.resolution import follow_up_rows
from vacancy.postmortem.story import Story
from vacancy.review.markup import bullets, escape, paragraphs, prompt
from vacancy.timeline.changes import NodeChange
from vacancy.timeline.diagnosed import AutoscalerFault
from vacancy.timeline.entry import Entry, ended
from vacancy.timeline.history import Moment
from vacancy.timeline.rows import workloads

MOST_OBSTACLES = 5


def summary(story: Story) -> str:
    problems = story.peak.problems
    first = " ".join(filter(None, [opening(story), _beginning(story)]))
    unnamed = "" if story.cluster else prompt("Which cluster was this?")
    if len(problems) == 1:
        return paragraphs(first, " ".join(_why(story, problems[0])), _ending(story), unnamed)
    number = NUMBERS.get(len(problems))
    several = f"{number} separate problems" if number else "many separate problems. These were the worst"
    each = (_briefly(story, problem) for problem in problems)
    return paragraphs(f"{first} There were {several}:", bullets(each), _ending(story), unnamed)


def _beginning(story: Story) -> str:
    trigger = story.trigger
    if trigger is None:
        return ""
    named = workloads(story.history.outages if len(story.peak.problems) > 2 else worst(story))
    if trigger.kind == "created" and set(trigger.objects) == set(named):
        return story.cite_row(f"{'They' if trigger.objects[1:] else 'It'} had just been deployed.", trigger)
    lead = "The trigger was that" if story.start.after else f"It began {story.trigger_word}"
    return story.cite_row(f"{lead} {trigger.gist(story.voice)}.", trigger)


def _why(story: Story, problem: Problem) -> Iterator[str]:
    yield from _obstacles(story, story.peak, problem.id)
    for turn in story.history.turns:
        yield from _obstacles(story, turn, lead="A further obstacle showed later: ")
    yield from _no_node(story, autoscaler_causes(story))


def _obstacles(
    story: Story, moment: Moment, problem: str | None = None, lead: str | None = None
) -> Iterator[str]:
    """What stood in the way, and what that came down to."""
    chain = Chain(moment)
    paths = [path for path in chain.paths if problem in (None, path[0].problem)]
    blockers = first_of_each_kind(path[0] for path in paths)[:MOST_OBSTACLES]
    roots = first_of_each_kind(chain.roots(path[1:] for path in paths))
    if lead is None:
        several = NUMBERS.get(len(blockers), "").capitalize()
        lead = f"{several} things were in the way: " if several else "The obstacle was that "
    if blockers:
        yield _listed(story, lead, blockers)
    alike = [path[0].subject for path in paths[1:] if path[0].subject not in (CLUSTER, paths[0][0].subject)]
    if alike and len(blockers) == 1:
        yield story.cite_cause(f"A similar obstacle concerned {story.voice.names(alike)}.", paths[1][0])
    if roots:
        confined = all(path[0].cause.zonal for path in paths if path[1:])
        deepest = sorted(roots, key=lambda root: root.cause.rank)[:MOST_ROOTS]
        yield _listed(story, "Where it could run, " if confined else "Behind that, ", deepest)


def _listed(story: Story, lead: str, findings: list[Finding], tail: str = "") -> str:
    *first, last = (finding.cause.clause(story.voice) for finding in findings)
    words = "; ".join([*first, f"and {last}"]) if first else last
    return story.cite_cause(ended(f"{lead}{words}{tail}"), *findings)


def _no_node(story: Story, causes: list[Finding]) -> Iterator[str]:
    if faults := deepest_faults(causes):
        baseline = story.history.baseline
        latent = baseline and any(risk.code == faults[0].code for risk in story.history.latent)
        already = f", a fault already there at {story.clock.time(baseline.at)}" if baseline and latent else ""
        yield _listed(story, "No new node came, because ", faults, already)
    elif causes and causes[0].cause.transient:
        yield story.cite_cause("A new node was on its way.", causes[0])
    elif causes:
        yield story.cite_cause("The snapshots show no autoscaler that could have added a node.", causes[0])


def _briefly(story: Story, problem: Problem) -> str:
    faults = list(filter(is_fault, autoscaler_causes(story, problem.id)))
    said = [*_obstacles(story, story.peak, problem.id, lead=""), *_no_node(story, faults)]
    return " ".join([f"**{escape(story.voice.names(problem.workloads, 3))}:**", *said])


def _ending(story: Story) -> str:
    if story.history.recovery is None:
        last = story.history.points[-1]
        words = f"The last snapshot, at {story.clock.time(last.at)}, does not show it ending."
        return story.cite_point(words, last)
    fixes = sorted(story.marked("mitigation"), key=lambda row: row.when.at)[-1:]
    said = [story.cite_row(ended(f"It ended after {_fix(story, row)}"), row) for row in fixes]
    return " ".join([*(said or ["It ended with no change that the snapshots show."]), *_repair(story)])


def _fix(story: Story, row: Entry) -> str:
    zonal = isinstance(row, NodeChange) and row.changed_zones and story.zones_matter and row.effect
    return row.gist(story.voice) + (f", which {zonal}" if zonal else "")


def _repair(story: Story) -> Iterator[str]:
    rows = follow_up_rows(story)
    faults = first_of_each_kind(
        each for row in rows if isinstance(row, AutoscalerFault) for each in row.faults
    )
    for row in [row for row in rows if row.kind == "autoscaler-back"][-1:]:
        yield story.cite_row(
            f"In follow-up work, {row.clause(story.voice)} {story.clock.when(row.when)}.", row
        )
        if faults:
            yield _listed(story, "It failed at first, because ", faults)
