"""A snapshot that a fast clock dated after its own arrival is analysed again, which dates it anew."""

from datetime import timedelta
from typing import Any

from django.db import migrations
from django.db.models import F


def analyse_again(apps: Any, _: Any) -> None:
    snapshots = apps.get_model("clusters.Snapshot").objects.filter(time_corrected=False)
    future = snapshots.filter(captured_at__gt=F("created_at") + timedelta(minutes=5))
    jobs = apps.get_model("jobs.Job").objects.filter(function="apps.pipeline.analysis.analysis_run")
    jobs.filter(snapshot__in=future, state="done").update(state="queued", attempts=0)


class Migration(migrations.Migration):
    dependencies = [("clusters", "0003_move_jobs"), ("jobs", "0004_team_required")]

    operations = [migrations.RunPython(analyse_again, migrations.RunPython.noop)]
