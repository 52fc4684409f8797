"""A team's clusters, and each cluster's own page."""

from datetime import timedelta
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from apps.clusters.forms import ClusterForm, ScheduleForm
from apps.clusters.models import ANALYSIS, Cluster, Connection, Snapshot
from apps.clusters.naming import name_keep
from apps.clusters.sweep import make_room
from apps.jobs.models import State
from apps.teams.access import MemberRequest, Rule, access, fetch, fetch_team, submitted
from apps.teams.audit import audit
from apps.teams.forms import ConfirmNameForm
from apps.teams.views.account import LAST_TEAM


def fetch_cluster(request: MemberRequest, cluster_id: UUID) -> Cluster:
    return fetch(request, Cluster.objects.all(), pk=cluster_id)


@access(Rule.VIEWER, post=Rule.EDITOR)
def cluster_list(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = ClusterForm(submitted(request), instance=Cluster(team=team))
    if form.is_valid():
        return redirect(form.save())
    if request.session.get(LAST_TEAM) != str(team.pk):
        request.session[LAST_TEAM] = str(team.pk)
    newest = Snapshot.objects.ready().filter(cluster=OuterRef("pk")).values("pk")[:1]
    ended = Snapshot.objects.filter(
        cluster=OuterRef("pk"), jobs__function=ANALYSIS, jobs__state__in=[State.DONE, State.FAILED]
    )
    clusters = list(team.clusters.annotate(newest=Subquery(newest), last=Subquery(ended.values("pk")[:1])))
    snapshots = Snapshot.objects.in_bulk([key for each in clusters for key in (each.newest, each.last)])
    failed = {key: each for key, each in snapshots.items() if not each.analysed_at}
    rows = [(cluster, snapshots.get(cluster.newest), failed.get(cluster.last)) for cluster in clusters]
    abandoned, yesterday = (
        {each for each in clusters if each.is_abandoned},
        timezone.now() - timedelta(days=1),
    )
    context = {
        "rows": [row for row in rows if row[0] not in abandoned],
        "strays": [
            each for cluster, _, each in rows if cluster in abandoned and each and each.created_at > yesterday
        ],
        "form": form,
    }
    return render(request, "clusters/list.html", context)


@access(Rule.VIEWER)
def cluster_detail(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    page = Paginator(cluster.snapshots.all(), 30).get_page(request.GET.get("page"))
    connection = Connection.objects.filter(cluster=cluster).first()
    context = {"cluster": cluster, "page": page, "schedule": connection and ScheduleForm(instance=connection)}
    return render(request, "clusters/detail.html", context)


@access(Rule.EDITOR)
def cluster_edit(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    name = cluster.name
    form = ClusterForm(submitted(request), instance=cluster)
    if form.is_valid():
        audit(request.team, request.user, "cluster.renamed", f"{name} to {cluster}")
        name_keep(cluster, name)
        return redirect(cluster)
    return render(request, "clusters/edit.html", {"form": form, "cluster": cluster, "name": name})


@access(Rule.OWNER)
def cluster_delete(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    form = ConfirmNameForm(submitted(request), cluster.name)
    if form.is_valid():
        make_room(cluster.snapshots.all())
        with transaction.atomic():
            cluster.delete()
            audit(request.team, request.user, "cluster.deleted", cluster)
        messages.success(request, f"Deleted {cluster}.")
        return redirect(request.team)
    loses = "snapshots, incidents, postmortems, history and tokens"
    return render(request, "teams/delete.html", {"form": form, "subject": cluster, "loses": loses})
