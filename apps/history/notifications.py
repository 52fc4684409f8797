"""Tell a team something once, through each of its channels, however many attempts that takes."""

import hashlib
import json
import re
from datetime import timedelta
from html import escape
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, build_opener
from uuid import UUID

from celery import shared_task
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from apps.capture.redirects import StayPut
from apps.history.models import Channel, Delivery, Notice, Topic
from apps.site.celery import send_on_commit

TIMEOUT_SECONDS = 10
# The wait after each failed attempt: about a day in all. It is also the lease on the attempt.
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 60, 240, 1080)]
# Narrow on purpose: with no user name, backslash or space, every parser finds the same host.
_WEBHOOK = re.compile(
    r"https?://(?P<place>(?P<host>[a-z0-9._-]+)(:\d{1,5})?)(/[!-~]*)?", re.ASCII | re.IGNORECASE
)


def refusal(address: str) -> str:
    """Why the server may not send to this webhook or email address, if it may not."""
    if "://" not in address:
        return (
            "" if settings.EMAIL_IS_CONFIGURED else "The operator has not set up email (VACANCY_EMAIL_URL)."
        )
    if not (url := _WEBHOOK.fullmatch(address)):
        return "Enter a URL such as https://hooks.slack.com/services/…, with no user name or spaces."
    allowed = {host.strip().lower() for host in settings.WEBHOOK_HOSTS}
    if allowed.isdisjoint({url["host"].lower(), url["place"].lower()}):
        return f"The operator has not allowed webhooks to {url['place']} (VACANCY_WEBHOOK_HOSTS)."
    return ""


def notify(team_id: UUID, topic: Topic, key: str, *, subject: str, text: str, path: str) -> None:
    """It is noted even if nobody listens, so that a channel added later hears no old news."""
    listening = [channel for channel in Channel.objects.filter(team=team_id) if topic in channel.topics]
    announce(team_id, listening, f"{topic}/{key}", subject=subject, text=text, path=path)


@transaction.atomic
def announce(team_id: UUID, channels: list[Channel], key: str, **content: str) -> None:
    notice, is_new = Notice.objects.get_or_create(team_id=team_id, key=_digest(key), defaults=content)
    for channel in channels if is_new else ():
        send_on_commit(deliver, Delivery.objects.create(notice=notice, channel=channel).pk)


def told(team_id: UUID, topic: Topic, key: str) -> bool:
    return Notice.objects.filter(team=team_id, key=_digest(f"{topic}/{key}")).exists()


def resend_due() -> None:
    for pk in Delivery.objects.filter(due_at__lte=timezone.now()).order_by("pk").values_list("pk", flat=True):
        send_on_commit(deliver, pk)


@shared_task
def deliver(delivery_id: int) -> None:
    row = Delivery.objects.filter(pk=delivery_id)
    delivery = row.filter(due_at__lte=timezone.now()).select_related("notice", "channel").first()
    if delivery and _claim(delivery):
        error = refusal(delivery.channel.address) or _attempt(delivery.channel, delivery.notice)
        row.update(error=error, **({} if error else {"sent_at": timezone.now(), "due_at": None}))


def _claim(delivery: Delivery) -> bool:
    """Schedule the retry first, so that it survives this worker's death."""
    waits = RETRY_AFTER[delivery.attempts :]
    unclaimed = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts)
    return bool(
        unclaimed.update(attempts=F("attempts") + 1, due_at=timezone.now() + waits[0] if waits else None)
    )


def _attempt(channel: Channel, notice: Notice) -> str:
    """What went wrong, in words that hold neither the webhook's secret nor its answer."""
    link = settings.BASE_URL + notice.path
    try:
        if channel.is_webhook:
            _post(
                channel.address,
                f"*{_literal(notice.subject)}*\n{_literal(notice.text)}\n<{link}|Open in Vacancy>",
            )
        else:
            subject = " ".join(notice.subject.split())[:200]
            send_mail(f"[Vacancy] {subject}", f"{notice.text}\n\n{link}\n", None, [channel.address])
    except HTTPError as error:
        error.close()
        return f"It answered HTTP {error.code}."
    except (OSError, HTTPException, ValueError) as error:
        return f"It could not be reached ({type(getattr(error, 'reason', error)).__name__})."
    return ""


def _post(url: str, text: str) -> None:
    request = Request(url, json.dumps({"text": text}).encode(), {"Content-Type": "application/json"})
    build_opener(StayPut).open(request, timeout=TIMEOUT_SECONDS).close()


def _literal(text: str) -> str:
    """Slack reads mentions and links between angle brackets; Mattermost reads them after @ and ]."""
    return escape(text, quote=False).replace("@", "@\N{ZERO WIDTH SPACE}").replace("](", "] (")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
