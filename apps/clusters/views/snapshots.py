"""Following, correcting, downloading and deleting a snapshot. Its analysis is shown by apps.snapshots."""

from uuid import UUID

from django.contrib import messages
from django.core.files.storage import default_storage
from django.db import transaction
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.clusters.access import fetch_ready, fetch_snapshot
from apps.clusters.forms import SnapshotForm
from apps.clusters.jobs import analysis_start
from apps.clusters.models import Snapshot
from apps.jobs.queue import job_retry
from apps.teams.access import MemberRequest, Rule, access, submitted
from apps.teams.audit import audit
from vacancy.cluster import serial


@access(Rule.VIEWER)
def progress(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_snapshot(request, snapshot_id)
    if snapshot.usage_for_id:
        messages.success(request, "That upload held only usage, so it joined this snapshot.")
        return redirect("clusters:progress", snapshot.usage_for_id)
    if snapshot.analysis.is_done:
        return redirect("snapshots:detail", snapshot.pk)
    return render(request, "clusters/progress.html", {"snapshot": snapshot, "job": snapshot.analysis})


@access(Rule.EDITOR)
def edit(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_snapshot(request, snapshot_id)
    form = SnapshotForm(submitted(request), instance=snapshot)
    if not form.is_valid():
        return render(request, "clusters/snapshot_edit.html", {"snapshot": snapshot, "form": form})
    snapshot.save(update_fields=["label"])
    if "captured_at" in form.changed_data:
        _correct_time(request, snapshot)
    return redirect("clusters:progress", snapshot.pk)


@transaction.atomic
def _correct_time(request: MemberRequest, snapshot: Snapshot) -> None:
    analysis_start(snapshot)
    snapshot.time_corrected = True
    snapshot.save(update_fields=["captured_at", "time_corrected"])
    audit(request.team, request.user, "snapshot.time_corrected", snapshot.audit_name)


@access(Rule.EDITOR)
@require_POST
def reanalyse(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    job_retry(fetch_snapshot(request, snapshot_id).analysis)
    return redirect("clusters:progress", snapshot_id)


@access(Rule.VIEWER)
def download(request: MemberRequest, snapshot_id: UUID) -> FileResponse:
    snapshot = fetch_snapshot(request, snapshot_id)
    if not snapshot.stored_as:
        raise Http404
    audit(request.team, request.user, "snapshot.exported", snapshot.audit_name)
    name = f"snapshot-{snapshot.captured_at:%Y%m%d-%H%M%S}.json.gz"
    return FileResponse(default_storage.open(snapshot.stored_as), as_attachment=True, filename=name)


@access(Rule.VIEWER)
def report(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    return report_export(fetch_ready(request, snapshot_id), request.user.email)


def report_export(snapshot: Snapshot, actor: str) -> HttpResponse:
    body = serial.to_json(snapshot.full_report())
    audit(snapshot.cluster.team, actor, "report.exported", snapshot.audit_name)
    return HttpResponse(body, content_type="application/json")
