"""Uploading snapshots, and reading their reports."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Header, Query, Router, Schema, Status
from ninja.errors import HttpError

from apps.api.bodies import BODY_SCHEMA, files_in
from apps.api.tokens import ClusterName, Refusal, TokenRequest, cluster_name, reachable_clusters, require
from apps.clusters.models import Cluster, Snapshot, Source
from apps.clusters.naming import cluster_for_upload, cluster_named
from apps.clusters.uploads import content_digest, upload_accept
from apps.clusters.views.snapshots import report_export
from apps.teams.models import ApiToken, Scope, secret_digest

router = Router()
Label = Annotated[str, Query(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class SnapshotStatus(Schema):
    id: UUID
    cluster: str = Field(alias="cluster.name")
    label: str
    captured_at: datetime
    state: Literal["queued", "running", "done", "failed"] = Field(alias="analysis.state")
    progress: str = Field(alias="analysis.progress")
    error: str = Field(description="Why the analysis failed.")
    url: str = Field(description="The snapshot's page.")

    @staticmethod
    def resolve_error(snapshot: Snapshot) -> str:
        return snapshot.analysis.error if snapshot.analysis.is_failed else ""

    @staticmethod
    def resolve_url(snapshot: Snapshot) -> str:
        return settings.BASE_URL + snapshot.get_absolute_url()


@router.post(
    "/snapshots",
    response={202: SnapshotStatus, 200: SnapshotStatus, frozenset({400, 401, 403, 413, 422, 507}): Refusal},
    openapi_extra=BODY_SCHEMA,
)
def upload(
    request: TokenRequest,
    cluster: ClusterName = "",
    label: Label = "",
    source: Literal["api", "agent"] = "api",
    key: Annotated[str, Header(alias="Idempotency-Key")] = "",
) -> Status[Snapshot]:
    """Send one file as the body, or several as a form. A cluster's own token needs no `cluster`.

    Sending the same content or `Idempotency-Key` again answers 200 with the first snapshot,
    unless its analysis failed.
    """
    require(request.auth, Scope.UPLOAD)
    name = cluster_name(request.auth, cluster.strip())
    with files_in(request) as files:
        target = request.auth.cluster or cluster_for_upload(request.auth.team, name)
        snapshot = Snapshot(cluster=target, label=label, source=source, created_by=str(request.auth))
        snapshot.push_key = secret_digest(key) if key else content_digest(files)
        accepted = upload_accept(snapshot, files)
    if snapshot.source == Source.AGENT:
        Cluster.objects.filter(pk=target.pk).update(agent_seen_at=timezone.now())
    return Status(202 if accepted is snapshot else 200, accepted)


@router.get(
    "/snapshots", response={200: list[SnapshotStatus], frozenset({401, 403}): Refusal}, url_name="upload"
)
def snapshots(
    request: TokenRequest, cluster: ClusterName = "", limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> QuerySet[Snapshot]:
    """The newest snapshots."""
    require(request.auth, Scope.READ)
    found = _reachable(request.auth)
    return (found.filter(cluster=cluster_named(request.auth.team, cluster)) if cluster else found)[:limit]


@router.get("/snapshots/{uuid:snapshot_id}", response={200: SnapshotStatus, frozenset({401, 404}): Refusal})
def status(request: TokenRequest, snapshot_id: UUID) -> Snapshot:
    """Poll until `state` is `done` or `failed`. Any scope will do."""
    return get_object_or_404(_reachable(request.auth), pk=snapshot_id)


@router.get(
    "/snapshots/{uuid:snapshot_id}/report",
    response={200: dict[str, Any], frozenset({401, 403, 404, 409}): Refusal},
)
def report(request: TokenRequest, snapshot_id: UUID) -> HttpResponse:
    """The same JSON as `vacancy explain --json` prints."""
    require(request.auth, Scope.READ)
    snapshot = get_object_or_404(_reachable(request.auth), pk=snapshot_id)
    if not snapshot.analysed_at:
        job = snapshot.analysis
        raise HttpError(409, job.error if job.is_failed else f"The analysis is still {job.state}.")
    return report_export(snapshot, str(request.auth))


def _reachable(token: ApiToken) -> QuerySet[Snapshot]:
    return Snapshot.objects.select_related("cluster").filter(cluster__in=reachable_clusters(token))
