"""Automatic capture: the agent, and clusters that the server reaches itself."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.capture.manifest import EXAMPLE_IMAGE, agent_manifest, token_command
from apps.clusters.captures import NOT_CONNECTED, capture_start
from apps.clusters.forms import ScheduleForm
from apps.clusters.models import Source
from apps.clusters.views.clusters import fetch_cluster
from apps.teams.access import MemberRequest, Rule, access
from apps.teams.audit import audit
from apps.teams.models import ApiToken, Scope
from apps.teams.views.tokens import token_issue


@access(Rule.VIEWER, post=Rule.OWNER)
@never_cache
def agent(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    context = {
        "cluster": cluster,
        "manifest": _manifest(),
        "server": settings.BASE_URL,
        "placeholder": "" if settings.AGENT_IMAGE else EXAMPLE_IMAGE,
    }
    if request.method == "POST":
        token = ApiToken(
            team=request.team, cluster=cluster, scope=Scope.UPLOAD, name=f"{cluster} agent"[:100]
        )
        context["token_command"] = token_command(token_issue(token, request.user))
    return render(request, "clusters/agent.html", context)


@access(Rule.VIEWER)
def manifest(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    fetch_cluster(request, cluster_id)
    headers = {"Content-Disposition": 'attachment; filename="vacancy-agent.yaml"'}
    return HttpResponse(_manifest(), content_type="application/yaml", headers=headers)


@access(Rule.EDITOR)
@require_POST
def capture_now(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    if not hasattr(cluster, "connection"):
        messages.error(request, NOT_CONNECTED)
        return redirect(cluster)
    snapshot = capture_start(cluster.connection, Source.CAPTURE, request.user.email)
    return redirect("clusters:progress", snapshot.pk)


@access(Rule.EDITOR)
@require_POST
def schedule(request: MemberRequest, cluster_id: UUID) -> HttpResponse:
    cluster = fetch_cluster(request, cluster_id)
    if not hasattr(cluster, "connection"):
        messages.error(request, NOT_CONNECTED)
    elif (form := ScheduleForm(request.POST, instance=cluster.connection)).is_valid():
        form.instance.due_at = timezone.now()
        form.save()
        audit(
            request.team, request.user, "cluster.scheduled", f"{cluster}: {form.instance.every_minutes} min"
        )
        messages.success(request, "Saved the schedule.")
    else:
        messages.error(request, "Choose one of the intervals.")
    return redirect(cluster)


def _manifest() -> str:
    return agent_manifest(settings.BASE_URL, settings.AGENT_IMAGE or EXAMPLE_IMAGE)
