"""The HTTP API: its parts, and how it refuses."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from apps.api import alerts, incidents, snapshots
from apps.api.tokens import Token

api = NinjaAPI(
    title="Vacancy",
    version="1",
    description="Upload snapshots, read reports and incidents, and receive alerts.",
    urls_namespace="api",
    auth=Token(),
)
for part in (snapshots, incidents, alerts):
    api.add_router("", part.router)


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, error: Any) -> HttpResponse:
    detail = "Send a valid token, as Authorization: Bearer TOKEN."
    response = api.create_response(request, {"detail": detail}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: Any) -> HttpResponse:
    detail = " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors)
    return api.create_response(request, {"detail": detail}, status=422)


@api.exception_handler(PermissionDenied)
def forbidden(request: HttpRequest, error: Any) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=403)
