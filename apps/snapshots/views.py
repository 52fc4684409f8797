"""The pages of one snapshot. They read stored results and compute nothing large."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils.http import urlencode

from apps.clusters.access import fetch_ready
from apps.snapshots.change_forms import change_menu
from apps.snapshots.focus import Focus
from apps.snapshots.frame import page_of, picture_response, render_tab
from apps.snapshots.node_rows import NodeRow
from apps.snapshots.stored import late_shape_job, parts_of
from apps.snapshots.tetris import Slider, Tetris
from apps.teams.access import MemberRequest, Rule, access
from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.review.branches import branches
from vacancy.review.wells.survey import Survey


@access(Rule.VIEWER)
def detail(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    viewing = Viewing(request, snapshot_id)
    report, focus = viewing.snapshot.report, viewing.focus
    offered = [(name, total) for name, total in report.cluster.resources.items() if total.allocatable]
    carried = {
        "workload": focus.workload,
        "resource": request.GET.get("resource"),
        "group": request.GET.get("group"),
    }
    return viewing.render(
        "detail",
        resources=sorted(offered, key=lambda item: (item[0] != CPU, item[0] != MEMORY)),
        problems=page_of(request, report.problems, "problems", 8),
        pending=page_of(request, list(enumerate(report.shapes)), "pending", 10),
        risks=page_of(request, branches(report.risks, len(report.risks)), "risks", 10),
        gaps=page_of(request, report.gaps, "gaps", 20),
        tetris=viewing.tetris,
        slider=Slider.around(viewing.snapshot),
        carried=urlencode({name: value for name, value in carried.items() if value}),
        picture=reverse("snapshots:picture", args=[snapshot_id]),
        menu=change_menu(viewing.survey, focus),
    )


@access(Rule.VIEWER)
def picture(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    viewing = Viewing(request, snapshot_id)
    return picture_response(viewing.tetris.board, str(viewing.snapshot))


@access(Rule.VIEWER)
def nodes(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    viewing, words = Viewing(request, snapshot_id), request.GET.get("q", "").strip()
    rows = [NodeRow(viewing.survey, row) for row in viewing.survey.nearest]
    page = page_of(request, [row for row in rows if row.matches(words)] if words else rows, "page", 50)
    return viewing.render("nodes", rows=page)


@access(Rule.VIEWER)
def node(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    """Without a name, the nearest miss."""
    viewing = Viewing(request, snapshot_id)
    survey, name = viewing.survey, request.GET.get("name")
    row = next((row for row in survey.nearest if name in (None, survey.nodes.names[row])), None)
    if row is None:
        raise Http404
    columns = [each for each in dict.fromkeys([CPU, MEMORY, survey.resource]) if each != PODS]
    tenants = [
        (tenant, [(each, tenant.requests.get(each, 0), tenant.used.get(each)) for each in columns])
        for tenant in sorted(survey.tenants(row), key=lambda tenant: -tenant.requests.get(survey.resource, 0))
    ]
    kept = [each for each in viewing.snapshot.report.autoscaler.kept if each.node == survey.nodes.names[row]]
    page = page_of(request, tenants, "page", 250)
    return viewing.render(
        "node",
        tab="snapshots:nodes",
        node=NodeRow(survey, row),
        columns=columns,
        tenants=page,
        kept=next(iter(kept), None),
    )


@access(Rule.VIEWER)
def autoscaler(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_ready(request, snapshot_id)
    autoscaling = snapshot.report.autoscaler
    return render_tab(
        request,
        snapshot,
        "autoscaler",
        autoscaler=autoscaling,
        groups=page_of(request, autoscaling.groups, "groups", 30),
        prospects=page_of(request, autoscaling.prospects, "prospects", 5),
        kept_nodes=page_of(request, autoscaling.kept, "kept", 25),
    )


class Viewing:
    """A snapshot's nodes, seen by the pod that the URL chooses."""

    def __init__(self, request: MemberRequest, snapshot_id: UUID) -> None:
        self.request = request
        self.snapshot = fetch_ready(request, snapshot_id)
        self.focus = Focus(self.snapshot.report, request.GET)
        self.job = late_shape_job(self.snapshot, self.focus.shape)
        shape = self.focus.shape if not self.job or self.job.is_done else None
        self.survey = Survey(parts_of(self.snapshot, self.job), shape, request.GET.get("resource", ""))
        self.tetris = Tetris(self.survey, request.GET, self.focus.workload)

    def render(self, template: str, **context: Any) -> HttpResponse:
        shape = "none" if self.focus.shape is None else self.focus.shape
        node_link = f"{reverse('snapshots:node', args=[self.snapshot.pk])}?shape={shape}&name="
        shared = {
            "focus": self.focus,
            "job": self.job,
            "node_link": node_link,
            "caveats": self.survey.caveats,
        }
        return render_tab(self.request, self.snapshot, template, **shared, **context)
