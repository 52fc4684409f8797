"""The action items that follow from an incident's causes."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from textwrap import wrap

from msgspec import Struct

from vacancy.causes.families.nodes import TaintNotTolerated
from vacancy.cluster.reference import CLUSTER, ObjectRef
from vacancy.findings.advice import CAPTURE, LATER, Advice, Material, Setting, alert
from vacancy.findings.cause import Role
from vacancy.findings.finding import Finding
from vacancy.postmortem.chain import central
from vacancy.postmortem.checks import ActionCheck, ActionState
from vacancy.postmortem.story import Story
from vacancy.timeline.faults import cause_key, is_obstacle

MOST_ACTIONS, MOST_OF_A_KIND = 12, 3
# Changes to a cause's own subject that can be its repair.
_REPAIRS = frozenset({"setting", "rollout", "uncordoned", "untainted", "node-ready", "node-left"})

PENDING_ALERT = Advice(
    "alert-pending",
    "Alert on pods that fit on no node, if nothing does yet",
    material=lambda _: alert(
        "PodsUnschedulable",
        "sum by (namespace) (kube_pod_status_unschedulable) > 0",
        "5m",
        "Pods in {{ $labels.namespace }} fit on no node.",
    ),
)
RELEASE_CHECK = Advice(
    "check-releases",
    "Check each release against the cluster in CI",
    days=LATER,
    material=lambda _: Material("sh", f"{CAPTURE}\nvacancy check rendered.yaml --against snapshot.json.gz"),
    why="It simulates the rendered manifests, and fails if their pods would not be placed.",
)


class Action(Struct, kw_only=True):
    key: str
    title: str
    why: str = ""
    material: Material | None = None
    check: ActionCheck | None = None
    due_on: date
    owner: str = ""
    state: ActionState = "open"
    done_at: datetime | None = None


def suggested_actions(story: Story, today: date | None = None) -> list[Action]:
    """Due dates count from `today`, or else from the last snapshot."""
    day = today or story.history.points[-1].at.astimezone(story.clock.zone).date()
    found: dict[str, Action] = {}
    for finding in _advised(story):
        for action in (_action(advice, finding, story, day) for advice in finding.cause.advice):
            found.setdefault(action.key, action)
    guards = [_action(advice, story.peak.causes[0], story, day) for advice in _guards(story)]
    return [*list(found.values())[: MOST_ACTIONS - len(guards)], *guards]


def _advised(story: Story) -> Iterator[Finding]:
    """A controller's faults are worth mending even when they blocked no pod."""
    faults = [
        each.first for each in story.history.causes.values() if each.first.cause.role is Role.CONTROLLER
    ]
    causes, told = central(story), Counter[str]()
    for finding in (*faults, *(each for each in causes if not _is_aside(each, causes))):
        told[finding.code] += 1
        if told[finding.code] <= MOST_OF_A_KIND:
            yield finding


def _is_aside(finding: Finding, causes: list[Finding]) -> bool:
    """Whether another cause of the same problem says better what to do."""
    others = [each for each in causes if each.problem == finding.problem and each.code != finding.code]
    if finding.cause.role is Role.BACKGROUND:
        background = (each.cause for each in others if each.cause.role is Role.BACKGROUND)
        return any(cause.advice and cause.rank < finding.cause.rank for cause in background)
    # Most taints are meant to keep the workload off their nodes.
    return finding.code == TaintNotTolerated.code and any(map(is_obstacle, others))


def _guards(story: Story) -> Iterator[Advice]:
    """What would catch the next one sooner."""
    if any(outage.most_pending for outage in story.history.outages):
        yield PENDING_ALERT
    if story.trigger and story.trigger.kind in ("rollout", "created"):
        yield RELEASE_CHECK


def _action(advice: Advice, finding: Finding, story: Story, today: date) -> Action:
    workload, controller = _workload(finding, story), next(iter(story.peak.controllers), None)
    names = {
        "subject": finding.subject.key or "the cluster",
        "workload": workload.name,
        "autoscaler": controller.name if controller else "the autoscaler",
    }
    done_at = _repaired_at(finding, story) if advice.test else None
    return Action(
        key=advice.key.format(**names),
        title=advice.title.format(**names),
        why=advice.why,
        material=advice.material(_setting(finding, story)) if advice.material else None,
        check=ActionCheck(advice.test, finding.code, finding.subject, workload) if advice.test else None,
        due_on=today + timedelta(advice.days),
        state="done" if done_at else "open",
        done_at=done_at,
    )


def _workload(finding: Finding, story: Story) -> ObjectRef:
    """The workload that a cause is about, or else the worst hit of those that it blocks."""
    if finding.subject in story.history.scope.workloads:
        return finding.subject
    return next(iter([*finding.workloads, *story.peak.problems[0].workloads]), CLUSTER)


def _repaired_at(finding: Finding, story: Story) -> datetime | None:
    """When a cause went, if the timeline shows that the object at fault was changed by then."""
    known = story.history.causes.get(cause_key(finding))
    if known is None or known.gone_by is None:
        return None
    changes = (row for row in story.all_rows if row.kind in _REPAIRS and finding.subject in row.objects)
    since = known.blocked_at or known.first_seen
    return known.gone_by if any(since < row.when.at <= known.gone_by for row in changes) else None


def _setting(finding: Finding, story: Story) -> Setting:
    point = next(point for point in story.history.points if point.blocked)
    average = {name: (each.allocatable or 0) // (point.nodes or 1) for name, each in point.resources.items()}
    repairs = [fix for each in (story.history.latest or story.peak).controllers for fix in each.repairs]
    comments = (
        wrap(f"{fix.summary}. {fix.risk}", 88, initial_indent="# ", subsequent_indent="# ") for fix in repairs
    )
    return Setting(
        finding.cause,
        average,
        product=next((controller.product for controller in story.peak.controllers), ""),
        deployment=min(story.history.controllers, default=CLUSTER).name,
        repairs="\n\n".join(
            "\n".join([*lines, *fix.commands]) for lines, fix in zip(comments, repairs, strict=True)
        ),
    )
