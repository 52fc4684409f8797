"""An incident's messages: when it opens, gets worse, comes back and ends."""

from datetime import datetime, timedelta
from typing import Any

from django.dispatch import receiver
from django.utils import timezone

from apps.incidents.episodes import relapse_window
from apps.incidents.models import Incident, Status
from apps.incidents.signals import caught_up
from apps.notifications.conditions import condition_of, is_news, tell
from apps.notifications.messages import when
from apps.notifications.models import Condition, Topic
from vacancy.postmortem.briefing import brief
from vacancy.postmortem.story import Story

MOST_COMMANDS = 20


@receiver(caught_up)
def watch_incident(incident: Incident, story: Story, **_: Any) -> None:
    condition = condition_of(incident.cluster, Topic.INCIDENT, str(incident.pk))
    blocked = next(point for point in reversed(story.history.points) if point.blocked)
    before = condition.seen_at
    if before is None or before < blocked.at:
        snapshot = incident.cluster.snapshots.filter(pk=blocked.snapshot).first()
        may_start = snapshot is not None and is_news(snapshot) and incident.status != Status.CLOSED
        condition.is_flapping, condition.path = bool(story.history.relapses), incident.get_absolute_url()
        if may_start or condition.is_active:
            condition.seen_at = blocked.at
            condition.save()
        if may_start and not condition.is_active:
            _start(condition, "relapsed" if before else "opened", incident, story, blocked.at)
        elif may_start and before and incident.worsened_at and before < incident.worsened_at <= blocked.at:
            _start(condition, "worsened", incident, story, blocked.at)
    if condition.is_active:
        end_if_over(condition, incident)


def _start(condition: Condition, event: str, incident: Incident, story: Story, at: datetime) -> None:
    briefing, condition.is_active = brief(story), True
    fix = next(iter(briefing.remedies), None)
    lines = (
        briefing.impact,
        briefing.since,
        f"Why: {' '.join(briefing.why)}" if briefing.why else "",
        f"Next: {fix.summary} {fix.outcome}".strip() if fix else "",
        "The next message comes once it has stayed away." if condition.is_flapping else "",
    )
    facts = {
        "impact": briefing.impact,
        "cause": {"summary": " ".join(briefing.why), "codes": incident.root_codes},
        "fix": fix
        and {"summary": fix.summary, "proven": fix.proven, "commands": fix.commands[:MOST_COMMANDS]},
    }
    headline = f"{incident.severity.upper()} incident {event}: {incident.title}"
    tell(condition, event, at, headline, "\n".join(filter(None, lines)), _identity(incident) | facts)


def end_if_over(condition: Condition, incident: Incident | None) -> None:
    now = timezone.now()
    if incident is None:
        condition.is_active, condition.path = False, condition.cluster.get_absolute_url()
        text = "It was deleted, or a late snapshot showed it to be part of another."
        tell(condition, "withdrawn", now, "incident withdrawn", text)
    elif incident.status == Status.CLOSED:
        condition.is_active = False
        text = "Someone closed it." if incident.closed_at else "No snapshot shows its problem any more."
        text += "" if incident.recovered_at else " Its recovery was not confirmed."
        tell(
            condition,
            "closed",
            incident.closed_at or now,
            f"incident closed: {incident.title}",
            text,
            _identity(incident),
        )
    elif incident.recovered_at and _has_stayed_away(condition, incident, now - incident.recovered_at):
        condition.is_active = False
        text = f"It began on {when(incident.started_at)}."
        tell(
            condition,
            "recovered",
            incident.recovered_at,
            f"incident recovered: {incident.title}",
            text,
            _identity(incident),
        )


def _has_stayed_away(condition: Condition, incident: Incident, away: timedelta) -> bool:
    return not condition.is_flapping or away >= relapse_window(incident.scope.workloads)


def _identity(incident: Incident) -> dict[str, object]:
    return {"incident": str(incident.pk), "severity": incident.severity}
