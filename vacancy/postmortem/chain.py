"""The root cause and the contributing factors. Each cause is told once."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from vacancy.causes.cause import Cause
from vacancy.cluster.wording import listed
from vacancy.postmortem.story import Story
from vacancy.review.markup import bullets, escape, figure, paragraphs, prompt, table
from vacancy.review.tense import past
from vacancy.timeline.chronicle import Moment, Sighting
from vacancy.timeline.entry import clause
from vacancy.timeline.faults import IMPACT_CODES, is_about_autoscaler, is_general

MOST_STRANDS, MOST_FACTORS = 3, 8
NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine"}
# Why nodes lack room, when nothing more particular explains it: from the most telling to the least.
_AMBIENT = ("copied-default-request", "over-requested", "fragmentation", "daemonset-overhead")
_NO_FAULT = ("autoscaler-none", "autoscaler-scaling-up")
_LEAD_INS = {
    "over-requested": "The nodes were full only on paper",
    "copied-default-request": "Much of that came from one value",
    "limitrange-default": "That request was in no manifest",
    "insufficient-resource": "Where it could run, there was no room",
}


class Chain:
    """A moment's causes, without the harm itself and the autoscaler, which have their own sections."""

    def __init__(self, moment: Moment) -> None:
        self.moment = moment
        self.causes = {
            c.id: c for c in moment.causes if c.code not in IMPACT_CODES and not is_about_autoscaler(c)
        }

    @cached_property
    def strands(self) -> list[list[Cause]]:
        """Each direct blocker, followed by what explains it."""
        explained = {deeper for cause in self.causes.values() for deeper in cause.because}
        position = {cause.id: index for index, cause in enumerate(self.moment.causes)}
        for cause in self.moment.causes:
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
    def roots(self) -> list[Cause]:
        """Fragmentation is a root only when nothing else explains the lack of room."""
        ends = [c for strand in self.strands for c in strand if self.causes.keys().isdisjoint(c.because)]
        return [cause for cause in ends if cause.code != "fragmentation"] or ends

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
    return [*particular, *scattered] if particular else [*scattered, *ambient[:1]]


def root_codes(story: Story) -> list[str]:
    """What each blocker comes down to, and any fault of an autoscaler that should have helped."""
    acts = story.chronicle.acts
    deepest = [cause for act in acts for cause in Chain(act).roots]
    faults = [c for act in acts for c in act.causes if is_about_autoscaler(c) and c.code not in _NO_FAULT][:1]
    return list(dict.fromkeys(cause.code for cause in (*deepest, *faults)))


def factors(story: Story) -> list[Cause]:
    return [cause for act in story.chronicle.acts for cause in Chain(act).factors]


def root_cause(story: Story) -> str:
    chain, problems = Chain(story.peak), story.peak.problems
    strands = [[each for each in chain.strands if each[0].problem == problem.id] for problem in problems]
    told = (
        _constraints(story, strands[0])
        if len(problems) == 1
        else [" ".join(_by_kind(story, s)) for s in strands]
    )
    compared = next(
        filter(None, (_comparison(story, cause) for strand in chain.strands for cause in strand)), ""
    )
    has_wells = story.peak.shape is not None and story.chronicle.point_at(story.peak.at).nodes
    figures = figure("chain"), figure("nodes") if has_wells else ""
    return paragraphs(*told, compared, *(_turn(story, turn) for turn in story.chronicle.turns), *figures)


def _constraints(story: Story, strands: list[list[Cause]]) -> list[str]:
    told = _by_kind(story, strands)
    if len(told) < 2:
        return told
    lead = f"{NUMBERS.get(len(told), 'several').capitalize()} different constraints were at work:"
    return [lead, "\n".join(f"{number}. {words}" for number, words in enumerate(told, 1))]


def _by_kind(story: Story, strands: list[list[Cause]]) -> list[str]:
    """A paragraph for each kind of blocker."""
    kinds = dict.fromkeys(strand[0].code for strand in strands)
    groups = ([strand for strand in strands if strand[0].code == kind][:MOST_STRANDS] for kind in kinds)
    return [" ".join(_paragraph(story, group)) for group in groups]


def _turn(story: Story, turn: Moment) -> str:
    lead = f"The snapshot of {story.clock.time(turn.at)} showed an obstacle that earlier ones had not."
    return " ".join([lead, *_by_kind(story, Chain(turn).strands)])


def _paragraph(story: Story, strands: list[list[Cause]]) -> Iterator[str]:
    """Blockers whose sentences end alike are told as one, and each kind of explanation is given once."""
    by_ending = defaultdict(list)
    for strand in strands:
        by_ending[strand[0].summary.partition(", and ")[2] or strand[0].id].append(strand)
    explained: set[str] = set()
    for alike in by_ending.values():
        yield _together(story, [strand[0] for strand in alike])
        deeper = [cause for strand in alike for cause in strand[1:] if cause.code not in explained]
        for previous, cause in pairwise([alike[0][0], *deeper]):
            yield story.cite_cause(with_assumption(_following(previous, cause), cause), cause)
        explained.update(cause.code for cause in deeper)


def _together(story: Story, blockers: list[Cause]) -> str:
    first, *others = blockers
    opening, comma, ending = past(first.summary).partition(", and ")
    openings = [opening, *(clause(past(cause.summary).partition(", and ")[0]) for cause in others)]
    words = f"{listed(openings)}{', but ' if others else comma}{ending}"
    return story.cite_cause(with_assumption(words, first), *blockers)


def _following(previous: Cause, cause: Cause) -> str:
    words = past(cause.summary)
    if cause.code == "fragmentation":
        return f"In total {clause(words.partition(', but ')[0])}, but in pieces too small to use."
    stands_alone = cause.code == "copied-default-request" and previous.code != "over-requested"
    repeats = cause.code == previous.code
    lead_in = None if stands_alone or repeats or ": " in words else _LEAD_INS.get(cause.code)
    return f"{lead_in}: {clause(words)}." if lead_in else words


def with_assumption(words: str, cause: Cause) -> str:
    return f"{words} (This assumes that {clause(past(cause.assumption))}.)" if cause.assumption else words


def _comparison(story: Story, cause: Cause) -> str:
    if cause.comparison is None:
        return ""
    first, *columns = cause.comparison.columns
    rows = ([escape(cell) for cell in row] for row in cause.comparison.rows)
    return table([story.cite_cause(first, cause), *map(escape, columns)], rows)


def contributing(story: Story) -> str:
    said = [story.cite_cause(past(cause.summary), cause) for cause in factors(story)]
    said += [_exposure(story, sighting) for sighting in _exposures(story)]
    question = f"What {'else ' * bool(said)}made this likelier or longer, such as a missing check or runbook?"
    return paragraphs(bullets(said[:MOST_FACTORS]), prompt(question))


def _exposures(story: Story) -> list[Sighting]:
    """Risks to the incident's workloads that stood before it began, and that no other section tells."""
    return [
        sighting
        for sighting in story.chronicle.sightings.values()
        if sighting.first_seen <= story.peak.at
        and sighting.cause.code not in story.codes
        and not is_about_autoscaler(sighting.cause)
        and not is_general(sighting.cause)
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
