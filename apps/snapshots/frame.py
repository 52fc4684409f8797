"""What the responses of a snapshot's tabs share."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

from apps.clusters.models import Snapshot
from apps.export.figures.tetris import tetris_svg
from vacancy.review.wells.view import Board

T = TypeVar("T")
_FOCUS = ("problem", "workload", "shape", "resource")
TABS = {
    "snapshots:detail": "Diagnosis",
    "snapshots:nodes": "Nodes",
    "snapshots:autoscaler": "Autoscaler",
    "snapshots:whatif": "What if",
    "snapshots:readiness": "Readiness",
}


def render_tab(request: HttpRequest, snapshot: Snapshot, template: str, **context: Any) -> HttpResponse:
    shared = {"snapshot": snapshot, "report": snapshot.report, "tabs": TABS, "tab": f"snapshots:{template}"}
    # The chosen pod follows the reader from tab to tab.
    shared["chosen"] = urlencode({name: request.GET[name] for name in _FOCUS if name in request.GET})
    return render(request, f"snapshots/{template}.html", shared | context)


def picture_response(board: Board, source: str) -> HttpResponse:
    return HttpResponse(
        tetris_svg(board, source, most_columns=8), content_type="image/svg+xml; charset=utf-8"
    )


def page_of(request: HttpRequest, items: Sequence[T], parameter: str, size: int) -> Page[T]:
    return Paginator(items, size).get_page(request.GET.get(parameter))
