"""What a team has been told of becomes a condition, so that it hears of its end, and no second start."""

from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from django.db import migrations
from django.db.models import F


def carry_over(apps: Any, _: Any) -> None:
    apps.get_model("notifications.Notice").objects.update(at=F("created_at"))
    for cluster in apps.get_model("clusters.Cluster").objects.all():
        page, notices = f"/clusters/{cluster.pk}/", cluster.team.notices
        notices.filter(subject__startswith=f"{cluster.name}: ").update(cluster=cluster)
        for incident in cluster.incidents.filter(record__isnull=False):
            cluster.conditions.create(
                topic="incident",
                key=str(incident.pk),
                is_active=incident.status == "ongoing",
                seen_at=incident.last_snapshot_at or incident.started_at,
                path=f"/incidents/{incident.pk}/",
            )
        seen = cluster.agent_seen_at
        silence = sha256(f"silent-agent/{cluster.pk}/{seen and seen.isoformat()}".encode()).hexdigest()
        if notices.filter(key=silence).exists():
            cluster.conditions.create(topic="silent-agent", is_active=True, seen_at=seen, path=page)
        for watch in apps.get_model("notifications.Watch").objects.filter(cluster=cluster):
            _from_watch(cluster, watch, page)


def _from_watch(cluster: Any, watch: Any, page: str) -> None:
    newest = cluster.snapshots.exclude(analysed_at=None).order_by("-captured_at").first()
    if newest and None in watch.full_nodes.values():
        cluster.conditions.create(topic="full-node", is_active=True, seen_at=newest.captured_at, path=page)
    for key, seen in watch.risks.items():
        is_active = newest is not None and seen == int(newest.captured_at.timestamp())
        at = datetime.fromtimestamp(seen, UTC)
        cluster.conditions.create(
            topic="risk", key=key, summary=key, is_active=is_active, seen_at=at, path=page
        )


class Migration(migrations.Migration):
    dependencies = [("notifications", "0004_conditions"), ("incidents", "0004_no_counters")]

    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
