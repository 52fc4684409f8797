"""The commander's page, for members and for whoever holds a link."""

import threading
import time
from functools import lru_cache
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.http import require_safe

from apps.incidents.access import with_record
from apps.incidents.models import Incident, SharedLink, Status
from apps.incidents.telling import shared_story_of, story_of
from apps.teams.access import MemberRequest, Rule, access
from apps.teams.models import secret_digest
from vacancy.postmortem.briefing import brief
from vacancy.postmortem.harm import title
from vacancy.postmortem.story import Story
from vacancy.timeline.clock import Clock
from vacancy.timeline.people import aftermath_of

_rendering = threading.Lock()


@access(Rule.VIEWER)
@require_safe
@with_record
def detail(request: MemberRequest, incident: Incident) -> HttpResponse:
    story = story_of(incident)
    applied = [
        (each, aftermath_of(each.at, story.history, story.clock))
        for each in incident.applied.select_related("owner")
    ]
    extra = {
        "applied": applied,
        "board": incident.record.boards.current,
        "snapshot_id": story.diagnosis.snapshot,
    }
    return render(request, "incidents/detail.html", _context(incident, story) | extra)


@access(Rule.LINK)
@require_safe
def shared(request: HttpRequest, token: str) -> HttpResponse:
    links = SharedLink.objects.live().filter(digest=secret_digest(token), incident__record__isnull=False)
    found = links.values_list("incident", "incident__edition").first()
    if found is None:
        return render(request, "incidents/no_link.html", status=HTTPStatus.NOT_FOUND)
    # Everyone in the channel opens the link in the same moment. One of them renders it.
    with _rendering:
        return HttpResponse(_shared_page(*found, int(time.time() // 30)))


@lru_cache(maxsize=32)
def _shared_page(incident_id: UUID, _edition: int, _period: int) -> str:
    """Rendered without the request, so that it is the same for every visitor."""
    incident = Incident.objects.select_related("cluster", "record").filter(pk=incident_id).first()
    if incident is None:
        raise Http404
    story = shared_story_of(incident)
    # A title that someone typed could name anything.
    extra = {"board": incident.record.boards.shared, "title": title(story)}
    with timezone.override(incident.zone):
        return render_to_string("incidents/shared.html", _context(incident, story) | extra)


def _context(incident: Incident, story: Story) -> dict[str, Any]:
    briefing = brief(story, closed=incident.status == Status.CLOSED)
    now, clock = timezone.now(), Clock(story.clock.zone, briefing.captured_at)
    as_of = f"{clock.date(briefing.captured_at)}, {clock.time(briefing.captured_at)} {clock.zone_name}"
    return {
        "incident": incident,
        "briefing": briefing,
        "is_stale": briefing.is_stale(now),
        "update": briefing.status_update(story.cluster, as_of, now),
        "cluster_name": story.cluster,
        "zone_name": story.clock.zone_name,
    }
