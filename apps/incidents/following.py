"""Keeping an incident's record up with its cluster's snapshots."""

from datetime import datetime, timedelta
from time import monotonic
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet

from apps.clusters.jobs import is_freshly_analysed
from apps.clusters.models import Cluster, Snapshot, SnapshotQuerySet, lock_cluster
from apps.incidents.models import Boards, Incident, Record, Status
from apps.incidents.signals import caught_up
from apps.jobs.leases import Lease, Postponed
from apps.jobs.models import PENDING, Outdated, State
from apps.jobs.queue import job_request, job_restart, job_retry, jobs_for, path_of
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
from vacancy.timeline.history import IncidentHistory, Moment, Scope
from vacancy.timeline.recording import record
from vacancy.timeline.thinning import thin

DIGEST = "digest"
FURTHEST_BACK = 300  # snapshots searched for the last healthy one
MOST_SECONDS = 15  # of one run; a long rebuild takes turns with other work
UNTITLED = "An incident whose snapshot was deleted"


def observation_of(snapshot: Snapshot, report: Report | None = None) -> Observation:
    """A page gives the `report` that requests share, and so spares decoding it."""
    report, digest = report or snapshot.result("report", Report), snapshot.result(DIGEST, Digest)
    return Observation(str(snapshot.pk), snapshot.captured_at, report, digest)


def catch_up_soon(incidents: QuerySet[Incident]) -> None:
    for incident_id, team_id in incidents.values_list("pk", "cluster__team"):
        job_request(team_id, catch_up, incident_id)


def restart_soon(incidents: QuerySet[Incident]) -> None:
    """A run under way loses its lease, since it may have read what has since changed."""
    catch_up_soon(incidents)
    for incident_id in incidents.values_list("pk", flat=True):
        for job in jobs_for(catch_up, incident_id).filter(state=State.RUNNING):
            job_restart(job)


def rebuild_soon(incidents: QuerySet[Incident]) -> None:
    Record.objects.filter(incident__in=incidents).update(is_outdated=True)
    restart_soon(incidents)


def catching_up(cluster: Cluster) -> QuerySet[Incident]:
    """Their rows do not yet say how far they reach, so any change to the series may concern them."""
    jobs = cluster.team.jobs.filter(function=path_of(catch_up), state__in=PENDING)
    return cluster.incidents.filter(pk__in=list(jobs.values_list("argument", flat=True)))


def catch_up(lease: Lease) -> None:
    try:
        if incident := Incident.objects.filter(pk=lease.job.argument).first():
            _catch_up(incident, lease)
    except Outdated as outdated:
        # Deleted just now, or analysed by a release that stored something else.
        if not (stale := Snapshot.objects.filter(pk=outdated.snapshot_id).first()):
            Record.objects.filter(incident=UUID(lease.job.argument)).update(is_outdated=True)
            raise Postponed(timedelta()) from outdated
        if stale.analysis.is_failed or is_freshly_analysed(stale):
            raise InvalidInput(f"The snapshot of {stale} cannot be read. Its page says why.") from outdated
        job_retry(stale.analysis)
        raise Postponed(timedelta(seconds=5)) from outdated


def _catch_up(incident: Incident, lease: Lease) -> None:
    snapshots = Snapshot.objects.ready().filter(cluster=incident.cluster_id).reverse()
    snapshots = snapshots.only("cluster_id", "captured_at", "problems")
    history, previous = _resumed(incident, snapshots)
    start = (
        {"captured_at__gt": previous.captured_at}
        if previous
        else {"captured_at__gte": _start(incident, snapshots)}
    )
    is_complete = _advance(incident, history, previous, snapshots.filter(**start))
    thin(history, kept=list(incident.annotations.values_list("row", flat=True)))
    story = Story.of(history, incident.zone) if history.peak else None
    boards = story and _boards(story)
    with transaction.atomic():
        lock_cluster(incident.cluster_id)
        with lease.held():
            row = Incident.objects.filter(pk=incident.pk)
            if not row.exists():
                return
            if not (story and boards):
                _give_up(row.get())
                return
            Record(
                incident=incident, history_data=JSON.encode(history), boards_data=JSON.encode(boards)
            ).save()
            if is_complete:
                _publish(incident, story)
            else:
                catch_up_soon(row)


def _resumed(incident: Incident, snapshots: SnapshotQuerySet) -> tuple[IncidentHistory, Snapshot | None]:
    """The stored history and its last snapshot, if only later ones are missing from it."""
    if stored := Record.objects.filter(incident=incident, is_outdated=False).first():
        history = stored.history
        last = snapshots.filter(pk=history.points[-1].snapshot).first()
        was_recovered = history.recovery is not None and not history.points[-2].impaired
        if last and incident.takes_in(last.captured_at, was_recovered):
            return history, last
    return IncidentHistory(scope=_origin(incident)), None


def _origin(incident: Incident) -> Scope:
    return Scope(frozenset(incident.origin), frozenset(map(ObjectRef, incident.origin)))


def _start(incident: Incident, snapshots: SnapshotQuerySet) -> datetime:
    """The time of the last healthy snapshot, if there is one."""
    start, scope = incident.blocked_from, _origin(incident)
    for snapshot in snapshots.filter(captured_at__lt=start).reverse()[:FURTHEST_BACK]:
        start = snapshot.captured_at
        if not (snapshot.problems and any(map(scope.covers, snapshot.result("report", Report).problems))):
            break
    return start


def _advance(
    incident: Incident, history: IncidentHistory, last: Snapshot | None, snapshots: SnapshotQuerySet
) -> bool:
    """Returns whether it took in all that it should, rather than running out of time."""
    deadline, previous = monotonic() + MOST_SECONDS, None
    for snapshot in snapshots.iterator():
        at = snapshot.captured_at
        has_missed = (
            not history.peak and previous and previous.at >= (incident.blocked_until or incident.blocked_from)
        )
        if has_missed or not incident.takes_in(at, recovered=history.recovery is not None):
            break
        if history.peak and previous and previous.at < at and monotonic() > deadline:
            return False
        previous = previous or (observation_of(last) if last else None)
        current = observation_of(snapshot)
        record(history, previous, current)
        previous = current
    return True


def _boards(story: Story) -> Boards:
    def drawn(moment: Moment, reveal: frozenset[ObjectRef] | None = None) -> Board:
        return board(parts_of(Snapshot(pk=UUID(moment.snapshot))), moment.view(reveal))

    return Boards(drawn(story.peak), drawn(story.diagnosis), drawn(story.diagnosis, story.history.nameable))


def _give_up(incident: Incident) -> None:
    """No snapshot shows its problem any more. If that is only a later engine's view, its record stays."""
    row = Incident.objects.filter(pk=incident.pk)
    closed = {"status": Status.CLOSED, "last_snapshot_at": incident.last_snapshot_at or incident.blocked_from}
    if hasattr(incident, "record"):
        row.filter(status=Status.ONGOING).update(edition=F("edition") + 1, **closed)
    elif incident.is_worked_on():
        row.update(keys=[], workloads=[], origin=[], **closed)
    else:
        row.delete()


def _publish(incident: Incident, story: Story) -> None:
    row = Incident.objects.filter(pk=incident.pk)
    row.update(**_summary(incident, story))
    row.filter(title_is_own=False).update(title=title(story)[:200])
    caught_up.send(Incident, incident=row.get(), story=story)


def _summary(incident: Incident, story: Story) -> dict[str, object]:
    history, recovery, last = story.history, story.history.recovery, story.history.points[-1].at
    after = max(last, incident.extended_until or last) + timedelta.resolution
    following = incident.takes_in(after, recovered=recovery is not None)
    # Pods that got a node and never became ready have another kind of problem.
    is_closed = incident.closed_at or not (recovery or following)
    return {
        "edition": F("edition") + 1,
        "status": Status.CLOSED if is_closed else Status.RECOVERED if recovery else Status.ONGOING,
        "keys": sorted(history.scope.keys),
        "workloads": sorted(history.scope.workloads),
        "first_snapshot_at": history.points[0].at,
        "last_snapshot_at": None if following else max(last, incident.extended_until or last),
        "started_at": story.start.at,
        "recovered_at": recovery.at if recovery else None,
        "impact": story.diagnosis.problems[0].impact,
        "root_codes": root_codes(story),
    }
