"""The action items that follow from an incident's causes."""

from collections.abc import Iterator
from datetime import date, timedelta

from msgspec import Struct

from vacancy.causes.cause import Cause
from vacancy.cluster.owners import short_name
from vacancy.postmortem.advice import FOR_CAUSES, FOR_FAULTS, PENDING_ALERT, RELEASE_CHECK, Advice
from vacancy.postmortem.chain import factors
from vacancy.postmortem.checks import Check, State
from vacancy.postmortem.material import Material, Setting
from vacancy.postmortem.story import Story
from vacancy.timeline.faults import is_obstacle, sighting_key

MOST_ACTIONS, MOST_OF_A_KIND = 12, 3


class Action(Struct, kw_only=True):
    key: str
    title: str
    why: str = ""
    material: Material | None = None
    check: Check | None = None
    due_on: date
    owner: str = ""
    state: State = "open"


def suggested_actions(story: Story, today: date | None = None) -> list[Action]:
    """Due dates count from `today`, or else from the last snapshot."""
    day = today or story.chronicle.points[-1].at.astimezone(story.clock.zone).date()
    found: dict[str, Action] = {}
    for advice, cause in _advised(story):
        action = _action(advice, cause, story, day)
        found.setdefault(action.key, action)
    guards = [_action(advice, story.peak.causes[0], story, day) for advice in _guards(story)]
    return [*list(found.values())[: MOST_ACTIONS - len(guards)], *guards]


def _advised(story: Story) -> Iterator[tuple[Advice, Cause]]:
    sightings, minor = story.chronicle.sightings, set(map(sighting_key, factors(story)))
    blocking = [each.cause for key, each in sightings.items() if each.blocked_at and key not in minor]
    central = [cause for cause in blocking if not _is_aside(cause, blocking)]
    for table, causes in ((FOR_FAULTS, [each.cause for each in sightings.values()]), (FOR_CAUSES, central)):
        for code, advised in table.items():
            alike = [cause for cause in causes if cause.code == code][:MOST_OF_A_KIND]
            yield from ((advice, cause) for advice in advised for cause in alike)


def _is_aside(cause: Cause, causes: list[Cause]) -> bool:
    """Whether another cause of the same problem says better what to do."""
    others = [each for each in causes if each.problem == cause.problem and each.code != cause.code]
    if cause.code == "over-requested":
        return any(each.code == "copied-default-request" for each in others)
    return cause.code == "untolerated-taint" and any(map(is_obstacle, others))


def _guards(story: Story) -> Iterator[Advice]:
    """What would catch the next one sooner."""
    if any(outage.most_pending for outage in story.chronicle.outages):
        yield PENDING_ALERT
    if story.trigger and story.trigger.kind in ("rollout", "created"):
        yield RELEASE_CHECK


def _action(advice: Advice, cause: Cause, story: Story, today: date) -> Action:
    workload, controller = _workload(cause, story), next(iter(story.peak.controllers), None)
    title = advice.title.format(
        subject=cause.subject.partition("/")[2] or "the cluster",
        workload=short_name(workload),
        autoscaler=controller.name if controller else "the autoscaler",
    )
    setting = Setting(
        cause,
        totals=next(point for point in story.chronicle.points if point.blocked),
        product=controller.product if controller else "",
        deployment=short_name(min(story.chronicle.controllers, default="")),
        repairs=[
            repair for each in (story.chronicle.latest or story.peak).controllers for repair in each.repairs
        ],
    )
    return Action(
        key=title,
        title=title,
        why=advice.why,
        material=advice.material(setting) if advice.material else None,
        check=Check(advice.test, cause.code, cause.subject, workload) if advice.test else None,
        due_on=today + timedelta(advice.days),
    )


def _workload(cause: Cause, story: Story) -> str:
    """The workload that a cause is about, or else the worst hit of those that it blocks."""
    if cause.subject in story.chronicle.scope.workloads:
        return cause.subject
    problem = next((each for each in story.peak.problems if each.id == cause.problem), story.peak.problems[0])
    blocked = (
        ref for ref in problem.workloads if any(pod.startswith(ref.partition("/")[2]) for pod in cause.pods)
    )
    return next(blocked, next(iter(problem.workloads), ""))
