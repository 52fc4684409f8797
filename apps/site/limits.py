"""Refuse a body that is too large before reading it, and say so when the disk or database is at fault."""

import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from apps.refusals import DISK_FULL, is_disk_full, refusal, too_large
from apps.teams.access import Rule, rule_for

logger = logging.getLogger(__name__)
MAY_UPLOAD = (Rule.EDITOR, Rule.TOKEN)


class ToDiskHandler(TemporaryFileUploadHandler):
    chunk_size = 2**20


class LimitsMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        rule = rule_for(view, request.method)
        limit = settings.MAX_UPLOAD_BYTES if rule in MAY_UPLOAD else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > limit:
            return refusal(request, too_large(limit), HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        # A token is checked in its view, and until then the body stays unread.
        return None if rule is Rule.TOKEN else self.read_form(request)

    def read_form(self, request: HttpRequest) -> HttpResponse | None:
        """The CSRF check would read it next, and report any failure as a missing token."""
        try:
            request.POST  # noqa: B018
        except (OSError, RequestDataTooBig, TooManyFilesSent) as error:
            request._mark_post_parse_error()  # type: ignore[attr-defined]
            if response := self.process_exception(request, error):
                return response
            raise
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        if isinstance(error, TooManyFilesSent):
            limit = settings.DATA_UPLOAD_MAX_NUMBER_FILES
            return refusal(request, f"Send at most {limit} files, or one zip or tar archive.", status)
        if isinstance(error, RequestDataTooBig):
            return refusal(request, "This is too much text for a form. Upload it as a file.", status)
        if is_disk_full(error):
            logger.error("The disk is full: %s", error)
            return refusal(request, DISK_FULL, HTTPStatus.INSUFFICIENT_STORAGE)
        if isinstance(error, OperationalError):
            logger.error("The database failed: %s", error)
            return refusal(
                request, "The database is not answering. Try again.", HTTPStatus.SERVICE_UNAVAILABLE
            )
        return None
