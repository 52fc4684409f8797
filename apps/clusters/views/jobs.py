"""The fragment that follows a background job."""

from django.http import Http404, HttpResponse
from django.shortcuts import render

from apps.clusters.models import ANALYSIS
from apps.jobs.health import workers_are_alive
from apps.jobs.models import Job
from apps.jobs.queue import job_retry
from apps.teams.access import MemberRequest, Rule, access, fetch

RELOAD = {"HX-Refresh": "true"}


@access(Rule.VIEWER)
def job_status(request: MemberRequest, job_id: int) -> HttpResponse:
    """POST tries again. Viewers may, since they may ask the same questions afresh."""
    try:
        job = fetch(request, Job.objects.all(), pk=job_id)
    except Http404:  # a new analysis drops the jobs about the old one
        return HttpResponse(status=404, headers=RELOAD)
    if request.method == "POST" and job.is_failed and job.function != ANALYSIS:
        job_retry(job)
        job.refresh_from_db()
    if not job.is_pending:
        return HttpResponse(headers=RELOAD)
    is_stalled = job.is_waiting_long and not workers_are_alive()
    return render(request, "clusters/job.html", {"job": job, "is_stalled": is_stalled})
