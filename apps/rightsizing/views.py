"""Right-sizing pages. A plan belongs to a snapshot, so its link keeps its meaning."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import OuterRef, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from apps.clusters.access import fetch_ready
from apps.clusters.jobs import job_start
from apps.clusters.models import Cluster, Snapshot
from apps.clusters.views.clusters import fetch_cluster
from apps.history.history import HOURS_A_MONTH
from apps.history.models import Preferences, Reading, newest_of
from apps.history.records import Record
from apps.rightsizing.planning import plan_for
from apps.rightsizing.savings import Savings
from apps.teams.access import MemberRequest, Rule, access, fetch_team
from vacancy.capacity.advice import Sizing
from vacancy.capacity.patches import script
from vacancy.capacity.plan import Plan
from vacancy.capacity.rollup import Room
from vacancy.cluster.quantity import CPU, Amounts
from vacancy.review.codecs import BINARY

WORKLOADS_A_PAGE = 25


@access(Rule.VIEWER)
def team_clusters(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    preferences = Preferences.of(team)
    snapshots = _newest(team.clusters.all())
    rows = sorted((_waste(snapshot, preferences.prices) for snapshot in snapshots), key=_most_first)
    return render(request, "rightsizing/clusters.html", {"rows": rows, "preferences": preferences})


def _newest(clusters: QuerySet[Cluster]) -> QuerySet[Snapshot]:
    """Each cluster's last whole snapshot: a pasted pod has no plan."""
    readings = Reading.objects.filter(cluster=OuterRef("pk"), snapshot__isnull=False)
    keys = clusters.annotate(newest=newest_of(readings, "pk")).values("newest")
    return Snapshot.objects.filter(reading__in=keys).select_related("cluster", "reading")


class Waste(NamedTuple):
    snapshot: Snapshot
    cpu: Room
    monthly_cost: float | None


def _waste(snapshot: Snapshot, prices: Mapping[str, float]) -> Waste:
    rooms = BINARY.decode(snapshot.reading.record, Record).capacity.cluster.resources
    costs = [
        room.idle * prices[name] for name, room in rooms.items() if name in prices and room.idle is not None
    ]
    return Waste(snapshot, rooms.get(CPU, Room()), sum(costs) * HOURS_A_MONTH if costs else None)


def _most_first(waste: Waste) -> tuple[float, float]:
    return -(waste.monthly_cost or 0), -(waste.cpu.idle or 0)


@access(Rule.VIEWER)
def newest(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    if snapshot := _newest(Cluster.objects.filter(pk=cluster.pk)).first():
        return redirect("rightsizing:plan", snapshot.pk)
    return render(request, "rightsizing/clusters.html", {"cluster": cluster})


@access(Rule.VIEWER, post=Rule.EDITOR)
def plan(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_ready(request, snapshot_id)
    job = job_start(snapshot, plan_for, again=request.method == "POST")
    if request.method == "POST":
        return redirect("rightsizing:plan", snapshot.pk)
    context: dict[str, object] = {"snapshot": snapshot, "cluster": snapshot.cluster, "job": job}
    if not job.is_done:
        return render(request, "rightsizing/plan.html", context)
    found = job.result("plan", Plan)
    if "download" in request.GET:
        headers = {"Content-Disposition": content_disposition_header(True, "rightsize.sh") or ""}
        return HttpResponse(
            script(found.patches), content_type="text/x-shellscript; charset=utf-8", headers=headers
        )
    preferences = Preferences.of(request.team)
    savings = Savings(found, job.result("shed", dict[str, Amounts]), preferences.prices)
    context |= {"savings": savings, "preferences": preferences}
    return render(request, "rightsizing/plan.html", context | _workloads(request, found, savings))


def _workloads(request: MemberRequest, plan: Plan, savings: Savings) -> dict[str, object]:
    search, patches = (
        request.GET.get("q", "").strip(),
        {patch.workload: patch for patch in plan.patches},
    )
    matching = [sizing for sizing in plan.workloads if search.lower() in sizing.workload.lower()]
    matching.sort(key=lambda sizing: -savings.released(sizing))
    page = Paginator(matching, WORKLOADS_A_PAGE).get_page(request.GET.get("page"))
    rows = [
        (sizing, _shared_reason(sizing), patches.get(sizing.workload), savings.released(sizing))
        for sizing in page
    ]
    return {"plan": plan, "search": search, "page": page, "rows": rows}


def _shared_reason(sizing: Sizing) -> str:
    reasons = {advice.reason for advice in sizing.advice}
    return reasons.pop() if len(reasons) == 1 else ""
