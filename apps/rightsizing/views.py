"""Right-sizing pages. A plan belongs to a snapshot, so its link keeps its meaning."""

from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from apps.clusters.access import fetch_ready
from apps.clusters.jobs import job_start
from apps.clusters.models import Snapshot
from apps.clusters.views.clusters import fetch_cluster
from apps.history.records import Record
from apps.rightsizing.planning import plan_for
from apps.teams.access import MemberRequest, Rule, access, fetch_team
from vacancy.capacity.advice import Sizing
from vacancy.capacity.patches import script
from vacancy.capacity.plan import Plan
from vacancy.capacity.rollup import Room
from vacancy.cluster.quantity import CPU
from vacancy.review.codecs import BINARY

WORKLOADS_A_PAGE = 25


@access(Rule.VIEWER)
def team_clusters(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    newest = Snapshot.objects.ready().filter(cluster=OuterRef("pk")).values("pk")[:1]
    keys = team.clusters.annotate(newest=Subquery(newest)).values("newest")
    snapshots = Snapshot.objects.filter(pk__in=keys).select_related("cluster", "reading")
    rows = sorted(((snapshot, _cpu(snapshot)) for snapshot in snapshots), key=lambda row: -(row[1].idle or 0))
    return render(request, "rightsizing/clusters.html", {"rows": rows})


def _cpu(snapshot: Snapshot) -> Room:
    if not hasattr(snapshot, "reading"):
        return Room()
    return BINARY.decode(snapshot.reading.record, Record).capacity.cluster.resources.get(CPU, Room())


@access(Rule.VIEWER)
def newest(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    if snapshot := cluster.snapshots.ready().first():
        return redirect("rightsizing:plan", snapshot.pk)
    return render(request, "rightsizing/clusters.html", {"cluster": cluster})


@access(Rule.VIEWER, post=Rule.EDITOR)
def plan(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_ready(request, snapshot_id)
    job = job_start(snapshot, plan_for, again=request.method == "POST")
    if request.method == "POST":
        return redirect("rightsizing:plan", snapshot.pk)
    context = {"snapshot": snapshot, "cluster": snapshot.cluster, "job": job}
    if not job.is_done:
        return render(request, "rightsizing/plan.html", context)
    found = job.result("plan", Plan)
    if "download" in request.GET:
        headers = {"Content-Disposition": content_disposition_header(True, "rightsize.sh") or ""}
        return HttpResponse(
            script(found.patches), content_type="text/x-shellscript; charset=utf-8", headers=headers
        )
    return render(request, "rightsizing/plan.html", context | _workloads(request, found))


def _workloads(request: MemberRequest, plan: Plan) -> dict[str, object]:
    search, patches = (
        request.GET.get("q", "").strip(),
        {patch.workload: patch for patch in plan.patches},
    )
    matching = [sizing for sizing in plan.workloads if search.lower() in sizing.workload.lower()]
    page = Paginator(matching, WORKLOADS_A_PAGE).get_page(request.GET.get("page"))
    rows = [(sizing, _shared_reason(sizing), patches.get(sizing.workload)) for sizing in page]
    return {"plan": plan, "search": search, "page": page, "rows": rows}


def _shared_reason(sizing: Sizing) -> str:
    reasons = {advice.reason for advice in sizing.advice}
    return reasons.pop() if len(reasons) == 1 else ""
