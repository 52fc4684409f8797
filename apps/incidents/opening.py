"""When a problem becomes an incident."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from django.db import transaction
from django.db.models import Q

from apps.clusters.models import Cluster, Snapshot, SnapshotQuerySet
from apps.incidents.following import DIGEST, catch_up_soon
from apps.incidents.models import Incident, Mute, Policy, Severity, Status
from apps.jobs.models import Outdated
from vacancy.findings.problem import Problem
from vacancy.review.analysis import Analysis
from vacancy.review.report import Report
from vacancy.timeline.digesting import digest
from vacancy.timeline.history import Scope

# A cluster with hundreds of problems must not bury its team in incidents. More can be opened by hand.
MOST_AT_ONCE, MOST_ONGOING = 3, 10


def digest_result(snapshot: Snapshot, analysis: Analysis) -> Mapping[str, object]:
    return {DIGEST: digest(analysis.cluster, analysis.report.autoscaler)}


def follow_up(snapshot: Snapshot, analysis: Analysis) -> None:
    incidents = snapshot.cluster.incidents.all()
    is_news = not snapshot.time_corrected and not _later_than(snapshot).exists()
    catch_up_soon(incidents.covering(snapshot.captured_at) if is_news else incidents)
    room = MOST_ONGOING - incidents.filter(status=Status.ONGOING, opened_by="").count()
    for problem in islice(_deserving(snapshot, analysis.report), max(0, min(room, MOST_AT_ONCE))):
        _create(snapshot, analysis.report, problem, opened_by="")


@transaction.atomic
def incident_open(snapshot: Snapshot, problem: Problem, opened_by: str) -> Incident:
    """Two people who open the same problem get the same incident."""
    Cluster.objects.select_for_update().get(pk=snapshot.cluster_id)
    existing = incident_of(problem, incidents_at(snapshot))
    return existing or _create(snapshot, snapshot.report, problem, opened_by)


def incidents_at(snapshot: Snapshot) -> list[Incident]:
    return list(snapshot.cluster.incidents.covering(snapshot.captured_at))


def incident_of(problem: Problem, incidents: Iterable[Incident]) -> Incident | None:
    return next((incident for incident in incidents if incident.scope.covers(problem)), None)


def mute_of(problem: Problem, mutes: Iterable[Mute]) -> Mute | None:
    """A mute stops applying when its problem spreads to a workload that it was not made for."""
    return next(
        (m for m in mutes if m.scope.covers(problem) and m.scope.workloads >= set(problem.workloads)), None
    )


def _later_than(snapshot: Snapshot) -> SnapshotQuerySet:
    return snapshot.cluster.snapshots.ready().filter(captured_at__gt=snapshot.captured_at)


def _deserving(snapshot: Snapshot, report: Report) -> Iterator[Problem]:
    minutes = Policy.of(snapshot.cluster.team).open_after_minutes if report.problems else None
    if minutes is None:
        return
    mutes, known = list(snapshot.cluster.mutes.in_force()), _accounted_for(snapshot)
    earlier = _problems_before(snapshot, timedelta(minutes=minutes))
    for problem in report.problems:
        lasted = problem.since is not None and snapshot.captured_at - problem.since >= timedelta(
            minutes=minutes
        )
        is_new = not (problem.transient or incident_of(problem, known) or mute_of(problem, mutes))
        if is_new and (lasted or earlier.covers(problem)):
            yield problem


def _accounted_for(snapshot: Snapshot) -> list[Incident]:
    """Incidents that cover this snapshot, will reach back to it, or were closed unsolved."""
    following = _later_than(snapshot).order_by("captured_at").values_list("captured_at", flat=True).first()
    previous = snapshot.cluster.snapshots.ready().filter(captured_at__lt=snapshot.captured_at)
    healthy = previous.filter(problems=0).values_list("captured_at", flat=True).first()
    abandoned = Q(status=Status.CLOSED, recovered_at__isnull=True)
    abandoned &= Q(last_snapshot_at__gt=healthy) if healthy else Q()
    adjacent = Q(first_snapshot_at=following, started_at__lte=following) if following else Q(pk=None)
    return [*incidents_at(snapshot), *snapshot.cluster.incidents.filter(abandoned | adjacent)]


def _problems_before(snapshot: Snapshot, threshold: timedelta) -> Scope:
    """Pods that are replaced while they wait make a problem look younger than it is."""
    window = (snapshot.captured_at - 2 * threshold, snapshot.captured_at - threshold)
    earlier = snapshot.cluster.snapshots.ready().filter(captured_at__range=window)
    then = earlier.first()
    since_then = snapshot.cluster.snapshots.filter(captured_at__range=(window[1], snapshot.captured_at))
    if then and then.problems and not since_then.filter(problems=0).exists():
        with suppress(Outdated):
            return Scope().including(problem for problem in then.report.problems if not problem.transient)
    return Scope()


def _create(snapshot: Snapshot, report: Report, problem: Problem, opened_by: str) -> Incident:
    codes = {cause.code for cause in report.causes if cause.problem == problem.id}
    incident = Incident.objects.create(
        cluster=snapshot.cluster,
        title=problem.impact[:200],
        impact=problem.impact,
        severity=Severity.MAJOR if "service-without-endpoints" in codes else Severity.MINOR,
        keys=[problem.key],
        workloads=problem.workloads,
        opened_by=opened_by,
        opened_on=snapshot,
        first_snapshot_at=snapshot.captured_at,
        started_at=problem.since or snapshot.captured_at,
    )
    catch_up_soon(Incident.objects.filter(pk=incident.pk))
    return incident
