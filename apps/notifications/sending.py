"""Tell a team something once, through each of its channels, however many attempts that takes."""

import hashlib
import json
import re
from datetime import timedelta
from html import escape
from uuid import UUID

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.utils import timezone

from apps import http
from apps.jobs.leases import Lease, Postponed
from apps.jobs.queue import job_request
from apps.notifications.models import Channel, Delivery, Notice, Topic

TIMEOUT_SECONDS = 10
GIVE_UP_AFTER = timedelta(days=1)
SHORTEST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(hours=1)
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
        Delivery.objects.create(notice=notice, channel=channel)
        job_request(team_id, deliver, channel.pk)


def told(team_id: UUID, topic: Topic, key: str) -> bool:
    return Notice.objects.filter(team=team_id, key=_digest(f"{topic}/{key}")).exists()


def deliver(lease: Lease) -> None:
    """A channel's messages go in order, so one that fails holds back the rest until it is given up."""
    pending = Delivery.objects.filter(channel=UUID(lease.job.argument), is_pending=True)
    while delivery := pending.select_related("notice", "channel").order_by("pk").first():
        error = refusal(delivery.channel.address) or _attempt(delivery.channel, delivery.notice)
        age = timezone.now() - delivery.notice.created_at
        will_retry = bool(error) and age < GIVE_UP_AFTER
        with lease.held():
            sent_at = None if error else timezone.now()
            pending.filter(pk=delivery.pk).update(error=error, sent_at=sent_at, is_pending=will_retry)
        if will_retry:
            raise Postponed(min(max(age, SHORTEST_WAIT), LONGEST_WAIT))


def _attempt(channel: Channel, notice: Notice) -> str:
    """What went wrong, in words that hold neither the webhook's secret nor its answer."""
    link = settings.BASE_URL + notice.path
    try:
        if channel.is_webhook:
            text = f"*{_literal(notice.subject)}*\n{_literal(notice.text)}\n<{link}|Open in Vacancy>"
            return _post(channel.address, text)
        subject = " ".join(notice.subject.split())[:200]
        send_mail(f"[Vacancy] {subject}", f"{notice.text}\n\n{link}\n", None, [channel.address])
    except (OSError, ValueError) as error:
        return f"It could not be reached ({type(error.__cause__ or error).__name__})."
    return ""


def _post(url: str, text: str) -> str:
    body, headers = json.dumps({"text": text}).encode(), {"Content-Type": "application/json"}
    status = http.post(url, body, headers, TIMEOUT_SECONDS).status
    return "" if 200 <= status < 300 else f"It answered HTTP {status}."


def _literal(text: str) -> str:
    """Slack reads mentions and links between angle brackets; Mattermost reads them after @ and ]."""
    return escape(text, quote=False).replace("@", "@\N{ZERO WIDTH SPACE}").replace("](", "] (")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
