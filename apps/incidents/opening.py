"""A snapshot's problems: noting them as it arrives, forgetting them as it goes, and opening one by hand."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.dispatch import receiver
from msgspec.structs import replace

from apps.clusters.models import Snapshot, snapshot_withdrawn
from apps.incidents.episodes import Blockage, Seen, Wait
from apps.incidents.following import (
    DIGEST,
    UNTITLED,
    catch_up_soon,
    catching_up,
    observation_of,
    rebuild_soon,
    restart_soon,
)
from apps.incidents.models import Incident, IncidentQuerySet, Mute, Policy, ProblemState, Record
from apps.incidents.severity import aged, severity_of
from apps.incidents.signals import record_withdrawn
from apps.incidents.tracing import incident_create, retrace
from vacancy.causes.families.services import ServiceWithoutEndpoints
from vacancy.cluster import serial
from vacancy.cluster.owners import template_ref, workload_ref
from vacancy.cluster.reference import ObjectRef
from vacancy.findings.problem import Problem
from vacancy.review.analysis import Analysis
from vacancy.timeline.digest import Observation, WorkloadState
from vacancy.timeline.digesting import digest

SEEN = "seen"


def incident_results(snapshot: Snapshot, analysis: Analysis) -> Mapping[str, object]:
    report = analysis.report
    now = Observation(
        str(snapshot.pk), snapshot.captured_at, report, digest(analysis.cluster, report.autoscaler)
    )
    listed = [known.partition("/")[2] for known in now.digest.known if known.startswith("Pod/")]
    seen = Seen(
        problems=[_blockage(problem, now) for problem in report.problems if problem.is_fault],
        namespaces=None if now.digest.knows("Pod") else listed,
    )
    return {DIGEST: now.digest, SEEN: seen}


def _blockage(problem: Problem, now: Observation) -> Blockage:
    causes = [cause for cause in now.report.causes if cause.problem == problem.id]
    unserved = {ref for each in causes if each.code == ServiceWithoutEndpoints.code for ref in each.workloads}
    waits = {}
    for ref in _members(problem):
        state = now.digest.workloads.get(ref, WorkloadState())
        since = state.waiting.at if state.waiting else problem.since or now.at
        waits[ref] = Wait(min(since, now.at), severity_of(ref, state, ref in unserved))
    return Blockage(waits, sorted({cause.code for cause in causes}), len(problem.pods))


def _members(problem: Problem) -> list[ObjectRef]:
    return problem.workloads or [ObjectRef(problem.key)]


def follow_up(snapshot: Snapshot, analysis: Analysis) -> None:
    _follow_owners(snapshot, analysis)
    at, former = snapshot.captured_at, ProblemState.objects.filter(snapshot=snapshot).first()
    seen = snapshot.result(SEEN, Seen)
    choices = former.seen if former else _choices(snapshot)
    seen = replace(seen, open_after=choices.open_after, muted=choices.muted)
    fields = {
        "cluster": snapshot.cluster,
        "at": at,
        "seen_data": serial.to_msgpack(seen),
        "episodes_data": None,
    }
    ProblemState.objects.update_or_create(snapshot=snapshot, defaults=fields)
    moments = sorted({at, former.at if former else at})
    others = snapshot.cluster.snapshots.ready().exclude(pk=snapshot.pk)
    is_late = former is not None or others.filter(captured_at__gte=at).exists()
    for moment in moments:
        retrace(snapshot.cluster, moment)
        if is_late:
            rebuild_soon(_touched(snapshot, moment))
    (restart_soon if is_late else catch_up_soon)(catching_up(snapshot.cluster))
    catch_up_soon(snapshot.cluster.incidents.covering(at))


def _choices(snapshot: Snapshot) -> Seen:
    minutes = Policy.of(snapshot.cluster.team).open_after_minutes
    return Seen(
        open_after=None if minutes is None else timedelta(minutes=minutes),
        muted=sorted(_muted(snapshot.cluster.mutes.in_force())),
    )


def _follow_owners(snapshot: Snapshot, analysis: Analysis) -> None:
    """A mute or an incident may name a controller whose own owner this snapshot shows, and reports go by."""
    content = analysis.cluster.snapshot
    pods = [shape.pods[0] for shape in analysis.shapes]
    owners: dict[str, str] = {template_ref(pod, content): workload_ref(pod, content) for pod in pods}
    if all(ref == owner for ref, owner in owners.items()):
        return
    following = snapshot.cluster.incidents.filter(episode="", last_snapshot_at=None)
    for mute in snapshot.cluster.mutes.in_force():
        mute.workloads = sorted({*mute.workloads, *(owners.get(ref, ref) for ref in mute.workloads)})
        mute.save(update_fields=["workloads"])
    for incident in following:
        if added := {owners.get(ref, ref) for ref in incident.origin} - set(incident.origin):
            row = following.filter(pk=incident.pk)
            row.update(origin=sorted({*incident.origin, *added}))
            rebuild_soon(row)


def _touched(snapshot: Snapshot, moment: datetime) -> IncidentQuerySet:
    """The incidents whose record holds this moment, or may reach it."""
    later = snapshot.cluster.snapshots.ready().filter(captured_at__gt=moment).last()
    not_over = Q(last_snapshot_at=None) | Q(last_snapshot_at__gte=moment) | Q(blocked_until__gte=moment)
    return snapshot.cluster.incidents.filter(
        not_over, first_snapshot_at__lte=later.captured_at if later else moment
    )


@receiver(snapshot_withdrawn)
def forget(snapshot: Snapshot, **_: Any) -> None:
    """What was drawn from it goes at once. A worker then tells each incident again without it."""
    if not (state := ProblemState.objects.filter(snapshot=snapshot).first()):
        return
    holders = snapshot.cluster.incidents.covering(state.at)
    for incident in holders:
        record_withdrawn.send(Incident, incident=incident)
    Record.objects.filter(incident__in=holders).delete()
    holders.filter(title_is_own=False).update(title=UNTITLED)
    holders.update(impact="", root_codes=[], edition=F("edition") + 1)
    restart_soon(holders | catching_up(snapshot.cluster))
    state.delete()
    retrace(snapshot.cluster, state.at)


@transaction.atomic
def incident_open(snapshot: Snapshot, problem: Problem, opened_by: str) -> Incident:
    """Two people who open the same problem get the same incident."""
    snapshot.lock_cluster()
    if existing := incident_of(problem, incidents_at(snapshot)):
        return existing
    at, waits = snapshot.captured_at, _blockage(problem, observation_of(snapshot)).waits
    severity = min(aged(wait.severity, at - wait.since) for wait in waits.values())
    incident = incident_create(
        snapshot.cluster, sorted(waits), at, severity=severity, opened_by=opened_by, is_pinned=True
    )
    catch_up_soon(Incident.objects.filter(pk=incident.pk))
    return incident


def incidents_at(snapshot: Snapshot) -> list[Incident]:
    return list(snapshot.cluster.incidents.covering(snapshot.captured_at))


def incident_of(problem: Problem, incidents: Iterable[Incident]) -> Incident | None:
    return next((incident for incident in incidents if incident.scope.covers(problem)), None)


def is_muted(problem: Problem, mutes: Iterable[Mute]) -> bool:
    """A mute stops applying when its problem spreads to a workload that it was not made for."""
    return _muted(mutes) >= set(_members(problem))


def _muted(mutes: Iterable[Mute]) -> set[ObjectRef]:
    return {ObjectRef(ref) for mute in mutes for ref in mute.workloads or mute.keys}
