"""Messages about an agent that falls silent, and that is back."""

from datetime import timedelta
from itertools import pairwise
from statistics import median

from django.utils import timezone

from apps.clusters.models import Cluster, Source
from apps.notifications.conditions import condition_of, tell
from apps.notifications.messages import when
from apps.notifications.models import Topic

SILENT_AFTER, MISSED_PUSHES = timedelta(minutes=20), 3
REMOVED_AFTER = timedelta(days=7)


def watch_agent(cluster: Cluster) -> None:
    if not (seen := cluster.agent_seen_at):
        return
    now, condition = timezone.now(), condition_of(cluster, Topic.SILENT_AGENT)
    condition.path = cluster.get_absolute_url()
    if condition.is_active and condition.seen_at and seen > condition.seen_at:
        condition.is_active = False
        tell(
            condition,
            "ended",
            seen,
            "the agent is back",
            f"It had been silent since {when(condition.seen_at)}.",
        )
    elif (
        not condition.is_active
        and SILENT_AFTER < now - seen < REMOVED_AFTER
        and now - seen > MISSED_PUSHES * _push_interval(cluster)
    ):
        condition.is_active, condition.seen_at = True, seen
        text = f"Its last push was on {when(seen)}, so the cluster's pages are out of date."
        tell(condition, "started", now, "the agent is silent", text)


def _push_interval(cluster: Cluster) -> timedelta:
    times = cluster.snapshots.filter(source=Source.AGENT).values_list("captured_at", flat=True)[:6]
    gaps = [(later - earlier).total_seconds() for later, earlier in pairwise(times)]
    return timedelta(seconds=median(gaps) if gaps else 0)
