"""Creating, configuring and deleting a team, and its audit log."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.disk import make_room
from apps.teams.access import MemberRequest, Rule, access, fetch_team, submitted
from apps.teams.audit import audit
from apps.teams.forms import ConfirmNameForm, NewTeamForm, TeamForm
from apps.teams.members import team_create
from apps.teams.models import Team


@access(Rule.SIGNED_IN)
def team_list(request: MemberRequest) -> HttpResponse:
    form = NewTeamForm(submitted(request))
    if form.is_valid():
        return redirect(team_create(form.cleaned_data["name"], request.user))
    memberships = request.user.memberships.select_related("team").order_by("team__name")
    return render(request, "teams/list.html", {"form": form, "memberships": memberships})


@access(Rule.OWNER)
def team_settings(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = TeamForm(submitted(request), instance=team)
    if form.is_valid():
        form.save()
        audit(
            team, request.user, "team.changed", f"{team}, sharing {'on' if team.sharing_enabled else 'off'}"
        )
        messages.success(request, "Saved.")
        return redirect("teams:settings", team.pk)
    return render(request, "teams/settings.html", {"form": form})


@access(Rule.OWNER)
def team_delete(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = ConfirmNameForm(submitted(request), team.name)
    if form.is_valid():
        make_room()
        with transaction.atomic():
            list(team.clusters.select_for_update(no_key=True))  # as workers do first, or the two deadlock
            audit(team, request.user, "team.deleted", team)
            Team.objects.filter(pk=team.pk).delete()
        messages.success(request, f"Deleted {team}.")
        return redirect("teams:list")
    loses = "clusters, snapshots, incidents, postmortems, history and audit log"
    return render(request, "teams/delete.html", {"form": form, "subject": team, "loses": loses})


@access(Rule.OWNER)
def audit_log(request: MemberRequest, team_id: UUID) -> HttpResponse:
    entries = fetch_team(request, team_id).audit_entries.all()
    return render(
        request, "teams/audit.html", {"page": Paginator(entries, 100).get_page(request.GET.get("page"))}
    )
