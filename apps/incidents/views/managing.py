"""What members do to an incident."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.forms import BaseForm
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.clusters.models import lock_cluster
from apps.incidents.access import with_incident, with_record
from apps.incidents.following import catch_up_soon
from apps.incidents.forms import AppliedForm, IncidentForm, NoteForm, ShareForm
from apps.incidents.models import AppliedRemedy, Incident, Note
from apps.incidents.refreshing import refresh
from apps.incidents.sharing import link_issue
from apps.jobs.queue import job_request
from apps.teams.access import MemberRequest, Rule, access, submitted
from apps.teams.audit import audit

OVERRIDE_LENGTH = timedelta(days=7)


def form_page(
    request: MemberRequest, incident: Incident, form: BaseForm, heading: str, **more: Any
) -> HttpResponse:
    return render(
        request, "incidents/form.html", {"incident": incident, "form": form, "heading": heading, **more}
    )


@access(Rule.EDITOR)
@with_incident
def edit(request: MemberRequest, incident: Incident) -> HttpResponse:
    form = IncidentForm(submitted(request), incident)
    if not form.is_valid():
        return render(request, "incidents/edit.html", {"incident": incident, "form": form})
    with transaction.atomic():
        lock_cluster(incident.cluster_id)
        row = Incident.objects.filter(pk=incident.pk)
        row.update(**form.changes())
        incident.touch()
        catch_up_soon(row)
    return redirect(incident)


@access(Rule.EDITOR)
@require_POST
@with_incident
@transaction.atomic
def extend(request: MemberRequest, incident: Incident) -> HttpResponse:
    lock_cluster(incident.cluster_id)
    if last := incident.aftermath().first():
        row = Incident.objects.filter(pk=incident.pk)
        row.update(extended_until=last.captured_at)
        catch_up_soon(row)
    return redirect(incident)


@access(Rule.EDITOR)
@require_POST
@with_incident
def reanalyse(request: MemberRequest, incident: Incident) -> HttpResponse:
    job_request(request.team.pk, refresh, incident.pk)
    return redirect(incident)


@access(Rule.OWNER)
@require_POST
@with_incident
def delete(request: MemberRequest, incident: Incident) -> HttpResponse:
    audit(request.team, request.user, "incident.deleted", incident)
    incident.delete()
    messages.success(request, "The incident is deleted. Its snapshots remain.")
    return redirect("incidents:list", request.team.pk)


@access(Rule.EDITOR)
@with_incident
def write_note(request: MemberRequest, incident: Incident, note_id: int | None = None) -> HttpResponse:
    new = Note(incident=incident, author=str(request.user))
    note = get_object_or_404(incident.notes, pk=note_id) if note_id else new
    form = NoteForm(submitted(request), note)
    if note_id and "delete" in request.POST:
        audit(request.team, request.user, "incident.note_deleted", incident)
        note.delete()
    elif form.is_valid():
        form.save()
    else:
        heading = "Edit a note" if note_id else "Add a note"
        intro = "It goes on the timeline and into the postmortem."
        return form_page(request, incident, form, heading, intro=intro, is_deletable=bool(note_id))
    incident.touch()
    return back_to_timeline(request, incident)


def back_to_timeline(request: MemberRequest, incident: Incident) -> HttpResponse:
    """In the zone that it was being viewed in."""
    zone = {"zone": request.GET["zone"]} if "zone" in request.GET else None
    return redirect(reverse("incidents:timeline", args=[incident.pk], query=zone))


@access(Rule.EDITOR)
@with_record
def apply_remedy(request: MemberRequest, incident: Incident, applied_id: int | None = None) -> HttpResponse:
    new = AppliedRemedy(incident=incident, author=str(request.user))
    applied = get_object_or_404(incident.applied, pk=applied_id) if applied_id else new
    form = AppliedForm(submitted(request), applied, request.team, _suggested(request, incident))
    if applied_id and "delete" in request.POST:
        audit(request.team, request.user, "incident.remedy_deleted", applied)
        applied.delete()
    elif form.is_valid():
        action = "incident.remedy_changed" if applied_id else "incident.remedy_applied"
        audit(request.team, request.user, action, form.save())
    else:
        heading = "Edit a recorded remedy" if applied_id else "Mark a remedy as applied"
        intro = "It goes on the timeline, and the next snapshot checks it."
        return form_page(request, incident, form, heading, intro=intro, is_deletable=bool(applied_id))
    incident.touch()
    return redirect(incident)


def _suggested(request: MemberRequest, incident: Incident) -> dict[str, object]:
    """The remedy is named by its words, since a new snapshot may reorder the list."""
    summary, latest = request.GET.get("remedy", ""), incident.record.history.latest
    remedy = next((each for each in (latest.remedies if latest else ()) if each.summary == summary), None)
    initial: dict[str, object] = {
        "summary": summary,
        "owner": request.user,
        "expires_at": timezone.now() + OVERRIDE_LENGTH,
    }
    return initial | ({"temporary": remedy.temporary, "undo": "\n".join(remedy.undo)} if remedy else {})


@access(Rule.EDITOR)
@require_POST
@with_incident
def undo_remedy(request: MemberRequest, incident: Incident, applied_id: int) -> HttpResponse:
    applied = get_object_or_404(incident.applied, pk=applied_id)
    applied.undone_at = applied.undone_at or timezone.now()
    applied.save(update_fields=["undone_at"])
    incident.touch()
    return redirect(incident)


@access(Rule.EDITOR)
@with_incident
def share(request: MemberRequest, incident: Incident) -> HttpResponse:
    form, address = ShareForm(submitted(request)), ""
    if form.is_valid():
        address = link_issue(incident, timedelta(days=form.cleaned_data["days"]), request.user)
    links = incident.links.filter(expires_at__gt=timezone.now())
    response = render(
        request,
        "incidents/share.html",
        {"incident": incident, "form": form, "address": address, "links": links},
    )
    response["Cache-Control"] = "no-store"
    return response


@access(Rule.EDITOR)
@require_POST
@with_incident
def revoke(request: MemberRequest, incident: Incident, link_id: int) -> HttpResponse:
    get_object_or_404(incident.links, pk=link_id).delete()
    audit(request.team, request.user, "incident.link_revoked", incident)
    messages.success(request, "The link no longer opens anything.")
    return redirect("incidents:share", incident.pk)
