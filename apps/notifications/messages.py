"""A notice as each kind of channel gets it."""

import hmac
import json
import secrets
from base64 import b64decode, b64encode
from datetime import UTC, datetime
from html import escape

from django.conf import settings

from apps.notifications.models import Notice
from vacancy.timeline.entry import stamp

SECRET_PREFIX = "whsec_"


def when(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y at %H:%M} UTC"


def as_email(notice: Notice) -> tuple[str, str]:
    subject = " ".join(notice.subject.split())[:200]
    return f"[Vacancy] {subject}", f"{notice.text}\n\n{when(notice.at)}\n{_link(notice)}\n"


def as_chat(notice: Notice) -> bytes:
    lines = (
        f"*{_literal(notice.subject)}*",
        _literal(notice.text),
        f"{when(notice.at)} · <{_link(notice)}|Open in Vacancy>",
    )
    return json.dumps({"text": "\n".join(lines)}).encode()


def as_json(notice: Notice) -> bytes:
    data = {"title": notice.subject, "text": notice.text, "url": _link(notice), **notice.facts}
    return json.dumps({"type": notice.event, "timestamp": stamp(notice.at), "data": data}).encode()


def new_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signed(secret: str, message_id: str, sent_at: datetime, body: bytes) -> dict[str, str]:
    """The headers of Standard Webhooks, which has verifiers in most languages."""
    seconds, key = int(sent_at.timestamp()), b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{seconds}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(seconds),
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }


def _link(notice: Notice) -> str:
    return str(settings.BASE_URL) + notice.path


def _literal(text: str) -> str:
    """Slack reads mentions and links between angle brackets; Mattermost reads them after @ and ]."""
    return escape(text, quote=False).replace("@", "@\N{ZERO WIDTH SPACE}").replace("](", "] (")
