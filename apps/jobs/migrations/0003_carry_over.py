"""Give each job its team and its function's new path, and make jobs of the work that was waiting."""

from hashlib import sha256
from typing import Any

from django.db import migrations
from django.db.models import F, OuterRef, Subquery

MOVED = {
    "analysis": "apps.pipeline.analysis.analysis_run",
    "apps.history.rightsizing.plan_for": "apps.rightsizing.planning.plan_for",
    "apps.history.rightsizing.sample_usage": "apps.rightsizing.planning.sample_usage",
}


def carry_over(apps: Any, _: Any) -> None:
    jobs = apps.get_model("jobs.Job").objects
    snapshots = apps.get_model("clusters.Snapshot").objects.filter(pk=OuterRef("snapshot"))
    jobs.update(team=Subquery(snapshots.values("cluster__team")))
    for old, new in MOVED.items():
        jobs.filter(function=old).update(function=new)
    behind = apps.get_model("incidents.Incident").objects.exclude(built=F("wanted"))
    unsent = apps.get_model("notifications.Delivery").objects.exclude(due_at=None)
    waiting = {
        "apps.incidents.following.catch_up": behind.values_list("pk", "cluster__team"),
        "apps.notifications.sending.deliver": unsent.values_list("channel", "channel__team"),
    }
    for function, subjects in waiting.items():
        for subject, team in set(subjects):
            digest = sha256(str(subject).encode()).hexdigest()
            jobs.create(team_id=team, function=function, argument=str(subject), argument_digest=digest)


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_any_work"),
        ("incidents", "0001_initial"),
        ("notifications", "0002_pending"),
    ]

    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
