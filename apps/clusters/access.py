"""Getting a snapshot whose results can be shown, or else showing how far along they are."""

from http import HTTPStatus
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from apps.clusters.jobs import is_freshly_analysed
from apps.clusters.models import Snapshot
from apps.jobs.models import Outdated
from apps.jobs.queue import job_retry
from apps.refusals import refusal
from apps.teams.access import MemberRequest, fetch


class NotReady(Exception):
    def __init__(self, snapshot_id: UUID) -> None:
        self.snapshot_id = snapshot_id


def fetch_snapshot(request: MemberRequest, snapshot_id: UUID) -> Snapshot:
    return fetch(request, Snapshot.objects.select_related("cluster"), pk=snapshot_id)


def fetch_ready(request: MemberRequest, snapshot_id: UUID) -> Snapshot:
    snapshot = fetch_snapshot(request, snapshot_id)
    if not snapshot.analysed_at:
        raise NotReady(snapshot_id)
    return snapshot


class AwaitResultsMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, NotReady):
            return redirect(reverse("clusters:progress", args=[error.snapshot_id]))
        if isinstance(error, Outdated):
            return _recompute(request, Snapshot.objects.get(pk=error.snapshot_id))
        return None


def _recompute(request: HttpRequest, snapshot: Snapshot) -> HttpResponse | None:
    """The answer names nothing, because a link holder may be the one who asked."""
    job = snapshot.analysis
    if is_freshly_analysed(snapshot):
        return None
    if job.is_failed:
        reason = "This report needs computing again, and that failed. Its snapshot's page says why."
        return refusal(request, reason, HTTPStatus.CONFLICT)
    job_retry(job)
    reason = "This report is being computed again for the current release. The page reloads by itself."
    response = refusal(request, reason, HTTPStatus.SERVICE_UNAVAILABLE)
    response["Retry-After"] = response["Refresh"] = "2"
    return response
