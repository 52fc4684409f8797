"""A team's prices, retention and notifications."""

from uuid import UUID, uuid4

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.history.forms import ChannelForm, PreferencesForm
from apps.history.models import Channel, Delivery, Preferences
from apps.history.notifications import announce
from apps.teams.access import MemberRequest, Rule, access, fetch, fetch_team, submitted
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


@access(Rule.VIEWER, post=Rule.OWNER)
def notifications(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = ChannelForm(team, submitted(request))
    if form.is_valid():
        audit(team, request.user, "channel.added", form.save())
        return redirect("history:notifications", team.pk)
    deliveries = (
        Delivery.objects.filter(channel__team=team).select_related("notice", "channel").order_by("-pk")
    )
    context = {"form": form, "channels": team.channels.all(), "deliveries": deliveries[:20]}
    return render(request, "history/notifications.html", context)


@access(Rule.OWNER)
@require_POST
def test_channel(request: MemberRequest, channel_id: UUID) -> HttpResponse:
    channel = fetch(request, Channel.objects.all(), pk=channel_id)
    path = reverse("history:notifications", args=[channel.team_id])
    text = f"{request.team} will hear from Vacancy here."
    announce(channel.team_id, [channel], str(uuid4()), subject="Test notification", text=text, path=path)
    messages.success(request, "A test is on its way.")
    return redirect(path)


@access(Rule.OWNER)
@require_POST
def remove_channel(request: MemberRequest, channel_id: UUID) -> HttpResponse:
    channel = fetch(request, Channel.objects.all(), pk=channel_id)
    audit(request.team, request.user, "channel.removed", channel)
    channel.delete()
    return redirect("history:notifications", channel.team_id)
