"""Whether the cluster could take its next loss or release: a panel, and a page with the cases."""

from collections.abc import Callable, Mapping
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from apps.clusters.access import fetch_ready
from apps.clusters.jobs import job_find, job_start, question
from apps.clusters.loaded import cluster_of
from apps.clusters.models import Snapshot
from apps.jobs.models import Job
from apps.snapshots.frame import render_tab
from apps.teams.access import MemberRequest, Rule, access
from vacancy.readiness.questions import Readiness, readiness


@question
def rehearse(snapshot: Snapshot, _: str, progress: Callable[[str], None]) -> Mapping[str, object]:
    return {"readiness": readiness(cluster_of(snapshot), progress)}


@access(Rule.VIEWER)
def page(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    snapshot = fetch_ready(request, snapshot_id)
    job = job_start(snapshot, rehearse)
    return render_tab(request, snapshot, "readiness", **_context(job))


@access(Rule.VIEWER)
def panel(request: MemberRequest, snapshot_id: UUID) -> HttpResponse:
    """A large snapshot is rehearsed only when asked, since that would hold up its what-ifs."""
    snapshot = fetch_ready(request, snapshot_id)
    job = job_find(snapshot, rehearse) if snapshot.is_large else job_start(snapshot, rehearse)
    context = {"snapshot": snapshot, **_context(job)}
    return render(request, "snapshots/parts/readiness_panel.html", context)


def _context(job: Job | None) -> dict[str, object]:
    result = job.result("readiness", Readiness) if job and job.is_done else None
    pods_unseen = result is not None and any(gap.code == "pods-partial" for gap in result.gaps)
    return {"job": job, "readiness": result, "pods_unseen": pods_unseen}
