"""Signing in relies on a mail server or an identity provider, and either can be down."""

import logging
from http import HTTPStatus

from allauth.account.forms import ResetPasswordForm
from django.core.mail import get_connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from apps.teams.access import Rule, declared_rule

logger = logging.getLogger(__name__)


class MailCheckingResetForm(ResetPasswordForm):  # type: ignore[misc]
    def save(self, request: HttpRequest, **options: object) -> str:
        """Reach the mail server whatever the address, or an outage would show which ones have accounts."""
        with get_connection():
            pass
        return str(super().save(request, **options))


class OutagesMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        # The errors of both smtplib and requests are OSErrors.
        if declared_rule(request) is not Rule.ACCOUNT or not isinstance(error, OSError):
            return None
        logger.warning("A service that signing in needs has failed: %s", error)
        service = "The single sign-on provider" if "/oidc/" in request.path else "The mail server"
        reason = (
            f"{service} is not answering. Try again in a few minutes, "
            "or ask this server's operator for a sign-in link."
        )
        return render(request, "refused.html", {"reason": reason}, status=HTTPStatus.SERVICE_UNAVAILABLE)
