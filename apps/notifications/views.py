from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.jobs.models import State
from apps.jobs.queue import job_request, path_of
from apps.notifications.forms import ChannelForm
from apps.notifications.models import Channel, Delivery, Notice, Topic
from apps.notifications.sending import announce, deliver
from apps.teams.access import MemberRequest, Rule, access, fetch, fetch_team, submitted
from apps.teams.audit import audit


@access(Rule.VIEWER, post=Rule.OWNER)
def channels(request: MemberRequest, team_id: UUID) -> HttpResponse:
    team = fetch_team(request, team_id)
    form = ChannelForm(submitted(request), Channel(team=team, topics=Topic.values))
    if form.is_valid():
        return _save(request, form, "channel.added")
    deliveries = (
        Delivery.objects.filter(channel__team=team).select_related("notice", "channel").order_by("-pk")
    )
    failed = team.jobs.filter(function=path_of(deliver), state=State.FAILED)
    context = {"form": form, "channels": team.channels.all(), "deliveries": deliveries[:20], "failed": failed}
    return render(request, "notifications/channels.html", context)


@access(Rule.OWNER)
def edit_channel(request: MemberRequest, channel_id: UUID) -> HttpResponse:
    channel = fetch(request, Channel.objects.all(), pk=channel_id)
    context = {"name": str(channel), "form": (form := ChannelForm(submitted(request), channel))}
    if not form.is_valid():
        return render(request, "notifications/edit.html", context)
    response = _save(request, form, "channel.changed")
    job_request(channel.team_id, deliver, channel.pk)  # what waited for the old address goes now
    return response


def _save(request: MemberRequest, form: ChannelForm, action: str) -> HttpResponse:
    secret = form.issue_secret()
    audit(request.team, request.user, action, channel := form.save())
    if not secret:
        return redirect("notifications:channels", request.team.pk)
    response = render(request, "notifications/secret.html", {"channel": channel, "secret": secret})
    response["Cache-Control"] = "no-store"
    return response


@access(Rule.OWNER)
@require_POST
def test_channel(request: MemberRequest, channel_id: UUID) -> HttpResponse:
    channel = fetch(request, Channel.objects.all(), pk=channel_id)
    path = reverse("notifications:channels", args=[channel.team_id])
    text = f"{request.team} will hear from Vacancy here."
    announce(
        [channel],
        Notice(team=request.team, event="test.sent", subject="Test notification", text=text, path=path),
    )
    messages.success(request, "A test is on its way.")
    return redirect(path)


@access(Rule.OWNER)
@require_POST
def remove_channel(request: MemberRequest, channel_id: UUID) -> HttpResponse:
    channel = fetch(request, Channel.objects.all(), pk=channel_id)
    audit(request.team, request.user, "channel.removed", channel)
    channel.delete()
    return redirect("notifications:channels", channel.team_id)
