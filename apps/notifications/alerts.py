"""Decide when there is something to tell a team."""

from datetime import timedelta
from itertools import pairwise
from statistics import median

from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from apps.clusters.models import Cluster, Snapshot, Source
from apps.incidents.models import Incident
from apps.incidents.signals import caught_up
from apps.notifications.models import Topic, Watch
from apps.notifications.sending import notify
from vacancy.capacity.rollup import fuller_than
from vacancy.cluster.wording import count, listed
from vacancy.findings.finding import Finding
from vacancy.review.analysis import Analysis

# A node must ease well below the mark before it can be reported again.
FULL, EASED = 0.9, 0.85
FULL_FOR = timedelta(minutes=30)
RISK_REMEMBERED = timedelta(days=7)
SILENT_AFTER, MISSED_PUSHES = timedelta(minutes=20), 3
MOST_LINES = 5
TIME = "%H:%M %Z on %d %b"


def watch_snapshot(snapshot: Snapshot, analysis: Analysis) -> None:
    """Only a cluster's newest snapshot is news."""
    watch, _ = Watch.objects.get_or_create(cluster_id=snapshot.cluster_id)
    if snapshot.cluster.snapshots.ready().filter(captured_at__gt=snapshot.captured_at).exists():
        return
    at = int(snapshot.captured_at.timestamp())
    _watch_risks(watch, snapshot, at, analysis.report.risks)
    _watch_nodes(watch, snapshot, at, analysis)
    watch.save()


def _watch_risks(watch: Watch, snapshot: Snapshot, at: int, risks: list[Finding]) -> None:
    present = {f"{risk.code} {risk.subject}": risk.summary for risk in risks}
    new = [summary for key, summary in present.items() if key not in watch.risks]
    recent = {key: seen for key, seen in watch.risks.items() if at - seen < RISK_REMEMBERED.total_seconds()}
    watch.risks = recent | dict.fromkeys(present, at)
    if new:
        more = [f"And {len(new) - MOST_LINES:,} more."] if len(new) > MOST_LINES else []
        _tell(snapshot, Topic.RISK, count(len(new), "new risk"), "\n".join(new[:MOST_LINES] + more))


def _watch_nodes(watch: Watch, snapshot: Snapshot, at: int, analysis: Analysis) -> None:
    if (
        not analysis.report.cluster.nodes
        or not analysis.report.cluster.pods
        or analysis.report.cluster.partial
    ):
        return
    told = {
        name: None for name in fuller_than(analysis.cluster, EASED) if watch.full_nodes.get(name, 0) is None
    }
    waiting = {
        name: watch.full_nodes.get(name, at)
        for name in fuller_than(analysis.cluster, FULL)
        if name not in told
    }
    due = sorted(name for name, since in waiting.items() if at - since >= FULL_FOR.total_seconds())
    watch.full_nodes = told | waiting | dict.fromkeys(due)
    if due:
        subject = f"{count(len(due), 'node stays', 'nodes stay')} over {FULL:.0%} requested"
        text = f"CPU or memory has been that full for {FULL_FOR.seconds // 60} minutes on {listed(due)}."
        _tell(snapshot, Topic.FULL_NODE, subject, text)


def _tell(snapshot: Snapshot, topic: Topic, subject: str, text: str) -> None:
    cluster, path = snapshot.cluster, reverse("snapshots:detail", args=[snapshot.pk])
    notify(cluster.team_id, topic, str(snapshot.pk), subject=f"{cluster}: {subject}", text=text, path=path)


@receiver(caught_up)
def watch_incident(incident: Incident, **_: object) -> None:
    incident = Incident.objects.select_related("cluster").get(pk=incident.pk)  # the sender's copy is stale
    cluster, path = incident.cluster, incident.get_absolute_url()
    subject, text = f"{cluster}: incident opened: {incident.title}", incident.impact or incident.title
    notify(cluster.team_id, Topic.INCIDENT, f"{incident.pk}/opened", subject=subject, text=text, path=path)
    if incident.recovered_at:
        subject = f"{cluster}: incident recovered: {incident.title}"
        text = f"It began at {incident.started_at:{TIME}} and recovered at {incident.recovered_at:{TIME}}."
        notify(
            cluster.team_id, Topic.INCIDENT, f"{incident.pk}/recovered", subject=subject, text=text, path=path
        )


def watch_agents() -> None:
    now = timezone.now()
    for cluster in Cluster.objects.filter(agent_seen_at__range=(now - timedelta(days=7), now - SILENT_AFTER)):
        if (seen := cluster.agent_seen_at) and now - seen > MISSED_PUSHES * _push_interval(cluster):
            notify(
                cluster.team_id,
                Topic.SILENT_AGENT,
                f"{cluster.pk}/{seen.isoformat()}",
                subject=f"{cluster}: the agent is silent",
                text=f"Its last push was at {seen:{TIME}}, so the cluster's pages are out of date.",
                path=cluster.get_absolute_url(),
            )


def _push_interval(cluster: Cluster) -> timedelta:
    times = cluster.snapshots.filter(source=Source.AGENT).values_list("captured_at", flat=True)[:6]
    gaps = [(later - earlier).total_seconds() for later, earlier in pairwise(times)]
    return timedelta(seconds=median(gaps) if gaps else 0)
