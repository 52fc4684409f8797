from uuid import UUID, uuid4

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.jobs.models import State
from apps.jobs.queue import path_of
from apps.notifications.forms import ChannelForm
from apps.notifications.models import Channel, Delivery
from apps.notifications.sending import announce, deliver
from apps.teams.access import MemberRequest, Rule, access, fetch, fetch_team, submitted
from apps.teams.audit import audit


@access(Rule.VIEWER, post=Rule.OWNER)
def channels(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = ChannelForm(team, submitted(request))
    if form.is_valid():
        audit(team, request.user, "channel.added", form.save())
        return redirect("notifications:channels", team.pk)
    deliveries = (
        Delivery.objects.filter(channel__team=team).select_related("notice", "channel").order_by("-pk")
    )
    failed = team.jobs.filter(function=path_of(deliver), state=State.FAILED)
    context = {"form": form, "channels": team.channels.all(), "deliveries": deliveries[:20], "failed": failed}
    return render(request, "notifications/channels.html", context)


@access(Rule.OWNER)
@require_POST
def test_channel(request: MemberRequest, channel_id: UUID) -> HttpResponse:
    channel = fetch(request, Channel.objects.all(), pk=channel_id)
    path = reverse("notifications:channels", args=[channel.team_id])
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
    return redirect("notifications:channels", channel.team_id)
