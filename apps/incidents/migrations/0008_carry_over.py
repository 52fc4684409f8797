"""Stored incidents stay as they are, and go on with whichever episode shows their problem next."""

import re
from typing import Any

import msgspec
from django.db import migrations

# The CronJob controller names a Job after its CronJob and its scheduled time in minutes.
RUN = re.compile(r"Job/(.+)-\d{8}")


def with_cron_jobs(refs: list[str]) -> list[str]:
    return sorted({*refs, *(f"CronJob/{run[1]}" for ref in refs if (run := RUN.fullmatch(ref)))})


def carry_over(apps: Any, _: Any) -> None:
    for mute in apps.get_model("incidents.Mute").objects.all():
        mute.workloads = with_cron_jobs(mute.workloads)
        mute.save()
    for incident in apps.get_model("incidents.Incident").objects.select_related("opened_on"):
        incident.is_pinned, incident.origin = True, with_cron_jobs(incident.workloads or incident.keys)
        incident.blocked_from = incident.opened_on.captured_at if incident.opened_on else incident.started_at
        incident.severity_is_own = True  # nothing says whether someone chose it
        incident.save()
        if incident.last_snapshot_at is None and incident.origin != sorted(incident.workloads):
            apps.get_model("incidents.Record").objects.filter(incident=incident).update(is_outdated=True)
    state = apps.get_model("incidents.ProblemState")
    snapshots = apps.get_model("clusters.Snapshot").objects.exclude(analysed_at=None)
    state.objects.bulk_create((state(**_state(each)) for each in snapshots.iterator()), batch_size=500)


def _state(snapshot: Any) -> dict[str, object]:
    """It opens nothing. With no problem it is an all-clear, and otherwise it says nothing."""
    is_clear = snapshot.problems == 0 and snapshot.unplaced is not None
    return {
        "snapshot": snapshot,
        "cluster_id": snapshot.cluster_id,
        "at": snapshot.captured_at,
        "seen_data": msgspec.msgpack.encode({"namespaces": None if is_clear else []}),
        "episodes_data": msgspec.msgpack.encode([]),
        "signature": str(snapshot.problems),
    }


class Migration(migrations.Migration):
    dependencies = [("incidents", "0007_episodes")]

    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
