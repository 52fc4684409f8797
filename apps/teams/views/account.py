"""Arriving: the start page, sign-in links, invitations and one's own account."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from apps.teams.access import MemberRequest, Rule, access, submitted
from apps.teams.accounts import sign_in_link_redeem
from apps.teams.forms import ProfileForm
from apps.teams.invitations import SESSION_KEY, invitation_accept, invitation_find, invitation_waiting
from apps.teams.models import Team, secret_digest

LAST_TEAM = "team"


@access(Rule.SIGNED_IN)
def home(request: MemberRequest) -> HttpResponse:
    if invitation_waiting(request):
        return redirect("teams:join")
    teams = {str(team.pk): team for team in Team.objects.for_user(request.user)}
    return redirect(teams.get(request.session.get(LAST_TEAM, "")) or next(iter(teams.values()), "teams:list"))


@access(Rule.LINK)
@require_GET
def welcome(request: HttpRequest, token: str) -> HttpResponse:
    if user := sign_in_link_redeem(token):
        login(request, user, backend=settings.AUTHENTICATION_BACKENDS[0])
    elif not request.user.is_authenticated:
        return render(request, "teams/link_spent.html", status=404)
    landing = request.GET.get("next", "")
    return redirect(
        landing if landing.startswith("/") and url_has_allowed_host_and_scheme(landing, None) else "/"
    )


@access(Rule.LINK)
@require_GET
def invitation_open(request: HttpRequest, token: str) -> HttpResponse:
    """Move the secret from the address bar into the session."""
    if not (invitation := invitation_find(secret_digest(token))):
        return render(request, "teams/join.html", status=404)
    request.session[SESSION_KEY] = invitation.digest
    return redirect("teams:join")


@access(Rule.PUBLIC, post=Rule.SIGNED_IN)
def join(request: MemberRequest) -> HttpResponse:
    invitation = invitation_waiting(request)
    if request.method != "POST" or not invitation:
        return render(request, "teams/join.html", {"invitation": invitation})
    del request.session[SESSION_KEY]
    if "decline" in request.POST:
        return redirect("teams:home")
    invitation_accept(invitation, request.user)
    return redirect(invitation.team)


@access(Rule.SIGNED_IN)
def account(request: MemberRequest) -> HttpResponse:
    form = ProfileForm(submitted(request), instance=request.user)
    if form.is_valid():
        form.save()
        messages.success(request, "Saved.")
        return redirect("teams:account")
    return render(request, "teams/account.html", {"form": form})
