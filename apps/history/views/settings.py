"""A team's prices and retention."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.history.forms import PreferencesForm
from apps.history.models import Preferences
from apps.teams.access import MemberRequest, Rule, access, fetch_team, submitted
from apps.teams.audit import audit


@access(Rule.VIEWER, post=Rule.OWNER)
def preferences(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = PreferencesForm(submitted(request), instance=Preferences.of(team))
    if form.is_valid():
        form.save()
        audit(team, request.user, "history.settings_changed", ", ".join(form.changed_data))
        messages.success(request, "Saved.")
        return redirect("history:settings", team.pk)
    return render(request, "history/settings.html", {"form": form, "saved": Preferences.of(team)})
