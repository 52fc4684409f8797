from django.utils import timezone

from apps.history.alerts import watch_agents
from apps.history.digest import send_digests
from apps.history.notifications import resend_due
from apps.history.retention import thin
from apps.site.celery import periodic


@periodic(seconds=30)
def retry_notifications() -> None:
    resend_due()


@periodic(seconds=120)
def keep_watch() -> None:
    watch_agents()
    send_digests(timezone.now())


@periodic(seconds=1800)
def apply_retention() -> None:
    thin(timezone.now())
