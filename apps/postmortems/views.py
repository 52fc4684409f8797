from difflib import SequenceMatcher
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.http import require_POST, require_safe
from msgspec.structs import replace

from apps.export.document import Document, Section
from apps.export.formats import FORMATS
from apps.export.html import fragment
from apps.export.layout import Layout
from apps.export.tree import Node
from apps.incidents.access import with_incident, with_record
from apps.incidents.models import Incident
from apps.incidents.views.managing import form_page
from apps.postmortems.exporting import postmortem_export
from apps.postmortems.forms import ActionForm, SectionForm
from apps.postmortems.models import LONGEST_SECTION, ActionItem, Publication
from apps.postmortems.writing import Basis, Conflict, WorkingCopy
from apps.teams.access import MemberRequest, Rule, access, submitted
from apps.teams.audit import audit
from vacancy.postmortem.draft import PROSE, TITLES


def _html(nodes: list[Node]) -> SafeString:
    return mark_safe(fragment(nodes))


def _reading(incident: Incident, document: Document) -> dict[str, Any]:
    layout = Layout(document)
    return {
        "incident": incident,
        "document": document,
        "sections": [(section, _html(layout.sections[section.key])) for section in document.sections],
        "appendix": _html(layout.appendix()),
        "prompts": sum(node.kind == "prompt" for nodes in layout.sections.values() for node in nodes),
        "formats": FORMATS,
        "versions": incident.publications.defer("data"),
    }


@access(Rule.VIEWER)
@require_safe
@with_record
def detail(request: MemberRequest, incident: Incident) -> HttpResponse:
    copy = WorkingCopy(incident)
    context = _reading(incident, copy.document) | {
        "editable": PROSE,
        "edited": copy.edits,
        "moved_on": [key for key in PROSE if copy.has_newer_draft(key)],
        "fingerprint": copy.fingerprint,
    }
    return render(request, "postmortems/detail.html", context)


@access(Rule.VIEWER)
@require_safe
@with_incident
def version(request: MemberRequest, incident: Incident, number: int) -> HttpResponse:
    publication = get_object_or_404(incident.publications, number=number)
    return render(
        request,
        "postmortems/detail.html",
        _reading(incident, publication.document) | {"publication": publication},
    )


@access(Rule.EDITOR)
@require_POST
@with_record
def publish(request: MemberRequest, incident: Incident) -> HttpResponse:
    copy = WorkingCopy(incident)
    if request.POST.get("fingerprint", copy.fingerprint) != copy.fingerprint:
        messages.warning(
            request, "Nothing was published, because the text changed after you opened it. Read it again."
        )
        return redirect("postmortems:detail", incident.pk)
    publication: Publication = copy.publish(request.user)
    audit(request.team, request.user, "postmortem.published", publication)
    return redirect(publication)


@access(Rule.VIEWER)
@require_safe
@with_record
def export(
    request: MemberRequest, incident: Incident, suffix: str, number: int | None = None
) -> HttpResponse:
    return postmortem_export(incident, suffix, number, request.user.email)


def _previewed(copy: WorkingCopy, section: str, markdown: str, basis: Basis | None = None) -> SafeString:
    exhibits = (basis.exhibits if basis else {}) | copy.document.exhibits
    layout = Layout(replace(copy.document, sections=[Section(section, "", markdown)], exhibits=exhibits))
    return _html([*layout.sections[section], *layout.appendix()])


@access(Rule.EDITOR)
@with_record
def edit(request: MemberRequest, incident: Incident, section: str) -> HttpResponse:
    if section not in PROSE:
        raise Http404
    copy = WorkingCopy(incident)
    initial = {"markdown": copy.text(section), "base": copy.number(section), "basis": copy.basis(section)}
    form = SectionForm(submitted(request), initial=initial)
    if not form.is_valid():
        return _editor(request, copy, section, form)
    markdown, basis = form.cleaned_data["markdown"], form.cleaned_data["basis"] or copy.basis(section)
    if "preview" in request.POST:
        return HttpResponse(_previewed(copy, section, markdown, basis))
    try:
        _save(request, copy, section, markdown, form.cleaned_data["base"], basis)
    except Conflict:
        return _conflict(request, WorkingCopy(incident), section, markdown, basis)
    return redirect(f"{reverse('postmortems:detail', args=[incident.pk])}#{section}")


def _save(
    request: MemberRequest, copy: WorkingCopy, section: str, typed: str, base: int, basis: Basis
) -> None:
    chosen, chosen_basis = _chosen_text(request, copy, section, typed, basis)
    if "restore" in request.POST and typed not in (copy.text(section), chosen):
        copy.save(section, typed, base, request.user, basis)
        copy, base = WorkingCopy(copy.incident), base + 1
        messages.info(request, f"What you had typed is kept as revision {base} of the section.")
    copy.save(section, chosen, base, request.user, chosen_basis)
    if chosen is not None and chosen_basis.draft != copy.drafted[section]:
        messages.warning(
            request, "Saved, but the draft has changed since that text was begun. Check its figures."
        )


def _chosen_text(
    request: MemberRequest, copy: WorkingCopy, section: str, typed: str, basis: Basis
) -> tuple[str | None, Basis]:
    restore = request.POST.get("restore", "")
    if not restore:
        return None if typed in (basis.draft, copy.drafted[section]) else typed, basis
    revisions = copy.incident.revisions.filter(section=section, follows_draft=False)
    revision = next((each for each in revisions if str(each.number) == restore), None)
    return (revision.markdown, Basis(revision.draft, revision.exhibits)) if revision else (None, basis)


def _editor(
    request: MemberRequest, copy: WorkingCopy, section: str, form: SectionForm, **more: Any
) -> HttpResponse:
    context = {
        "incident": copy.incident,
        "section": section,
        "heading": TITLES[section],
        "form": form,
        "preview": _previewed(copy, section, (form["markdown"].value() or "")[:LONGEST_SECTION]),
        "is_edited": section in copy.edits,
        "draft_changes": _changes(copy.edits[section].draft, copy.drafted[section])
        if copy.has_newer_draft(section)
        else [],
        "revisions": copy.incident.revisions.filter(section=section)[:50],
    }
    return render(request, "postmortems/edit.html", context | more)


def _conflict(
    request: MemberRequest, copy: WorkingCopy, section: str, mine: str, basis: Basis
) -> HttpResponse:
    """The author's text stays in the form, now based on the revision that they are shown."""
    form = SectionForm(initial={"markdown": mine, "base": copy.number(section), "basis": basis})
    response = _editor(
        request,
        copy,
        section,
        form,
        theirs=copy.latest.get(section),
        differences=_changes(copy.text(section), mine),
    )
    response.status_code = HTTPStatus.CONFLICT
    return response


def _changes(old: str, new: str) -> list[tuple[str, str]]:
    """The lines that differ, as pairs of what was there and what is."""
    before, after = old.splitlines(), new.splitlines()
    steps = SequenceMatcher(None, before, after).get_opcodes()
    return [("\n".join(before[a:b]), "\n".join(after[c:d])) for step, a, b, c, d in steps if step != "equal"]


@access(Rule.VIEWER)
@require_safe
@with_record
def actions(request: MemberRequest, incident: Incident) -> HttpResponse:
    context = {"incident": incident, "items": incident.action_items.select_related("owner")}
    overrides = [each for each in incident.applied.select_related("owner") if each.is_in_force]
    return render(request, "postmortems/actions.html", context | {"overrides": overrides})


@access(Rule.EDITOR)
@with_incident
def edit_action(request: MemberRequest, incident: Incident, item_id: int | None = None) -> HttpResponse:
    item = (
        ActionItem(incident=incident)
        if item_id is None
        else get_object_or_404(incident.action_items, pk=item_id)
    )
    form = ActionForm(submitted(request), item, request.team)
    if not form.is_valid():
        return form_page(
            request,
            incident,
            form,
            "Edit an action item" if item_id else "Add an action item",
            back=item.get_absolute_url(),
        )
    return redirect(form.save())
