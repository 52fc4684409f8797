from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_delete


class IncidentsConfig(AppConfig):
    name = "apps.incidents"

    def ready(self) -> None:
        post_delete.connect(_forget_snapshot, sender="clusters.Snapshot")


def _forget_snapshot(instance: Any, **_: Any) -> None:
    """A snapshot that was uploaded by mistake must leave the timeline with it."""
    from apps.incidents.following import catch_up_soon
    from apps.incidents.models import Incident

    catch_up_soon(Incident.objects.covering(instance.captured_at).filter(cluster=instance.cluster_id))
