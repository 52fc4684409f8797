"""What no snapshot announces: silence, a problem that has stayed away, an incident that is gone."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.clusters.models import Cluster, lock_cluster
from apps.jobs.queue import periodic
from apps.notifications.agents import watch_agent
from apps.notifications.digest import send_digests
from apps.notifications.incidents import end_if_over
from apps.notifications.models import Notice, Topic

NOTICES_KEPT = timedelta(days=90)


@periodic(seconds=30)
def keep_watch() -> None:
    watched = Cluster.objects.filter(Q(agent_seen_at__isnull=False) | Q(conditions__is_active=True))
    for cluster in watched.distinct():
        with transaction.atomic():
            if lock_cluster(cluster.pk):
                watch_agent(cluster)
                for condition in cluster.conditions.filter(topic=Topic.INCIDENT, is_active=True):
                    end_if_over(condition, cluster.incidents.filter(pk=condition.key).first())


@periodic(seconds=120)
def keep_calendar() -> None:
    send_digests(timezone.now())
    Notice.objects.filter(created_at__lt=timezone.now() - NOTICES_KEPT).delete()
