"""Fill a cluster's past with pool totals from kube-state-metrics."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import product

from django.db import transaction

from apps.capture.prometheus import Prometheus
from apps.clusters.models import Cluster
from apps.history.models import Grain, Origin, Reading
from apps.history.periods import refresh
from apps.history.records import Record
from vacancy.capacity.rollup import GPU, NO_POOL, RESOURCES, Figures, Rollup, Room
from vacancy.cluster.node import POOL_LABELS
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.review.codecs import BINARY

# kube-state-metrics' spelling of labels and resources.
_POOL_LABELS = [f"label_{re.sub(r'[^a-z0-9]', '_', label)}" for label in POOL_LABELS]
_RESOURCES = {CPU: "cpu", MEMORY: "memory", GPU: ".+_gpu"}
_NODES = ("", "nodes")

Column = tuple[str, str]  # a resource and a field of Room
Pools = dict[str, dict[Column, float]]


def backfill(cluster: Cluster, prometheus: Prometheus, now: datetime, days: int) -> list[Rollup]:
    """Add a reading to each hour that has none, a week at a time, and return what was added."""
    end = datetime.fromtimestamp(Grain.HOUR.floor(now.timestamp()), UTC)
    start, added = end - timedelta(days=days), []
    while end > start:
        first = max(start, end - Grain.WEEK.length) + Grain.HOUR.length
        added += _store(cluster, _hours(prometheus, first, end), first, end)
        end -= Grain.WEEK.length
    return added


@transaction.atomic
def _store(cluster: Cluster, hours: dict[int, Pools], first: datetime, last: datetime) -> list[Rollup]:
    Cluster.objects.select_for_update(no_key=True).get(pk=cluster.pk)
    within = cluster.readings.filter(at__gte=first, at__lt=last + Grain.HOUR.length)
    within.filter(
        origin=Origin.BACKFILLED, at__in=[datetime.fromtimestamp(hour, UTC) for hour in hours]
    ).delete()
    taken = {Grain.HOUR.floor(at.timestamp()) for at in within.values_list("at", flat=True)}
    fresh = {datetime.fromtimestamp(hour, UTC): _rollup(hours[hour]) for hour in hours.keys() - taken}
    Reading.objects.bulk_create(
        Reading(cluster=cluster, at=at, origin=Origin.BACKFILLED, record=BINARY.encode(Record(rollup)))
        for at, rollup in fresh.items()
    )
    refresh(cluster.pk, first, last)
    return list(fresh.values())


def _hours(prometheus: Prometheus, first: datetime, last: datetime) -> dict[int, Pools]:
    hours: dict[int, Pools] = defaultdict(lambda: defaultdict(dict))
    for column, query in _queries(prometheus):
        scale = 1000 if column[0] == CPU else 1
        for series in prometheus.query(query, first, last, Grain.HOUR.value):
            pool = next((series.metric[label] for label in _POOL_LABELS if label in series.metric), NO_POOL)
            for time, value in series.values:
                if math.isfinite(value):
                    figures = hours[int(time)][pool]
                    figures[column] = figures.get(column, 0) + value * scale
    return hours


def _queries(prometheus: Prometheus) -> Iterator[tuple[Column, str]]:
    labels = ", ".join(_POOL_LABELS)
    # Node labels are exported only where they are allowlisted; a node without them still counts.
    labelled = f"topk by (node) (1, group by (node, {labels}) ({prometheus.select('kube_node_labels')}))"
    nodes = f"({labelled} or on (node) group by (node) ({prometheus.select('kube_node_status_allocatable')}))"
    yield _NODES, f"sum by ({labels}) {nodes}"
    for column, by_node in _by_node(prometheus):
        yield (
            column,
            f"sum by ({labels}) (sum by (node) ({by_node}) * on (node) group_left ({labels}) {nodes})",
        )


def _by_node(prometheus: Prometheus) -> Iterator[tuple[Column, str]]:
    """Each `max` folds the copies that replicated exporters make."""
    select = prometheus.select
    phases = select("kube_pod_status_phase", 'phase=~"Pending|Running"')
    for resource, pattern in _RESOURCES.items():
        named = f'resource=~"{pattern}"'
        yield (
            (resource, "allocatable"),
            f"max by (node, resource) ({select('kube_node_status_allocatable', named)})",
        )
        requests = select("kube_pod_container_resource_requests", named)
        unfinished = f"{requests} and on (namespace, pod) {phases} == 1"
        yield (resource, "requested"), f"max by (node, namespace, pod, container, resource) ({unfinished})"
    placed = select("kube_pod_info", 'node!=""')
    homes = f"topk by (namespace, pod) (1, group by (namespace, pod, node) ({placed}))"
    for resource, usage in prometheus.usage_queries(300).items():
        yield (resource, "used"), f"{usage} * on (namespace, pod) group_left (node) {homes}"
    busy = f"max by (Hostname, gpu) ({select('DCGM_FI_DEV_GPU_UTIL')}) / 100"
    yield (GPU, "used"), f'label_replace({busy}, "node", "$1", "Hostname", "(.+)")'


def _rollup(pools: Pools) -> Rollup:
    rows = list(pools.values())
    # Where requests are exported at all, a pool with none has none.
    if any((CPU, "requested") in row for row in rows):
        for row, resource in product(rows, RESOURCES):
            row.setdefault((resource, "requested"), 0)
    return Rollup(_figures(rows), pools={name: _figures([row]) for name, row in sorted(pools.items())})


def _figures(rows: Sequence[dict[Column, float]]) -> Figures:
    return Figures(
        round(sum(row.get(_NODES, 0) for row in rows)), {each: _room(rows, each) for each in RESOURCES}
    )


def _room(rows: Sequence[dict[Column, float]], resource: str) -> Room:
    allocatable, requested, used = (
        [row.get((resource, field)) for row in rows] for field in ("allocatable", "requested", "used")
    )
    room = Room(sum(filter(None, allocatable)), None if None in requested else sum(filter(None, requested)))
    measured = [
        (asked or 0, spent) for asked, spent in zip(requested, used, strict=True) if spent is not None
    ]
    if measured and sum(asked for asked, _ in measured) == (room.requested or 0):
        room.used = sum(spent for _, spent in measured)
    if measured and room.requested is not None:
        room.idle = max(sum(asked - spent for asked, spent in measured), 0)
    return room
