"""Which problems deserve an incident: a pure function of a cluster's snapshots, taken in order of time.

An episode is one problem from the first snapshot that shows it, through its relapses, until it stays away.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from apps.incidents.severity import Severity, aged
from vacancy.cluster.reference import ObjectRef
from vacancy.timeline.entry import checksum

RELAPSE_WITHIN = timedelta(hours=1)
NEXT_RUN_WITHIN = timedelta(hours=25)
RELAPSES_FOR = timedelta(days=7)  # or one incident would grow for ever
# A cluster with hundreds of problems must not bury its team in incidents. More can be opened by hand.
MOST_AT_ONCE = 3
MOST_ONGOING = {Severity.MAJOR: 10, Severity.MINOR: 10, Severity.LOW: 3}
SAME_EVENT = timedelta(minutes=10)


class Wait(Struct, array_like=True):
    since: datetime
    severity: Severity


class Blockage(Struct):
    """What opening needs to know of one of a report's problems."""

    waits: dict[ObjectRef, Wait]
    codes: list[str]
    pods: int


class Seen(Struct, kw_only=True, omit_defaults=True):
    """One snapshot. The team's choices are those at its arrival, so that later ones rewrite no history."""

    problems: list[Blockage] = []
    namespaces: list[str] | None = []  # those whose pods it lists in full; None for all
    open_after: timedelta | None = None
    muted: list[ObjectRef] = []

    def rules_out(self, workloads: Iterable[ObjectRef]) -> bool:
        return self.namespaces is None or all(ref.namespace in self.namespaces for ref in workloads)


class Episode(Struct, kw_only=True, omit_defaults=True):
    first: datetime  # the first snapshot that showed it
    origin: list[ObjectRef]  # the workloads that it had hit by then
    began: datetime
    workloads: dict[ObjectRef, datetime]  # those that it has hit lately, and when each was last seen
    last: datetime  # the last snapshot that showed it, short relapses aside
    present: list[Blockage] = []  # empty while it is away
    opened: datetime | None = None
    cleared: datetime | None = None  # the snapshot that showed it gone, until a relapse has lasted
    ended: datetime | None = None  # the snapshot by which no relapse had come
    worst: Severity = Severity.LOW
    recent: Wait | None = None  # the worst lately, and when that was last seen
    relapsed: datetime | None = None
    worsened: datetime | None = None

    @property
    def id(self) -> str:
        return f"{self.first.timestamp():.0f} {self.origin[0]}"

    @property
    def waits(self) -> dict[ObjectRef, Wait]:
        return {ref: wait for problem in self.present for ref, wait in problem.waits.items()}

    @property
    def is_ongoing(self) -> bool:
        return self.opened is not None and self.cleared is None

    def continues_with(self, problem: Blockage, at: datetime) -> bool:
        if self.workloads.keys().isdisjoint(problem.waits):
            return False
        if self.cleared is None:
            return True
        since = min(wait.since for wait in problem.waits.values())
        is_soon = bool(self.present) or since - self.cleared <= relapse_window(self.workloads)
        return is_soon and at - self.first <= RELAPSES_FOR


def relapse_window(workloads: Iterable[ObjectRef]) -> timedelta:
    return NEXT_RUN_WITHIN if any(ref.kind == "CronJob" for ref in workloads) else RELAPSE_WITHIN


def advance(before: list[Episode], at: datetime, seen: Seen) -> list[Episode]:
    """The episodes after one more snapshot. One that has just ended is there for the last time."""
    episodes, unclaimed = [], list(seen.problems)
    for episode in sorted((each for each in before if not each.ended), key=lambda each: not each.opened):
        # Two incidents that turn out to share a root both go on, but a third does not open beside them.
        candidates = seen.problems if episode.opened else unclaimed
        problems = [problem for problem in candidates if episode.continues_with(problem, at)]
        unclaimed = [problem for problem in unclaimed if problem not in problems]
        episodes.append(_shown(episode, problems, at, seen) if problems else _absent(episode, at, seen))
    episodes += (_shown(_new(problem, at), [problem], at, seen) for problem in unclaimed)
    _open_due(episodes, at, seen)
    return episodes


def signature(episodes: list[Episode]) -> str:
    """It differs between two snapshots if something changed for an incident."""
    ongoing = (problem for each in episodes if each.is_ongoing for problem in each.present)
    return checksum(sorted((sorted(problem.waits), problem.codes, problem.pods) for problem in ongoing))


def _new(problem: Blockage, at: datetime) -> Episode:
    began = min(wait.since for wait in problem.waits.values())
    return Episode(first=at, origin=sorted(problem.waits), began=began, workloads={}, last=at)


def _absent(episode: Episode, at: datetime, seen: Seen) -> Episode:
    cleared = episode.cleared or (at if seen.rules_out(episode.waits) else None)
    if cleared is None:
        return episode
    is_over = not episode.opened or at - cleared > relapse_window(episode.workloads)
    return replace(episode, present=[], cleared=cleared, ended=at if is_over else None)


def _shown(before: Episode, problems: list[Blockage], at: datetime, seen: Seen) -> Episode:
    episode = replace(before, present=[_carried_on(before, problem, at, seen) for problem in problems])
    lately = {ref: last for ref, last in before.workloads.items() if at - last <= RELAPSE_WITHIN}
    episode.workloads = lately | dict.fromkeys(episode.waits, at)
    severity = _severity(episode, at, seen)
    if episode.cleared and not severity:
        return episode
    if episode.cleared:
        episode.cleared, episode.relapsed = None, at
    episode.last = at
    if severity:
        _note_severity(episode, severity, at)
    return episode


def _carried_on(episode: Episode, problem: Blockage, at: datetime, seen: Seen) -> Blockage:
    """Pods that are replaced while they wait make a problem look younger than it is."""
    earlier, unwatched = episode.waits, 2 * (seen.open_after or timedelta())
    waits = {
        ref: Wait(min(wait.since, earlier[ref].since), wait.severity)
        if ref in earlier and at - episode.workloads[ref] <= unwatched
        else wait
        for ref, wait in problem.waits.items()
    }
    return replace(problem, waits=waits)


def _severity(episode: Episode, at: datetime, seen: Seen) -> Severity | None:
    """That of the worst hit workload which has waited long enough and is not muted, if there is one."""
    if seen.open_after is None:
        return None
    waits = (wait for ref, wait in episode.waits.items() if ref not in seen.muted)
    due = (aged(wait.severity, at - wait.since) for wait in waits if at - wait.since >= seen.open_after)
    return min(due, default=None)


def _note_severity(episode: Episode, severity: Severity, at: datetime) -> None:
    recent = episode.recent
    if recent and episode.opened and severity < recent.severity:
        episode.worsened = at
    if not recent or severity <= recent.severity or at - recent.since > relapse_window(episode.workloads):
        episode.recent = Wait(at, severity)
    episode.worst = min(episode.worst, severity)


def _open_due(episodes: list[Episode], at: datetime, seen: Seen) -> None:
    waiting = (each for each in episodes if not each.opened and each.present and each.last == at)
    due = [(severity, each) for each in waiting if (severity := _severity(each, at, seen))]
    for severity, episode in sorted(due, key=lambda pair: pair[0]):
        if severity == Severity.CRITICAL or _has_room(episode, severity, episodes, at):
            episode.opened = at


def _has_room(episode: Episode, severity: Severity, episodes: list[Episode], at: datetime) -> bool:
    """No incident keeps out a worse one, and no older one keeps out a workload that is down."""
    rivals = [
        each for each in episodes if each.is_ongoing and each.recent and each.recent.severity <= severity
    ]
    if severity == Severity.MAJOR:
        rivals = [each for each in rivals if abs(each.began - episode.began) <= SAME_EVENT]
    return len(rivals) < MOST_ONGOING[severity] and sum(each.opened == at for each in episodes) < MOST_AT_ONCE
