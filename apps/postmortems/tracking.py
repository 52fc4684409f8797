"""Action items: suggested by the draft, then verified or regressed by later snapshots."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import cast

from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from apps.clusters.models import Snapshot
from apps.incidents.following import observation_of
from apps.incidents.models import Incident
from apps.incidents.signals import caught_up, record_withdrawn
from apps.jobs.models import Outdated
from apps.postmortems.models import ActionItem, ActionQuerySet, State
from vacancy.cluster import serial
from vacancy.postmortem import checks
from vacancy.postmortem.actions import Action, suggested_actions
from vacancy.postmortem.story import Story
from vacancy.review.analysis import Analysis
from vacancy.timeline.digest import Observation


@receiver(record_withdrawn)
def drop_suggestions(incident: Incident, **_: object) -> None:
    """They may quote a deleted snapshot. Those that the others still support come back."""
    if not incident.publications.exists():
        incident.action_items.filter(is_edited=False).delete()


@receiver(caught_up)
def suggest_actions(incident: Incident, story: Story, **_: object) -> None:
    """What people have edited or published stays as it is."""
    actions, kept = (
        suggested_actions(story, timezone.localdate(timezone=incident.zone)),
        incident.publications.exists(),
    )
    existing = {item.key: item for item in incident.action_items.exclude(key="")}
    for position, action in enumerate(actions):
        if action.key not in existing:
            incident.action_items.create(
                key=action.key, position=position, due_on=action.due_on, **_fields(action)
            )
        elif not kept:
            incident.action_items.filter(key=action.key, is_edited=False).update(
                position=position, **_fields(action)
            )
    if not kept:
        incident.action_items.filter(is_edited=False).exclude(
            key__in=[action.key for action in actions]
        ).delete()
    for action in actions:
        if action.done_at:
            _close(incident.action_items.filter(key=action.key), action.done_at)
    latest = incident.cluster.snapshots.ready().filter(captured_at__gt=story.peak.at).first()
    if latest:
        with suppress(Outdated):
            _verify(incident.action_items.all(), latest)


def _close(items: ActionQuerySet, done_at: datetime) -> None:
    """Only once, so that an item that someone opens again stays open."""
    items.filter(done_at__isnull=True, state=State.OPEN).update(state=State.DONE, done_at=done_at)


def _fields(action: Action) -> dict[str, object]:
    ready, check = serial.to_builtins((action.material, action.check))
    return {
        "title": action.title[:500],
        "why": action.why,
        "material_data": ready,
        "check_data": check,
    }


def verify_actions(snapshot: Snapshot, analysis: Analysis) -> None:
    items = ActionItem.objects.filter(
        incident__cluster=snapshot.cluster_id, incident__started_at__lt=snapshot.captured_at
    )
    _verify(items, snapshot)


def _verify(items: ActionQuerySet, snapshot: Snapshot) -> None:
    unchecked = Q(checked_at__isnull=True) | Q(checked_at__lt=snapshot.captured_at)
    due = list(items.filter(unchecked, check_data__isnull=False).exclude(state=State.DROPPED))
    if due:
        _advance(due, observation_of(snapshot))


def _advance(items: Iterable[ActionItem], seen: Observation) -> None:
    for item in items:
        passed = checks.passes(item.snapshot_check, seen, item.done_at) if item.snapshot_check else None
        if passed is not None:
            state = checks.advanced(cast(checks.ActionState, item.state), passed)
            ActionItem.objects.filter(pk=item.pk, state=item.state).update(state=state, checked_at=seen.at)
