"""Tell a team something once, through each of its channels, however many attempts that takes."""

import re
from datetime import timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.utils import timezone

from apps import http
from apps.jobs.leases import Lease, Postponed
from apps.jobs.queue import job_request
from apps.notifications.messages import as_chat, as_email, as_json, signed
from apps.notifications.models import Channel, Delivery, Format, Notice, Topic

TIMEOUT_SECONDS = 10
UNUSABLE = (400, 413, 422)  # this message is at fault, and must not hold back the next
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


def notify(topic: Topic, notice: Notice) -> None:
    """It is noted even if nobody listens, so that a channel added later hears no old news."""
    announce([channel for channel in notice.team.channels.all() if topic in channel.topics], notice)


@transaction.atomic
def announce(channels: list[Channel], notice: Notice) -> None:
    # One at a time for each team, so that deliveries are numbered in order and two clusters cannot deadlock.
    present = list(notice.team.channels.select_for_update(no_key=True))
    notice.key = notice.key or uuid4().hex
    if not notice.team.notices.filter(key=notice.key).exists():
        notice.save()
        for channel in (each for each in channels if each in present):
            Delivery.objects.create(notice=notice, channel=channel)
            job_request(notice.team_id, deliver, channel.pk)


def deliver(lease: Lease) -> None:
    """A channel's messages go in order, so one that fails holds back the rest until it is given up."""
    pending = Delivery.objects.filter(channel=UUID(lease.job.argument), is_pending=True)
    while delivery := pending.select_related("notice", "channel").order_by("pk").first():
        error, is_final = _attempt(delivery.channel, delivery.notice)
        age = timezone.now() - delivery.notice.created_at
        will_retry = not is_final and age < GIVE_UP_AFTER
        with lease.held():
            sent_at = None if error else timezone.now()
            pending.filter(pk=delivery.pk).update(error=error, sent_at=sent_at, is_pending=will_retry)
        if will_retry:
            raise Postponed(min(max(age, SHORTEST_WAIT), LONGEST_WAIT))


def _attempt(channel: Channel, notice: Notice) -> tuple[str, bool]:
    """What went wrong, without the webhook's secret or its answer, and whether another try is pointless."""
    if reason := refusal(channel.address):
        return reason, False
    try:
        if not channel.is_webhook:
            send_mail(*as_email(notice), None, [channel.address])
        elif (status := _post(channel, notice)) >= 300:
            return f"It answered HTTP {status}.", status in UNUSABLE
    except (OSError, ValueError) as error:
        return f"It could not be reached ({type(error.__cause__ or error).__name__}).", False
    return "", True


def _post(channel: Channel, notice: Notice) -> int:
    headers = {"Content-Type": "application/json"}
    body = as_json(notice) if channel.format == Format.JSON else as_chat(notice)
    if channel.format == Format.JSON:
        headers |= signed(channel.signing_secret, notice.key, timezone.now(), body)
    return http.post(channel.address, body, headers, TIMEOUT_SECONDS).status
