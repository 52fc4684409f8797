from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.teams.access import MemberRequest, Rule, access, fetch, fetch_team, submitted
from apps.teams.audit import audit
from apps.teams.forms import TokenForm
from apps.teams.models import ApiToken, User


@transaction.atomic
def token_issue(token: ApiToken, creator: User) -> str:
    audit(token.team, creator, "token.created", f"{token}: {token.get_scope_display().lower()}")
    return token.issue(creator)


@access(Rule.OWNER)
@never_cache
def tokens(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = TokenForm(submitted(request), team)
    secret = token_issue(form.instance, request.user) if form.is_valid() else ""
    context = {
        "form": TokenForm(None, team) if secret else form,
        "secret": secret,
        "tokens": ApiToken.objects.filter(team=team).select_related("cluster").order_by("-created_at"),
    }
    return render(request, "teams/tokens.html", context)


@access(Rule.OWNER)
@require_POST
def token_revoke(request: MemberRequest, token_id: int) -> HttpResponse:
    token = fetch(request, ApiToken.objects.all(), pk=token_id)
    token.delete()
    audit(request.team, request.user, "token.revoked", token)
    messages.success(request, f"Revoked {token}.")
    return redirect("teams:tokens", request.team.pk)
