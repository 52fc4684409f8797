"""Capacity and reliability for a team or one cluster: as pages, CSV and a monthly PDF."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from django import forms
from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from apps.clusters.views.clusters import fetch_cluster
from apps.export.formats import FORMATS
from apps.history import reliability_charts
from apps.history.capacity_charts import capacity_charts
from apps.history.charts import Chart, spreadsheet
from apps.history.history import History
from apps.history.monthly import month_span, monthly_document, months_of
from apps.history.overview import incident_marks, standings
from apps.history.scope import EARLIEST, LATEST, RESOURCE_NAMES, Scope, ScopeForm
from apps.teams.access import MemberRequest, Rule, access, fetch_team
from apps.teams.audit import audit
from vacancy.capacity.rollup import CUTS

RANGES = {"1": "Day", "7": "Week", "30": "30 days", "90": "90 days", "365": "Year"}
MOST_INCIDENTS = 20


class Option(NamedTuple):
    label: str
    url: str
    current: bool


class MonthForm(forms.Form):
    month = forms.DateField(input_formats=["%Y-%m"])


@access(Rule.VIEWER)
def capacity(request: MemberRequest, **owner: UUID) -> HttpResponse:
    form, scope = _scope(request, **owner)
    history = History(scope, ("whole", scope.by))
    return _respond(request, form, history, "capacity", capacity_charts)


@access(Rule.VIEWER)
def reliability(request: MemberRequest, **owner: UUID) -> HttpResponse:
    form, scope = _scope(request, **owner)
    history = History(replace(scope, name=""), reliability_charts.FIELDS)
    return _respond(request, form, history, "reliability", reliability_charts.reliability_charts)


@access(Rule.VIEWER)
def monthly(request: MemberRequest, **owner: UUID) -> HttpResponse:
    _, scope = _scope(request, **owner)
    form = MonthForm(request.GET or {"month": f"{scope.span.last_day:%Y-%m}"})
    if not form.is_valid() or not EARLIEST <= form.cleaned_data["month"] <= LATEST:
        raise BadRequest("Name the month as in ?month=2026-03.")
    month, pdf = form.cleaned_data["month"], FORMATS["pdf"]
    document = monthly_document(Scope(scope.team, scope.cluster, scope.clusters, month_span(month)))
    audit(scope.team, request.user, "history.exported", document.title)
    return _download(pdf.render(document), pdf.media_type, scope, f"capacity-{month:%Y-%m}.pdf")


def _scope(request: MemberRequest, **owner: UUID) -> tuple[ScopeForm, Scope]:
    form = ScopeForm(request.GET)
    if "team_id" in owner:
        return form, form.scope(fetch_team(request, owner["team_id"]), None)
    cluster = fetch_cluster(request, owner["cluster_id"])
    return form, form.scope(request.team, cluster)


def _respond(
    request: MemberRequest,
    form: ScopeForm,
    history: History,
    view: str,
    draw: Callable[[History], Iterator[Chart]],
) -> HttpResponse:
    scope = history.scope
    if (slug := request.GET.get("csv")) and form.is_valid():
        return _csv(history, slug, draw(history))
    context = {
        "form": form,
        "scope": scope,
        "history": history,
        "cluster": scope.cluster,
        "charts": [(chart, scope.url(view, csv=chart.slug)) for chart in draw(history)],
        "marks": incident_marks(history),
        "incidents": history.incidents[::-1][:MOST_INCIDENTS],
        "standings": standings(history) if view == "capacity" else [],
        "supply": view == "capacity",
        "months": months_of(scope.span),
        "urls": {page: scope.url(page, name="") for page in ("capacity", "reliability")},
        **_options(scope, view),
    }
    return render(request, f"history/{view}.html", context, status=200 if form.is_valid() else 400)


def _options(scope: Scope, view: str) -> dict[str, list[Option]]:
    chosen = dict(scope.range_query)
    days = "" if "start" in chosen else chosen.get("days", "30")
    return {
        "ranges": [
            Option(label, scope.url(view, days=key, start="", end=""), key == days)
            for key, label in RANGES.items()
        ],
        "resources": [
            Option(label[0].upper() + label[1:], scope.url(view, resource=key), key == scope.resource)
            for key, label in RESOURCE_NAMES.items()
        ],
        "cuts": [
            Option(f"{cut.capitalize()}s", scope.url(view, by=cut, name=""), cut == scope.by) for cut in CUTS
        ],
    }


def _csv(history: History, slug: str, charts: Iterator[Chart]) -> HttpResponse:
    if not (chart := next((chart for chart in charts if chart.slug == slug), None)):
        raise Http404
    name = f"{slugify(chart.title)}-{history.scope.span.last_day}.csv"
    return _download(spreadsheet(chart, history.generated), "text/csv; charset=utf-8", history.scope, name)


def _download(content: bytes, media_type: str, scope: Scope, name: str) -> HttpResponse:
    prefix = slugify(f"{scope.cluster or scope.team} {scope.name}") or "vacancy"
    disposition = content_disposition_header(True, f"{prefix}-{name}") or ""
    return HttpResponse(content, content_type=media_type, headers={"Content-Disposition": disposition})
