from typing import Any

from django.apps import AppConfig


class IncidentsConfig(AppConfig):
    name = "apps.incidents"

    def ready(self) -> None:
        from apps.clusters.models import snapshot_withdrawn

        snapshot_withdrawn.connect(_forget_snapshot)


def _forget_snapshot(snapshot: Any, **_: Any) -> None:
    """A snapshot that was uploaded by mistake must leave the timeline with it."""
    from apps.incidents.following import catch_up_soon
    from apps.incidents.models import Incident

    catch_up_soon(Incident.objects.covering(snapshot.captured_at).filter(cluster=snapshot.cluster_id))
