"""Clusters with their present problems, and incidents with their notes, links and postmortems."""

from datetime import datetime, timedelta
from typing import Annotated, Literal
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError
from pydantic import AwareDatetime

from apps.api.tokens import ClusterName, Refusal, TokenRequest, reachable_clusters, require
from apps.clusters.models import Cluster
from apps.clusters.naming import cluster_named
from apps.incidents.forms import NoteForm
from apps.incidents.models import Incident, Note
from apps.incidents.sharing import link_issue
from apps.incidents.telling import story_of
from apps.postmortems.exporting import postmortem_export
from apps.teams.models import Scope
from vacancy.postmortem.briefing import brief
from vacancy.remedies.remedy import Remedy
from vacancy.review.report import Report

router = Router()
REFUSALS = frozenset({401, 403, 404, 409, 422})
MOST_PROBLEMS = 20


class FixBrief(Schema):
    summary: str
    proven: bool
    commands: list[str]


class ProblemBrief(Schema):
    id: str
    impact: str
    why: list[str]
    workloads: list[str]
    since: datetime | None
    expected: bool
    fix: FixBrief | None


class ClusterStatus(Schema):
    id: UUID
    name: str
    url: str
    snapshot: UUID | None = Field(default=None, description="Its newest analysed snapshot.")
    captured_at: datetime | None = None
    problems: list[ProblemBrief] | None = Field(
        default=None,
        description=f"The worst {MOST_PROBLEMS}. Null if there is no snapshot, or it shows too little.",
    )


class IncidentStatus(Schema):
    id: UUID
    cluster: str = Field(alias="cluster.name")
    title: str
    severity: str
    status: Literal["ongoing", "recovered", "closed"]
    impact: str
    workloads: list[str]
    started_at: datetime
    recovered_at: datetime | None
    url: str

    @staticmethod
    def resolve_url(incident: Incident) -> str:
        return settings.BASE_URL + incident.get_absolute_url()


class TimelineRow(Schema):
    at: datetime
    kind: str
    text: str


class IncidentDetail(IncidentStatus):
    why: list[str]
    fixes: list[FixBrief] = Field(description="Best first; empty once it is over.")
    timeline: list[TimelineRow]


class NewNote(Schema):
    text: str = ""
    at: AwareDatetime | None = Field(default=None, description="By default, now.")
    shared: bool = Field(False, description="Whether shared links show it.")


class SavedNote(Schema):
    id: int
    text: str
    at: datetime
    shared: bool


class Link(Schema):
    url: str = Field(description="It cannot be shown again.")


@router.get("/clusters", response={200: list[ClusterStatus], REFUSALS: Refusal})
def clusters(request: TokenRequest) -> list[ClusterStatus]:
    require(request.auth, Scope.READ)
    return [_status(cluster) for cluster in reachable_clusters(request.auth) if not cluster.is_abandoned]


def _status(cluster: Cluster) -> ClusterStatus:
    status = ClusterStatus(
        id=cluster.pk, name=cluster.name, url=settings.BASE_URL + cluster.get_absolute_url()
    )
    if snapshot := cluster.snapshots.ready().first():
        status.snapshot, status.captured_at = snapshot.pk, snapshot.captured_at
        if snapshot.problems:
            status.problems = _problems(snapshot.report)
        elif snapshot.unplaced is not None:
            status.problems = []
    return status


def _problems(report: Report) -> list[ProblemBrief]:
    first: dict[str, Remedy] = {remedy.problem: remedy for remedy in reversed(report.remedies)}
    return [
        ProblemBrief(
            **{name: getattr(each, name) for name in ProblemBrief.model_fields if name != "fix"},
            fix=FixBrief.from_orm(first[each.id]) if each.id in first else None,
        )
        for each in report.problems[:MOST_PROBLEMS]
    ]


@router.get("/incidents", response={200: list[IncidentStatus], REFUSALS: Refusal})
def incidents(
    request: TokenRequest,
    cluster: ClusterName = "",
    status: Literal["", "ongoing", "recovered", "closed"] = "",
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> QuerySet[Incident]:
    """The newest incidents."""
    require(request.auth, Scope.READ)
    found = _reachable(request)
    found = found.filter(cluster=cluster_named(request.auth.team, cluster)) if cluster else found
    return (found.filter(status=status) if status else found)[:limit]


@router.get("/incidents/{uuid:incident_id}", response={200: IncidentDetail, REFUSALS: Refusal})
def incident(request: TokenRequest, incident_id: UUID) -> Incident:
    found = _recorded(request, incident_id)
    story = story_of(found)
    briefing = brief(story, closed=found.status == "closed")
    rows = [{"at": row.when.at, "kind": row.kind, "text": row.sentence} for row in story.rows]
    vars(found).update(why=briefing.why, fixes=briefing.remedies, timeline=rows)
    return found


@router.post("/incidents/{uuid:incident_id}/notes", response={201: SavedNote, REFUSALS: Refusal})
def note(request: TokenRequest, incident_id: UUID, new: NewNote | None = None) -> Status[Note]:
    found = _fetched(request, incident_id, Scope.RESPOND)
    form = NoteForm(new.dict() if new else {}, Note(incident=found, author=str(request.auth)))
    if not form.is_valid():
        raise HttpError(422, " ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    saved = form.save()
    found.touch()
    return Status(201, saved)


@router.post("/incidents/{uuid:incident_id}/links", response={201: Link, REFUSALS: Refusal})
def link(
    request: TokenRequest, incident_id: UUID, days: Annotated[int, Query(ge=1, le=30)] = 7
) -> Status[Link]:
    found = _fetched(request, incident_id, Scope.RESPOND)
    return Status(201, Link(url=link_issue(found, timedelta(days=days), request.auth)))


@router.get("/incidents/{uuid:incident_id}/postmortem", response={200: bytes, REFUSALS: Refusal})
def postmortem(
    request: TokenRequest,
    incident_id: UUID,
    format: Literal["md", "html", "pdf", "docx", "json"] = "md",
    version: Annotated[int | None, Query(ge=1, le=10**6)] = None,
) -> HttpResponse:
    """The working draft, or a published version."""
    return postmortem_export(_recorded(request, incident_id), format, version, str(request.auth))


def _reachable(request: TokenRequest) -> QuerySet[Incident]:
    return Incident.objects.select_related("cluster").filter(cluster__in=reachable_clusters(request.auth))


def _fetched(request: TokenRequest, incident_id: UUID, scope: Scope) -> Incident:
    found = get_object_or_404(_reachable(request), pk=incident_id)
    require(request.auth, scope)
    return found


def _recorded(request: TokenRequest, incident_id: UUID) -> Incident:
    found = _fetched(request, incident_id, Scope.READ)
    if not hasattr(found, "record"):
        raise HttpError(409, "Its snapshots are still being read. Ask again in a moment.")
    return found
