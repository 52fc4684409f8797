"""Each account reads and types times in its own zone."""

from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from apps.teams.access import NEEDS_SIGN_IN, declared_rule


@cache
def zone_choices() -> list[tuple[str, str]]:
    places = sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return [(name, name.replace("_", " ")) for name in ("UTC", *places)]


def chosen_zone(request: HttpRequest) -> str:
    """The zone that the page's address asks for, or else the account's; empty if neither says."""
    asked = request.GET.get("zone", "")
    return asked if asked in dict(zone_choices()) else getattr(request.user, "time_zone", "")


class ZoneMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with timezone.override(None):
            return self.get_response(request)

    def process_view(self, request: HttpRequest, *_: object) -> None:
        if declared_rule(request) in NEEDS_SIGN_IN and (zone := chosen_zone(request)):
            timezone.activate(zone)
