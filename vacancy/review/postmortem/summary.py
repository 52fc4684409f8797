"""The whole incident in a few sentences."""

import re

from vacancy.causes.cause import Cause, Problem
from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import listed
from vacancy.review.markup import bullets, escape, paragraphs
from vacancy.review.postmortem.chain import NUMBERS
from vacancy.review.postmortem.harm import opening, worst
from vacancy.review.postmortem.resolution import follow_up_rows
from vacancy.review.postmortem.story import Story
from vacancy.review.tense import past
from vacancy.review.timeline.entry import Entry, clause, sentence
from vacancy.review.timeline.faults import IMPACT_CODES, is_about_autoscaler, is_obstacle

_ABOUT_AUTOSCALER = re.compile(r"[Aa]utoscaler|Karpenter|[Nn]ode group|NodePool|No group")
_HURDLES = {
    "autoscaler-crd-missing": "a missing CRD",
    "autoscaler-identity-denied": "an IAM role that it could not assume",
    "autoscaler-image-drift": "an image older than its chart",
}


def summary(story: Story) -> str:
    problems = story.peak.problems
    first = " ".join(filter(None, [opening(story), _beginning(story)]))
    if len(problems) == 1:
        return paragraphs(first, " ".join([_why(story, problems[0]), *_turns(story)]), _ending(story))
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
    return story.cite_row(sentence(f"{lead} {_gist(story, trigger)}"), trigger)


def _named(story: Story) -> set[str]:
    """The workloads that the first sentence is about."""
    return {
        each.workload for each in (story.chronicle.outages if len(story.peak.problems) > 2 else worst(story))
    }


def _gist(story: Story, row: Entry) -> str:
    """The row without its list of names, and with what it changed that mattered."""
    text = clause(row.text) if row.kind == "remedy" else row.text.partition(" (")[0]
    if row.kind == "rollout" and (
        edit := re.match(r"It (?!moved|changed \d)(.+?)(?: \(|\.(?: |$))", row.detail)
    ):
        return f"{text} and {edit[1]}"
    if row.mark == "mitigation" and "volume-zone" in story.codes and row.detail.startswith("That "):
        return f"{text}, which {row.detail.removeprefix('That ')}"
    return text


def _causes(story: Story, problem: Problem, autoscaler: bool) -> list[Cause]:
    ours = (c for c in story.peak.causes if c.problem == problem.id and c.code not in IMPACT_CODES)
    return [cause for cause in ours if is_about_autoscaler(cause) == autoscaler]


def why_it_was(problem: Problem) -> list[str]:
    """The problem's short reasons, in the past, and naming whom the first is about."""
    name = short_name(problem.workloads[0]) if problem.workloads else "the pod"
    named = [re.sub(r"^It(s)?\b", lambda it: name + "'s" * bool(it[1]), line) for line in problem.why[:1]]
    return [past(line) for line in (*named, *problem.why[1:])]


def _why(story: Story, problem: Problem) -> str:
    lines = why_it_was(problem)
    blockers = [line for line in lines if not _ABOUT_AUTOSCALER.search(line)]
    said = (
        story.cite_cause(_obstacles(story, blockers), *_causes(story, problem, autoscaler=False)[:3])
        if blockers
        else ""
    )
    scaling = [
        _no_node(story, line, _causes(story, problem, autoscaler=True))
        for line in lines
        if _ABOUT_AUTOSCALER.search(line)
    ]
    return " ".join(filter(None, [said, *scaling[:1]]))


def _obstacles(story: Story, lines: list[str]) -> str:
    lines = [line.replace("; ", ", and ") for line in lines]
    pods = "pod" if sum(outage.pending for outage in story.chronicle.outages) == 1 else "pods"
    if worst(story)[0].harm == "held":
        return " ".join(["The pods could not be evicted.", *lines])
    if any(re.search(r": |\. ", line) for line in lines):
        return " ".join(lines)
    if len(lines) == 1:
        return f"The {pods} could not run because {clause(lines[0])}."
    *first, last = map(clause, lines)
    number = NUMBERS[len(lines)].capitalize()
    return f"{number} things kept the {pods} from running: {'; '.join(first)}; and {last}."


def _turns(story: Story) -> list[str]:
    obstacles = [next(filter(is_obstacle, turn.causes)) for turn in story.chronicle.turns]
    return [
        story.cite_cause(f"{lead}: {clause(past(obstacle.summary))}.", obstacle)
        for lead, obstacle in zip(
            ("A further obstacle showed later", "Then came another"), obstacles, strict=False
        )
    ]


def _no_node(story: Story, line: str, causes: list[Cause]) -> str:
    if causes and causes[0].code == "autoscaler-none":
        return story.cite_cause(
            "No autoscaler was there to add a node, as far as the snapshots show.", causes[0]
        )
    baseline = story.chronicle.baseline
    latent = baseline and any(is_about_autoscaler(risk) for risk in story.chronicle.latent)
    already = (
        f", a fault that was already there at {story.clock.time(baseline.at)}" if baseline and latent else ""
    )
    return story.cite_cause(f"No new node came, because {clause(line)}{already}.", *causes[:1])


def _briefly(story: Story, problem: Problem) -> str:
    lines = why_it_was(problem) if problem.workloads[1:] else map(past, problem.why)
    words = " ".join(line for line in lines if not _ABOUT_AUTOSCALER.search(line))
    cited = story.cite_cause(words, *_causes(story, problem, autoscaler=False)[:1])
    return f"**{escape(listed(map(short_name, problem.workloads), 3))}.** {cited}"


def _ending(story: Story) -> str:
    if story.chronicle.recovery is None:
        last = story.chronicle.points[-1]
        return story.cite_point(
            f"The last snapshot, at {story.clock.time(last.at)}, does not show it ending.", last
        )
    fixes = sorted(story.marked("mitigation"), key=lambda row: (row.kind != "remedy", row.when.at))[-1:]
    said = [story.cite_row(sentence(f"It ended after {_gist(story, fix)}"), fix) for fix in fixes]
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
