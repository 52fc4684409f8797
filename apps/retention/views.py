from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.clusters.access import fetch_snapshot
from apps.clusters.models import Snapshot
from apps.clusters.sweep import make_room
from apps.teams.access import MemberRequest, Rule, access
from apps.teams.audit import audit
from apps.teams.models import Role


@access(Rule.EDITOR)
def delete_snapshot(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    """What people wrote about it is theirs to keep, so the page names that and offers to delete it too."""
    snapshot = fetch_snapshot(request, snapshot_id)
    holders = snapshot.cluster.incidents.covering(snapshot.captured_at) if snapshot.analysed_at else None
    written = [incident for incident in holders or () if incident.is_worked_on()]
    if request.method != "POST":
        context = {"snapshot": snapshot, "holders": holders, "written": written}
        return render(request, "retention/delete_snapshot.html", context)
    may_delete_incidents = request.team.memberships.filter(user=request.user, role=Role.OWNER).exists()
    make_room(Snapshot.objects.filter(pk=snapshot.pk))
    with transaction.atomic():
        audit(request.team, request.user, "snapshot.deleted", snapshot.audit_name)
        snapshot.delete()
        for incident in written if may_delete_incidents and "incidents" in request.POST else ():
            audit(request.team, request.user, "incident.deleted", incident)
            incident.delete()
    messages.success(request, "Deleted the snapshot.")
    return redirect(snapshot.cluster)
