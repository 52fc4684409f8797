"""What stands around the charts: each cluster's latest figures, and incidents as marks in time."""

from datetime import datetime
from typing import NamedTuple

from apps.clusters.models import Cluster
from apps.history.history import History, Latest
from apps.history.scope import Scope
from apps.incidents.models import Incident
from vacancy.capacity.rollup import Figures, Room

MOST_MARKS = 100


class Standing(NamedTuple):
    cluster: Cluster
    url: str
    at: datetime
    nodes: int | None
    room: Room


def standings(history: History) -> list[Standing]:
    scope, found = history.scope, []
    for latest in history.latest:
        if figures := _figures(scope, latest):
            room = figures.resources.get(scope.resource, Room())
            found.append(
                Standing(
                    latest.cluster, scope.url("capacity", latest.cluster), latest.at, figures.nodes, room
                )
            )
    return found


def _figures(scope: Scope, latest: Latest) -> Figures | None:
    capacity = latest.record.capacity
    return capacity.by(scope.by).get(scope.name) if scope.name else capacity.cluster


def incident_times(incident: Incident, history: History) -> tuple[datetime, datetime]:
    """Clipped to the range. One that goes on ends at its cluster's last capture."""
    span = history.scope.span
    start = max(incident.started_at, span.start)
    captures = (latest.at for latest in history.latest if latest.cluster.pk == incident.cluster_id)
    end = incident.recovered_at or incident.last_snapshot_at or next(captures, start)
    return start, min(max(end, start), span.end)


def incident_marks(history: History) -> list[dict[str, object]]:
    return [
        {
            "title": f"{incident.cluster}: {incident.title}",
            "url": incident.get_absolute_url(),
            "times": [f"{time:%Y-%m-%d %H:%M}" for time in incident_times(incident, history)],
        }
        for incident in history.incidents[-MOST_MARKS:]
    ]
