"""Getting an incident for a view, in the time zone that its reader is viewing."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.incidents.following import catch_up
from apps.incidents.models import Incident
from apps.jobs.queue import jobs_for
from apps.teams.access import MemberRequest, fetch
from apps.teams.zones import chosen_zone

View = Callable[..., HttpResponse]


def with_incident(view: View) -> View:
    """Turn `incident_id` into the incident."""

    @wraps(view)
    def fetched(request: MemberRequest, incident_id: UUID, **arguments: Any) -> HttpResponse:
        incident = fetch(request, Incident.objects.select_related("cluster"), pk=incident_id)
        with timezone.override(chosen_zone(request) or incident.zone):
            return view(request, incident, **arguments)

    return fetched


def with_record(view: View) -> View:
    """The same, for a view that must wait until a worker has read the incident's snapshots."""

    @wraps(view)
    def recorded(request: MemberRequest, incident: Incident, **arguments: Any) -> HttpResponse:
        if hasattr(incident, "record"):
            return view(request, incident, **arguments)
        job = jobs_for(catch_up, incident.pk).first()
        return render(request, "incidents/waiting.html", {"incident": incident, "job": job})

    return with_incident(recorded)
