"""The sections of a team's pages."""

from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse


class Section(NamedTuple):
    label: str
    url_name: str  # takes the team's id
    namespaces: tuple[str, ...]  # the apps whose pages belong to it


class Link(NamedTuple):
    label: str
    url: str
    current: bool


SECTIONS = [
    Section("Clusters", "clusters:list", ("clusters", "snapshots", "retention")),
    Section("Incidents", "incidents:list", ("incidents", "postmortems")),
    Section("Capacity", "history:team_capacity", ("history", "rightsizing", "notifications")),
    Section("Team", "teams:members", ("teams",)),
]


def navigation(request: HttpRequest) -> dict[str, Any]:
    team = getattr(request, "team", None)
    if not team or not request.resolver_match:
        return {"navigation": []}
    here = request.resolver_match.namespace
    links = [Link(label, reverse(name, args=[team.pk]), here in apps) for label, name, apps in SECTIONS]
    return {"navigation": links}
