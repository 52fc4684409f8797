"""A postmortem as a download, for pages and for the API."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from apps.export.formats import FORMATS
from apps.incidents.models import Incident
from apps.postmortems.writing import WorkingCopy
from apps.teams.audit import audit


def postmortem_export(incident: Incident, suffix: str, number: int | None, actor: str) -> HttpResponse:
    if suffix not in FORMATS:
        raise Http404
    document = (
        WorkingCopy(incident).document
        if number is None
        else get_object_or_404(incident.publications, number=number).document
    )
    name = f"{slugify(document.title)[:80]}-{'draft' if number is None else f'v{number}'}.{suffix}"
    audit(incident.cluster.team, actor, "postmortem.exported", name)
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(FORMATS[suffix].render(document), FORMATS[suffix].media_type, headers=headers)
