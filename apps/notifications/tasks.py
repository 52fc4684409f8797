from django.utils import timezone

from apps.jobs.queue import periodic
from apps.notifications.alerts import watch_agents
from apps.notifications.digest import send_digests


@periodic(seconds=120)
def keep_watch() -> None:
    watch_agents()
    send_digests(timezone.now())
