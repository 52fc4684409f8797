"""Incidents on other apps' pages, and the labels of timeline rows."""

from typing import Any

from django import template

from apps.clusters.models import Cluster, Snapshot
from apps.incidents.following import catch_up
from apps.incidents.models import Incident, Status
from apps.incidents.opening import incident_of, incidents_at, is_muted
from apps.incidents.refreshing import old_snapshots, refresh
from apps.jobs.models import State
from apps.jobs.queue import jobs_for
from apps.teams.models import Team
from vacancy.findings.problem import Problem
from vacancy.timeline.entry import LANES, MARKS, Entry

register = template.Library()
MOST_LISTED = 5
_TONES = {"ongoing": "bad", "recovering": "warn", "recovered": "good", "trigger": "warn", "impact": "bad"}
_TONES |= {"mitigation": "info", "recovery": "good", "verified": "good", "done": "good", "regressed": "bad"}


@register.inclusion_tag("incidents/parts/problem_actions.html", takes_context=True)
def problem_actions(context: template.Context, snapshot: Snapshot, problem: Problem) -> dict[str, object]:
    # A page may list many problems, and they share these queries.
    shared: dict[Any, Any] = context.render_context.dicts[0]
    if snapshot not in shared:
        shared[snapshot] = incidents_at(snapshot), list(snapshot.cluster.mutes.in_force())
    incidents, mutes = shared[snapshot]
    return {
        "snapshot": snapshot,
        "problem": problem,
        "incident": incident_of(problem, incidents),
        "mute": is_muted(problem, mutes),
        "can_edit": context.get("can_edit"),
    }


@register.inclusion_tag("incidents/parts/open_incidents.html")
def open_incidents(owner: Team | Cluster) -> dict[str, object]:
    incidents = Incident.objects.filter(**{"cluster__team" if isinstance(owner, Team) else "cluster": owner})
    ongoing = incidents.filter(status=Status.ONGOING).select_related("cluster").defer("workloads", "keys")
    ongoing = ongoing.order_by("severity", "-started_at")
    return {"incidents": ongoing[:MOST_LISTED], "left_out": max(0, ongoing.count() - MOST_LISTED)}


@register.inclusion_tag("incidents/parts/behind.html")
def if_behind(incident: Incident) -> dict[str, object]:
    return {"job": jobs_for(catch_up, incident.pk).filter(state=State.FAILED).first()}


@register.inclusion_tag("incidents/parts/old_snapshots.html", takes_context=True)
def old_snapshots_notice(context: template.Context, incident: Incident) -> dict[str, object]:
    old = old_snapshots(incident) if context.get("can_edit") else 0
    is_refreshing = old and jobs_for(refresh, incident.pk).exclude(state=State.FAILED).exists()
    return {"incident": incident, "old": old, "is_refreshing": is_refreshing}


@register.filter
def tone(state: str) -> str:
    return _TONES.get(state, "")


@register.filter
def mark_label(row: Entry) -> str:
    return MARKS.get(row.mark, "")


@register.filter
def lane_label(row: Entry) -> str:
    return LANES[row.lane]
