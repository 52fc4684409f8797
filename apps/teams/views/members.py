from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.teams.access import MemberRequest, Rule, access, fetch, fetch_team, submitted
from apps.teams.audit import audit
from apps.teams.forms import InvitationForm, RoleForm
from apps.teams.invitations import invitation_email, invitation_issue
from apps.teams.members import LastOwner, left_behind, membership_change
from apps.teams.models import Invitation, Membership, Role


@access(Rule.VIEWER, post=Rule.OWNER)
@never_cache
def members(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = InvitationForm(submitted(request), instance=Invitation(team=team))
    memberships = team.memberships.select_related("user").order_by("-role", "user__email")
    context = {
        "form": form,
        "left_behind": left_behind(team),
        "memberships": [(each, RoleForm(None, each)) for each in memberships],
        "invitations": Invitation.objects.filter(team=team, expires_at__gt=timezone.now()).order_by("email"),
    }
    if form.is_valid():
        link = invitation_issue(form.instance, request.user)
        emailed = invitation_email(form.instance, request.user, link)
        context |= {"form": InvitationForm(), "invited": form.instance, "link": link, "emailed": emailed}
    return render(request, "teams/members.html", context)


@access(Rule.OWNER)
@require_POST
def member_role(request: MemberRequest, membership_id: int) -> HttpResponse:
    membership = fetch(request, Membership.objects.all(), pk=membership_id)
    form = RoleForm(request.POST, membership)
    if form.is_valid():
        return _change(request, membership, form.cleaned_data["role"])
    messages.error(request, " ".join(map(str, form["role"].errors)))
    return redirect("teams:members", request.team.pk)


@access(Rule.OWNER)
@require_POST
def member_remove(request: MemberRequest, membership_id: int) -> HttpResponse:
    return _change(request, fetch(request, Membership.objects.all(), pk=membership_id), None)


@access(Rule.VIEWER)
@require_POST
def leave(request: MemberRequest, team_id: UUID) -> HttpResponse:
    return _change(request, fetch_team(request, team_id).memberships.get(user=request.user), None)


@access(Rule.OWNER)
@require_POST
def invitation_revoke(request: MemberRequest, invitation_id: int) -> HttpResponse:
    invitation = fetch(request, Invitation.objects.all(), pk=invitation_id)
    invitation.delete()
    audit(request.team, request.user, "invitation.revoked", invitation)
    return redirect("teams:members", request.team.pk)


def _change(request: MemberRequest, membership: Membership, role: Role | None) -> HttpResponse:
    try:
        membership_change(membership, role, request.user)
    except LastOwner as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Saved {membership}." if role else f"{membership.user} has left the team.")
        if not role and membership.user == request.user:
            return redirect("teams:list")
    return redirect("teams:members", request.team.pk)
