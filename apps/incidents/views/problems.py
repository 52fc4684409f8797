"""A team's incidents, and the problems that are not incidents yet."""

from collections.abc import Iterator
from datetime import timedelta
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from apps.clusters.access import fetch_ready
from apps.clusters.models import Snapshot
from apps.incidents.forms import MuteForm, PolicyForm
from apps.incidents.models import Incident, Mute, Policy, Status
from apps.incidents.opening import incident_open
from apps.teams.access import MemberRequest, Rule, access, fetch, fetch_team, submitted
from apps.teams.audit import audit
from apps.teams.models import Team
from vacancy.findings.problem import Problem

PER_PAGE = 30


@access(Rule.VIEWER, post=Rule.OWNER)
def listing(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = PolicyForm(submitted(request), instance=Policy.of(team))
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect("incidents:list", team.pk)
    incidents = (
        Incident.objects.filter(cluster__team=team).select_related("cluster").defer("workloads", "keys")
    )
    context = {
        "ongoing": incidents.filter(status=Status.ONGOING).order_by("severity", "-started_at"),
        "page": Paginator(incidents.exclude(status=Status.ONGOING), PER_PAGE).get_page(
            request.GET.get("page")
        ),
        "unattended": list(_unattended(team)),
        "mutes": Mute.objects.in_force().filter(cluster__team=team).select_related("cluster"),
        "form": form,
    }
    return render(request, "incidents/list.html", context)


def _unattended(team: Team) -> Iterator[Snapshot]:
    """Clusters whose latest snapshot has more problems than incidents and mutes account for."""
    for cluster in team.clusters.all():
        latest = cluster.snapshots.ready().first()
        if latest and latest.problems:
            attended = (
                cluster.incidents.covering(latest.captured_at).count() + cluster.mutes.in_force().count()
            )
            yield from [latest] if latest.problems > attended else []


def _problem(request: MemberRequest, snapshot: Snapshot) -> Problem | None:
    key = request.POST.get("problem") or request.GET.get("problem")
    return next((problem for problem in snapshot.report.problems if problem.key == key), None)


@access(Rule.EDITOR)
@require_POST
def open_incident(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_ready(request, snapshot_id)
    problem = _problem(request, snapshot)
    if problem is None or not problem.is_fault:
        return _no_problem(request, snapshot)
    incident = incident_open(snapshot, problem, str(request.user))
    audit(request.team, request.user, "incident.opened", incident)
    return redirect(incident)


@access(Rule.EDITOR)
def mute(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_ready(request, snapshot_id)
    problem, form = _problem(request, snapshot), MuteForm(submitted(request))
    if problem is None:
        return _no_problem(request, snapshot)
    if not form.is_valid():
        return render(
            request, "incidents/mute.html", {"snapshot": snapshot, "problem": problem, "form": form}
        )
    days = form.cleaned_data["days"]
    muted = snapshot.cluster.mutes.create(
        keys=[problem.key],
        workloads=problem.workloads,
        impact=problem.impact,
        reason=form.cleaned_data["reason"],
        created_by=str(request.user),
        until=timezone.now() + timedelta(days=days) if days else None,
    )
    audit(request.team, request.user, "problem.muted", muted)
    return redirect(snapshot)


def _no_problem(request: MemberRequest, snapshot: Snapshot) -> HttpResponse:
    messages.warning(request, "This snapshot's report has no such lasting problem.")
    return redirect(snapshot)


@access(Rule.EDITOR)
@require_POST
def unmute(request: MemberRequest, mute_id: int) -> HttpResponse:
    muted = fetch(request, Mute.objects.all(), pk=mute_id)
    audit(request.team, request.user, "problem.unmuted", muted)
    muted.delete()
    return redirect("incidents:list", request.team.pk)
