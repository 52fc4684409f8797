"""Keeping an incident's record up with its cluster's snapshots."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import islice

from django.db.models import F, QuerySet

from apps.clusters.jobs import is_freshly_analysed
from apps.clusters.models import Snapshot
from apps.incidents.models import Boards, Incident, Record, Status
from apps.incidents.signals import caught_up
from apps.jobs.leases import Lease, Postponed
from apps.jobs.models import Outdated
from apps.jobs.queue import job_request, job_retry
from apps.snapshots.stored import parts_of
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.reference import ObjectRef
from vacancy.postmortem.chain import root_codes
from vacancy.postmortem.harm import title
from vacancy.postmortem.story import Story
from vacancy.review.codecs import JSON
from vacancy.review.report import Report
from vacancy.review.wells.view import Board, board
from vacancy.timeline.digest import Digest, Observation
from vacancy.timeline.history import IncidentHistory, Moment
from vacancy.timeline.recording import record

DIGEST = "digest"
FURTHEST_BACK = 300  # snapshots searched for the last healthy one


@dataclass
class Progress:
    history: IncidentHistory
    stamps: list[str] = field(default_factory=list)


def observation_of(snapshot: Snapshot) -> Observation:
    report, digest = snapshot.result("report", Report), snapshot.result(DIGEST, Digest)
    return Observation(str(snapshot.pk), snapshot.captured_at, report, digest)


def catch_up_soon(incidents: QuerySet[Incident]) -> None:
    for incident_id, team_id in incidents.values_list("pk", "cluster__team"):
        job_request(team_id, catch_up, incident_id)


def catch_up(lease: Lease) -> None:
    try:
        if incident := Incident.objects.filter(pk=lease.job.argument).first():
            _catch_up(incident, lease)
    except Outdated as outdated:
        # Analysed by a release that stored something else.
        stale = Snapshot.objects.get(pk=outdated.snapshot_id)
        if stale.analysis.is_failed or is_freshly_analysed(stale):
            raise InvalidInput(f"The snapshot of {stale} cannot be read. Its page says why.") from outdated
        job_retry(stale.analysis)
        raise Postponed(timedelta(seconds=5)) from outdated


def _catch_up(incident: Incident, lease: Lease) -> None:
    stored = Record.objects.filter(incident=incident).first()
    series = _series(incident, stored)
    progress = _resumed(incident, stored, series) or Progress(IncidentHistory(scope=incident.scope))
    _advance(incident, progress, series)
    if progress.history.peak is None:
        # Its snapshots were deleted, or no longer show the problem. What was known stays.
        return
    story = Story.of(progress.history, incident.zone)
    boards = _boards(story, series)
    with lease.held():
        _store(incident, progress, story, boards)


def _stamp(snapshot: Snapshot) -> str:
    times = (moment.timestamp() for moment in (snapshot.captured_at, snapshot.analysed_at) if moment)
    return " ".join(map(str, (snapshot.pk, *times)))


def _series(incident: Incident, stored: Record | None) -> list[Snapshot]:
    """From the last healthy snapshot on, oldest first."""
    snapshots = Snapshot.objects.ready().filter(cluster=incident.cluster_id)
    snapshots = snapshots.only("cluster_id", "captured_at", "analysed_at", "problems")
    anchor = incident.opened_on.captured_at if incident.opened_on else incident.started_at
    blocked = (
        {s for s, p in zip(stored.stamps, stored.history.points, strict=True) if p.blocked}
        if stored
        else set()
    )
    earlier = _back_to_health(snapshots.filter(captured_at__lt=anchor).iterator(), incident, blocked)
    later = snapshots.filter(captured_at__gte=anchor).reverse()
    return [*reversed(list(islice(earlier, FURTHEST_BACK))), *later]


def _back_to_health(
    snapshots: Iterator[Snapshot], incident: Incident, blocked: set[str]
) -> Iterator[Snapshot]:
    for snapshot in snapshots:
        yield snapshot
        if _stamp(snapshot) not in blocked and not _shows(snapshot, incident):
            return


def _shows(snapshot: Snapshot, incident: Incident) -> bool:
    return bool(snapshot.problems) and any(
        map(incident.scope.covers, snapshot.result("report", Report).problems)
    )


def _resumed(incident: Incident, stored: Record | None, series: list[Snapshot]) -> Progress | None:
    """The stored record, if only later snapshots are missing from it."""
    if stored is None or stored.stamps != [_stamp(snapshot) for snapshot in series[: len(stored.stamps)]]:
        return None
    history = stored.history
    was_recovered = history.recovery is not None and not history.points[-2].impaired
    if not incident.takes_in(history.points[-1].at, was_recovered):
        return None
    return Progress(history, stored.stamps)


def _advance(incident: Incident, progress: Progress, series: list[Snapshot]) -> None:
    done, history, previous = len(progress.stamps), progress.history, None
    for snapshot in series[done:]:
        if not incident.takes_in(snapshot.captured_at, recovered=history.recovery is not None):
            return
        previous = previous or (observation_of(series[done - 1]) if done else None)
        current = observation_of(snapshot)
        record(history, previous, current)
        progress.stamps.append(_stamp(snapshot))
        previous = current


def _boards(story: Story, series: list[Snapshot]) -> Boards:
    snapshots = {str(snapshot.pk): snapshot for snapshot in series}

    def drawn(moment: Moment, reveal: frozenset[ObjectRef] | None = None) -> Board:
        return board(parts_of(snapshots[moment.snapshot]), moment.view(reveal))

    return Boards(drawn(story.peak), drawn(story.diagnosis), drawn(story.diagnosis, story.history.nameable))


def _store(incident: Incident, progress: Progress, story: Story, boards: Boards) -> None:
    row = Incident.objects.filter(pk=incident.pk)
    if not row.update(**_summary(incident, story)):
        return
    row.filter(title_is_own=False).update(title=title(story)[:200])
    Record(
        incident=incident,
        history_data=JSON.encode(progress.history),
        boards_data=JSON.encode(boards),
        stamps=progress.stamps,
    ).save()
    caught_up.send(Incident, incident=incident, story=story)


def _summary(incident: Incident, story: Story) -> dict[str, object]:
    history, recovery = story.history, story.history.recovery
    following = incident.closed_at is None and (incident.keeps_following or recovery is None)
    return {
        "edition": F("edition") + 1,
        "status": Status.CLOSED if incident.closed_at else Status.RECOVERED if recovery else Status.ONGOING,
        "keys": sorted(history.scope.keys),
        "workloads": sorted(history.scope.workloads),
        "first_snapshot_at": history.points[0].at,
        "last_snapshot_at": None
        if following
        else max(history.points[-1].at, incident.extended_until or story.start.at),
        "started_at": story.start.at,
        "recovered_at": recovery.at if recovery else None,
        "impact": story.diagnosis.problems[0].impact,
        "root_codes": root_codes(story),
    }
