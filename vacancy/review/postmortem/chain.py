"""The root cause and the contributing factors. Each cause is told once."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from vacancy.causes.cause import Cause, Problem
from vacancy.cluster.owners import short_name
from vacancy.cluster.wording import listed
from vacancy.review.markup import bullets, escape, figure, paragraphs, prompt, table
from vacancy.review.postmortem.story import Story
from vacancy.review.tense import past
from vacancy.review.timeline.chronicle import Sighting
from vacancy.review.timeline.entry import clause
from vacancy.review.timeline.faults import IMPACT_CODES, is_about_autoscaler

MOST_STRANDS, MOST_FACTORS = 6, 8
NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine"}
# Why nodes lack room, when nothing more particular explains it: from the most telling to the least.
_AMBIENT = ("copied-default-request", "over-requested", "fragmentation", "daemonset-overhead")
_LEAD_INS = {
    "over-requested": "The nodes were full only on paper",
    "copied-default-request": "Much of that came from one value",
    "limitrange-default": "That request was in no manifest",
    "insufficient-resource": "Where it could run, there was no room",
}


def roots(causes: Sequence[Cause]) -> list[Cause]:
    return [cause for cause in causes if not cause.because]


class Chain:
    """The causes at the worst moment, without the harm itself and the autoscaler, which have their own sections."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self.causes = {
            c.id: c for c in story.peak.causes if c.code not in IMPACT_CODES and not is_about_autoscaler(c)
        }

    @cached_property
    def strands(self) -> list[list[Cause]]:
        """Each direct blocker, followed by what explains it."""
        explained = {deeper for cause in self.causes.values() for deeper in cause.because}
        position = {cause.id: index for index, cause in enumerate(self.story.peak.causes)}
        for cause in self.story.peak.causes:
            position |= {deeper: position[cause.id] for deeper in cause.because if cause.code in IMPACT_CODES}
        tops = sorted(
            (c for c in self.causes.values() if c.id not in explained), key=lambda c: position[c.id]
        )
        seen: set[str] = set()
        return [list(self._descend(top, seen)) for top in tops]

    def _descend(self, cause: Cause, seen: set[str]) -> Iterator[Cause]:
        if cause.id not in seen:
            seen.add(cause.id)
            yield cause
            for deeper in _telling([self.causes[name] for name in cause.because if name in self.causes]):
                yield from self._descend(deeper, seen)

    @property
    def factors(self) -> list[Cause]:
        told = {cause.id for strand in self.strands for cause in strand}
        return list({cause.summary: cause for cause in self.causes.values() if cause.id not in told}.values())


def _telling(deeper: list[Cause]) -> list[Cause]:
    particular = [cause for cause in deeper if cause.code not in _AMBIENT]
    ambient = sorted(
        (cause for cause in deeper if cause.code in _AMBIENT), key=lambda c: _AMBIENT.index(c.code)
    )
    scattered = [cause for cause in ambient if cause.code == "fragmentation"]
    return [*scattered, *(particular or ambient[:1])]


def root_cause(story: Story) -> str:
    chain, problems = Chain(story), story.peak.problems
    parts = [_problem(story, chain, problem, headed=len(problems) > 1) for problem in problems]
    return paragraphs(*parts, figure("chain"), figure("nodes") if story.peak.shape is not None else "")


def _problem(story: Story, chain: Chain, problem: Problem, headed: bool) -> str:
    strands = [strand for strand in chain.strands if strand[0].problem == problem.id]
    kinds = list(dict.fromkeys(strand[0].code for strand in strands))
    several = f"{NUMBERS.get(len(kinds), 'several').capitalize()} different constraints were at work." * (
        len(kinds) > 1
    )
    # Blockers of one kind read best together, before what explains them.
    grouped = [[strand for strand in strands if strand[0].code == kind][:MOST_STRANDS] for kind in kinds]
    told = [_paragraph(story, [s[0] for s in group], [c for s in group for c in s[1:]]) for group in grouped]
    if headed:
        return f"**{escape(listed(map(short_name, problem.workloads), 3))}.** {' '.join(filter(None, [several, *told]))}"
    tables = [_comparison(story, cause) for strand in strands for cause in strand]
    return paragraphs(several, *told, next(filter(None, tables), ""))


def _paragraph(story: Story, blockers: list[Cause], deeper: list[Cause]) -> str:
    said = [story.cite_cause(_with_assumption(past(cause.summary), cause), cause) for cause in blockers]
    for previous, cause in zip([blockers[-1], *deeper], deeper, strict=False):
        said.append(story.cite_cause(_with_assumption(_following(previous, cause), cause), cause))
    return " ".join(said)


def _following(previous: Cause, cause: Cause) -> str:
    words = past(cause.summary)
    if cause.code == "fragmentation":
        return f"Across the nodes, {clause(words.partition(', but ')[0])}, but in pieces too small to use."
    lead_in = _LEAD_INS.get(cause.code)
    if cause.code == "copied-default-request" and previous.code != "over-requested":
        lead_in = None
    if cause.code == "limitrange-default" and previous.code == "fragmentation":
        lead_in = "The request itself was in no manifest"
    return f"{lead_in}: {clause(words)}." if lead_in and ": " not in words else words


def _with_assumption(words: str, cause: Cause) -> str:
    return f"{words} (This assumes that {clause(past(cause.assumption))}.)" if cause.assumption else words


def _comparison(story: Story, cause: Cause) -> str:
    if cause.comparison is None:
        return ""
    first, *columns = cause.comparison.columns
    rows = ([escape(cell) for cell in row] for row in cause.comparison.rows)
    return table([story.cite_cause(first, cause), *map(escape, columns)], rows)


def contributing(story: Story) -> str:
    factors = [story.cite_cause(past(cause.summary), cause) for cause in Chain(story).factors]
    factors += [_exposure(story, sighting) for sighting in _exposures(story)]
    question = "What else made this more likely or longer, such as a review that missed it, a handover or a missing runbook?"
    return paragraphs(bullets(factors[:MOST_FACTORS]), prompt(question))


def _exposures(story: Story) -> list[Sighting]:
    """Risks to the incident's workloads that stood before it began, and that no other section tells."""
    return [
        sighting
        for sighting in story.chronicle.sightings.values()
        if sighting.first_seen <= story.peak.at
        and sighting.cause.code not in story.codes
        and not is_about_autoscaler(sighting.cause)
        and sighting.cause.subject.partition("/")[0] not in ("", "Resource")
    ]


def _exposure(story: Story, sighting: Sighting) -> str:
    words = sighting.cause.summary
    if sighting.first_seen < story.start.at:
        words = (
            f"The snapshot of {story.clock.time(sighting.first_seen)} already carried this warning: “{words}”"
        )
    else:
        words = past(words)
    return story.cite_cause(words, sighting.cause)
