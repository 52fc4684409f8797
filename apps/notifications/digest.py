"""The weekly digest of recommendations."""

from datetime import datetime, timedelta
from hashlib import sha256

from django.urls import reverse

from apps.clusters.jobs import job_start
from apps.clusters.models import Snapshot
from apps.history.models import Grain
from apps.jobs.models import Job, Outdated
from apps.notifications.models import Channel, Notice, Topic
from apps.notifications.sending import notify
from apps.rightsizing.planning import plan_for
from apps.teams.models import Team
from vacancy.capacity.plan import Plan

DUE_AFTER = timedelta(hours=8)  # into the week, which starts on Monday in UTC


def send_digests(now: datetime) -> None:
    week = Grain.WEEK.floor((now - DUE_AFTER).timestamp())
    due = datetime.fromtimestamp(week, now.tzinfo) + DUE_AFTER
    channels = Channel.objects.filter(created_at__lt=due).select_related("team")
    for team in {channel.team for channel in channels if Topic.DIGEST in channel.topics}:
        if not team.notices.filter(key=_key(week)).exists():
            _send(team, week, due)


def _send(team: Team, week: int, due: datetime) -> None:
    """Start what is missing and leave; a later call finds the plans finished."""
    # The same snapshots on every call, however many arrive meanwhile.
    ready = Snapshot.objects.ready().filter(created_at__range=(due - Grain.WEEK.length, due))
    newest = (ready.filter(cluster=cluster).first() for cluster in team.clusters.all())
    jobs = {snapshot.cluster: job_start(snapshot, plan_for) for snapshot in newest if snapshot}
    if jobs and not any(job.is_pending for job in jobs.values()):
        text = "\n".join(f"{cluster}: {_summary(job)}" for cluster, job in jobs.items())
        path = reverse("rightsizing:team", args=[team.pk])
        subject = f"{team}: this week's right-sizing"
        notice = Notice(
            team=team, key=_key(week), event="digest.sent", at=due, subject=subject, text=text, path=path
        )
        notify(Topic.DIGEST, notice)


def _key(week: int) -> str:
    return sha256(f"{Topic.DIGEST}/{week}".encode()).hexdigest()


def _summary(job: Job) -> str:
    try:
        return job.result("plan", Plan).summary
    except Outdated:
        return "No plan could be worked out."
