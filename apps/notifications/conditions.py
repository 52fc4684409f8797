"""Telling a team that something has started, and later that it has ended. Call with the cluster locked."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from apps.clusters.models import Cluster, Snapshot, snapshot_withdrawn
from apps.incidents.models import Incident
from apps.incidents.signals import record_withdrawn
from apps.notifications.models import Condition, Notice, Topic
from apps.notifications.sending import notify

FRESH_FOR = timedelta(hours=1)
# Analysing a snapshot again must not announce it, and yet a backlog must not silence it.
NEWS_FOR = timedelta(days=1)
WITHDRAWN = "Its details were removed with a deleted snapshot."


def is_news(snapshot: Snapshot) -> bool:
    """An upload of old data starts nothing."""
    was_fresh = snapshot.created_at - snapshot.captured_at <= FRESH_FOR
    return was_fresh and timezone.now() - snapshot.created_at <= NEWS_FOR


def condition_of(cluster: Cluster, topic: Topic, key: str = "") -> Condition:
    return cluster.conditions.filter(topic=topic, key=key).first() or Condition(
        cluster=cluster, topic=topic, key=key
    )


def tell(
    condition: Condition, event: str, at: datetime, headline: str, text: str, facts: Mapping[str, object] = {}
) -> None:
    """Store the condition, and announce how it now stands."""
    condition.save()
    notify(Topic(condition.topic), _notice(condition, event, at, headline, text, facts))


def _notice(
    condition: Condition, event: str, at: datetime, headline: str, text: str, facts: Mapping[str, object]
) -> Notice:
    cluster = condition.cluster
    standing = {
        "id": condition.name,
        "status": "firing" if condition.is_active else "resolved",
        "cluster": cluster.name,
    }
    return Notice(
        team_id=cluster.team_id,
        cluster=cluster,
        event=f"{condition.topic}.{event}",
        at=at,
        subject=f"{cluster}: {headline}",
        text=text,
        path=condition.path,
        facts={**standing, **facts},
    )


@receiver(snapshot_withdrawn)
def forget_snapshot(snapshot: Snapshot, **_: Any) -> None:
    path = snapshot.get_absolute_url()
    _blank(snapshot.cluster, path)
    snapshot.cluster.conditions.filter(path=path).update(summary="", path=snapshot.cluster.get_absolute_url())


@receiver(record_withdrawn)
def forget_record(incident: Incident, **_: Any) -> None:
    _blank(incident.cluster, incident.get_absolute_url())


def _blank(cluster: Cluster, path: str) -> None:
    """One that is still on its way goes out all the same, since it may be the end of something."""
    for notice in Notice.objects.filter(team=cluster.team_id, path=path):
        notice.subject = f"{cluster}: {notice.event.replace('.', ' ')}"
        notice.text = WITHDRAWN
        notice.facts = {
            name: notice.facts[name] for name in ("id", "status", "cluster") if name in notice.facts
        }
        notice.save()


@receiver(pre_delete, sender=Cluster)
def end_all(instance: Cluster, origin: object, **_: Any) -> None:
    """Unless its team goes too, and with it the channels."""
    for condition in instance.conditions.filter(is_active=True) if origin is instance else ():
        condition.is_active, condition.path = False, instance.team.get_absolute_url()
        headline = f"{condition.topic.replace('-', ' ')} no longer watched"
        notice = _notice(condition, "withdrawn", timezone.now(), headline, "The cluster was deleted.", {})
        notice.cluster = None
        notify(Topic(condition.topic), notice)
