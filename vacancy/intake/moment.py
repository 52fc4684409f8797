"""When a snapshot was taken, judged by its contents.

The API server stamps creation times. Every other time comes from the clock of some node, which may be fast.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from statistics import median_low

from vacancy.cluster.autoscaling import Lease
from vacancy.cluster.events import Event
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.usage import NodeMetrics, PodMetrics

# A kubelet reports at least every five minutes, so a Ready node's heartbeat is never much older than that.
HEARTBEAT_LAG = timedelta(minutes=10)
_METRICS = (PodMetrics, NodeMetrics)
_TIMED = frozenset({Event, Lease, *_METRICS})


def latest(items: Iterable[Resource]) -> datetime | None:
    """The last moment that the objects record. Deletion times are deadlines, so they do not count."""
    created: list[datetime | None] = []
    reported: list[datetime | None] = []
    heartbeats: list[datetime] = []
    for item in items:
        created.append(item.metadata.creation_timestamp)
        if type(item) is Pod or type(item) is Node:
            for condition in item.status.conditions:
                reported.append(condition.last_heartbeat_time or condition.last_transition_time)
            if type(item) is Node and (beat := heartbeat(item)):
                heartbeats.append(beat)
        elif type(item) in _TIMED:
            reported.append(_reported(item))
    certain = max(filter(None, created), default=None)
    # A heartbeat from well before something was created is stale or slow, and vouches for nothing.
    recent = [beat for beat in heartbeats if not certain or beat + HEARTBEAT_LAG >= certain]
    return max(filter(None, (certain, latest_credible(reported, recent))), default=None)


def latest_credible(times: Iterable[datetime | None], heartbeats: Sequence[datetime]) -> datetime | None:
    """The latest of the times, leaving out those that half the nodes would call the future."""
    limit = median_low(heartbeats) + HEARTBEAT_LAG if heartbeats else None
    known = list(filter(None, times))
    last = max(known, default=None)
    return (
        max((each for each in known if each <= limit), default=None)
        if limit and last and last > limit
        else last
    )


def heartbeat(node: Node) -> datetime | None:
    ready = node.status.condition("Ready")
    return ready.last_heartbeat_time if ready and node.ready else None


def _reported(item: Resource) -> datetime | None:
    if isinstance(item, Event):
        return item.last_seen
    if isinstance(item, Lease):
        return item.spec.renew_time
    return item.timestamp if isinstance(item, _METRICS) else None
