"""The root cause and the contributing factors. Each cause is told once."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from vacancy.autoscaler.causes import NoAutoscaler
from vacancy.cluster.wording import listed
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.postmortem.story import Story
from vacancy.review.markup import bullets, escape, figure, paragraphs, table
from vacancy.timeline.entry import ended
from vacancy.timeline.faults import cause_key, is_general
from vacancy.timeline.history import CauseHistory, Moment

MOST_OF_A_KIND, MOST_ROOTS, MOST_FACTORS, MOST_LESSONS = 2, 3, 8, 4
NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine"}

Path = list[Finding]  # a direct blocker, followed by what explains it


class Chain:
    """A moment's causes, without the harm itself and the autoscaler, which have their own sections."""

    def __init__(self, moment: Moment) -> None:
        self.moment = moment
        self.causes = {c.id: c for c in moment.causes if c.cause.role in (Role.BLOCKER, Role.BACKGROUND)}

    @cached_property
    def paths(self) -> list[Path]:
        explained = {deeper for cause in self.causes.values() for deeper in cause.because}
        position = {cause.id: index for index, cause in enumerate(self.moment.causes)}
        for impact in (each for each in self.moment.causes if each.cause.role is Role.IMPACT):
            position |= dict.fromkeys(impact.because, position[impact.id])
        tops = sorted(
            (c for c in self.causes.values() if c.id not in explained), key=lambda c: position[c.id]
        )
        seen: set[str] = set()
        return [list(self._descend(top, seen)) for top in tops]

    def _descend(self, finding: Finding, seen: set[str]) -> Iterator[Finding]:
        if finding.id not in seen:
            seen.add(finding.id)
            yield finding
            for deeper in _telling([self.causes[name] for name in finding.because if name in self.causes]):
                yield from self._descend(deeper, seen)

    def roots(self, paths: Iterable[Path]) -> list[Finding]:
        return [each for path in paths for each in path if self.causes.keys().isdisjoint(each.because)]

    @property
    def factors(self) -> list[Finding]:
        told = {finding.id for path in self.paths for finding in path}
        return distinct(finding for finding in self.causes.values() if finding.id not in told)


def _telling(deeper: list[Finding]) -> list[Finding]:
    """Why nodes lack room in general explains a blocker only if nothing more particular does."""
    particular = [each for each in deeper if each.cause.role is not Role.BACKGROUND]
    return particular or sorted(deeper, key=lambda each: each.cause.rank)[:1]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    return list({finding.cause: finding for finding in findings}.values())


def first_of_each_kind(findings: Iterable[Finding]) -> list[Finding]:
    firsts: dict[str, Finding] = {}
    for finding in findings:
        firsts.setdefault(finding.code, finding)
    return list(firsts.values())


def autoscaler_causes(story: Story, problem: str | None = None) -> list[Finding]:
    """Why no node came, with whatever is at fault before what is merely so."""
    every = (
        each for stage in story.history.stages for each in stage.causes if problem in (None, each.problem)
    )
    found = distinct(each for each in every if each.cause.role.of_autoscaler)
    return sorted(found, key=lambda each: not is_fault(each))


def is_fault(finding: Finding) -> bool:
    """Neither having no autoscaler nor waiting for its node is one."""
    return finding.code != NoAutoscaler.code and not finding.cause.transient


def deepest_faults(causes: Iterable[Finding]) -> list[Finding]:
    """Of an autoscaler's. A controller that is down hides its further faults, so those can wait."""
    faults = first_of_each_kind(filter(is_fault, causes))
    return faults[:1] if faults and faults[0].cause.role is Role.CONTROLLER else faults[:MOST_ROOTS]


def root_codes(story: Story) -> list[str]:
    """What each blocker comes down to, and any fault of an autoscaler that should have helped."""
    chains = map(Chain, story.history.stages)
    deepest = [root for chain in chains for root in chain.roots(chain.paths)]
    faults = [finding for finding in autoscaler_causes(story)[:1] if is_fault(finding)]
    return list(dict.fromkeys(finding.code for finding in (*deepest, *faults)))


def factors(story: Story) -> list[Finding]:
    return [finding for stage in story.history.stages for finding in Chain(stage).factors]


def root_cause(story: Story) -> str:
    paths, problems = Chain(story.peak).paths, story.peak.problems
    told = [_by_kind(story, [path for path in paths if path[0].problem == each.id]) for each in problems]
    compared = (_comparison(story, finding) for path in paths for finding in path if finding.comparison)
    has_wells = story.peak.shape is not None and story.history.point_at(story.peak.at).nodes
    return paragraphs(
        *(_constraints(told[0]) if len(told) == 1 else map(" ".join, told)),
        next(compared, ""),
        *(_turn(story, turn) for turn in story.history.turns),
        _unrelieved(story),
        figure("chain"),
        figure("nodes") if has_wells else "",
    )


def _constraints(told: list[str]) -> list[str]:
    if len(told) < 2:
        return told
    lead = f"{NUMBERS.get(len(told), 'several').capitalize()} different constraints were at work:"
    return [lead, "\n".join(f"{number}. {words}" for number, words in enumerate(told, 1))]


def _by_kind(story: Story, paths: list[Path]) -> list[str]:
    """A paragraph for each kind of blocker."""
    kinds = dict.fromkeys(path[0].code for path in paths)
    return [" ".join(_paragraph(story, [path for path in paths if path[0].code == kind])) for kind in kinds]


def _paragraph(story: Story, paths: list[Path]) -> Iterator[str]:
    """The first few blockers, then each kind of explanation once."""
    yield from (story.recount(path[0]) for path in paths[:MOST_OF_A_KIND])
    if others := [path[0] for path in paths[MOST_OF_A_KIND:]]:
        names = story.voice.names(each.subject for each in others if each.subject)
        yield story.cite_cause(f"A similar obstacle concerned {names or 'others'}.", *others[:3])
    for finding in first_of_each_kind(each for path in paths for each in path[1:]):
        yield story.recount(finding, finding.cause.lead_in)


def _turn(story: Story, turn: Moment) -> str:
    lead = f"The snapshot of {story.clock.time(turn.at)} showed an obstacle that earlier ones had not."
    return " ".join([lead, *_by_kind(story, Chain(turn).paths)])


def _unrelieved(story: Story) -> str:
    faults = deepest_faults(autoscaler_causes(story))
    reasons = listed(fault.cause.clause(story.voice) for fault in faults)
    return (
        story.cite_cause(ended(f"The autoscaler did not relieve it, since {reasons}"), *faults)
        if faults
        else ""
    )


def _comparison(story: Story, finding: Finding) -> str:
    assert finding.comparison is not None
    first, *columns = finding.comparison.columns
    rows = ([escape(cell) for cell in row] for row in finding.comparison.rows)
    return table([story.cite_cause(first, finding), *map(escape, columns)], rows)


def contributing(story: Story) -> str:
    said = [story.recount(finding) for finding in factors(story)]
    said += [_exposure(story, each) for each in story.history.causes.values() if _is_exposure(story, each)]
    return bullets(said[:MOST_FACTORS])


def _is_exposure(story: Story, risk: CauseHistory) -> bool:
    """A risk to the incident's workloads that stood before it began, and that no other section tells."""
    told = risk.first.code in story.codes or risk.first.cause.role.of_autoscaler or is_general(risk.first)
    return risk.first_seen <= story.peak.at and not told


def _exposure(story: Story, risk: CauseHistory) -> str:
    if risk.first_seen >= story.start.at:
        return story.recount(risk.first)
    taken = f"The snapshot of {story.clock.time(risk.first_seen)}"
    return story.cite_cause(f"{taken} already carried this warning: “{risk.first.summary}”", risk.first)


def central(story: Story) -> list[Finding]:
    """The causes that are more than contributing factors, from the most particular to the most general."""
    minor = set(map(cause_key, factors(story)))
    return sorted(
        (each for each in story.blockers if cause_key(each) not in minor), key=lambda c: c.cause.rank
    )


def lessons(story: Story) -> str:
    learnt = dict.fromkeys(finding.cause.lesson for finding in central(story) if finding.cause.lesson)
    return bullets(map(escape, list(learnt)[:MOST_LESSONS]))
