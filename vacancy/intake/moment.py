"""When a snapshot was taken, judged by its contents."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from vacancy.cluster.autoscaling import Lease
from vacancy.cluster.events import Event
from vacancy.cluster.meta import Resource
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.usage import NodeMetrics, PodMetrics


def latest(items: Iterable[Resource]) -> datetime | None:
    """The last moment that the objects record. Deletion times are deadlines, so they do not count."""
    return max(filter(None, _times(items)), default=None)


def _times(items: Iterable[Resource]) -> Iterator[datetime | None]:
    for item in items:
        yield item.metadata.creation_timestamp
        if isinstance(item, Pod | Node):
            for condition in item.status.conditions:
                yield condition.last_heartbeat_time or condition.last_transition_time
        elif isinstance(item, Event):
            yield item.last_seen
        elif isinstance(item, Lease):
            yield item.spec.renew_time
        elif isinstance(item, PodMetrics | NodeMetrics):
            yield item.timestamp
