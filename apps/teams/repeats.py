"""A double click or a reload acts once, and gets the first answer again."""

import time
from typing import Any

import msgspec
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from apps.teams.access import NEEDS_SIGN_IN, declared_rule
from apps.teams.sealing import seal_for

UNDER_WAY = b""
UNDER_WAY_SECONDS, REMEMBERED_SECONDS = 60, 24 * 3600


class _Answer(msgspec.Struct):
    status: int
    headers: dict[str, str]
    content: bytes


class _Submission:
    """Django masks the CSRF token afresh for each page, so with the fields it names one submission.

    An answer can show a secret that is never stored. It is sealed with a key that only the same submission
    gives.
    """

    def __init__(self, request: HttpRequest) -> None:
        files = [(file.name, file.size) for _, each in request.FILES.lists() for file in each]
        sent = repr((request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files))
        self.slot = salted_hmac("vacancy.submission", sent, algorithm="sha256").hexdigest()
        self.seal = seal_for("vacancy.answer", sent)

    def claim(self) -> HttpResponse | None:
        """The first answer, once there is one, or None if this is the first request."""
        while not cache.add(self.slot, UNDER_WAY, UNDER_WAY_SECONDS):
            sealed = cache.get(self.slot)
            if sealed is None:  # the first request failed, or a full disk keeps the cache from writing
                return None
            if sealed != UNDER_WAY:
                answer = msgspec.msgpack.decode(self.seal.decrypt(sealed), type=_Answer)
                return HttpResponse(answer.content, status=answer.status, headers=answer.headers)
            time.sleep(0.1)
        return None

    def remember(self, response: HttpResponse) -> None:
        if response.status_code >= 400 or response.streaming:
            cache.touch(self.slot, 0)  # unlike delete, it does not raise when the database is the fault
            return
        answer = _Answer(response.status_code, dict(response.headers), response.content)
        cache.set(self.slot, self.seal.encrypt(msgspec.msgpack.encode(answer)), REMEMBERED_SECONDS)


class RepeatsMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        if not _is_from_a_form(request):
            return None
        submission = _Submission(request)
        first = submission.claim()
        if first is None:
            request.submission = submission  # type: ignore[attr-defined]
        elif first.has_header("Location"):
            messages.info(request, "That form was sent twice, and acted on once.")
        return first

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if submission := getattr(request, "submission", None):
            submission.remember(response)
        return response


def _is_from_a_form(request: HttpRequest) -> bool:
    """Previews change nothing, and a script that sends the cookie's unmasked token means each request."""
    return (
        request.method == "POST"
        and declared_rule(request) in NEEDS_SIGN_IN
        and "HX-Request" not in request.headers
        and len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH
    )
