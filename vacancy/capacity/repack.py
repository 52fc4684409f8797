"""Drain as many nodes as the simulator can find every pod a place without."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from vacancy.capacity.advice import Sizing
from vacancy.capacity.anchors import anchors
from vacancy.capacity.reserve import add_peaks, add_twins, surely_fits, surges
from vacancy.capacity.rollup import NO_POOL
from vacancy.capacity.shedding import Shedding
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count, listed
from vacancy.fit.arrays import Mask
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.simulate.edits import resized
from vacancy.simulate.eviction import move_off
from vacancy.simulate.placing import place
from vacancy.simulate.strategy import MOST

# Each failed attempt anchors the nodes whose pods found no place.
ATTEMPTS = 4
MOST_NOTES = 3


class PoolPlan(Struct):
    name: str
    before: int
    after: int
    shed: list[str]
    notes: list[str] = []


class Repacked(NamedTuple):
    cluster: Cluster  # afterwards
    pools: list[PoolPlan]
    unblocked: list[str]
    still_pending: list[str]
    displaced: list[str]  # running now, but with no room once requests are raised


def with_requests(
    snapshot: Snapshot, sizings: Iterable[Sizing], pods: Mapping[ObjectRef, Sequence[Pod]]
) -> Snapshot:
    """The same cluster, with each pod where it is and at its recommended size."""
    changed = {
        id(pod): new
        for sizing in sizings
        if (requests := sizing.requests())
        for pod, new in _resized_pods(pods[sizing.workload], requests)
    }
    return snapshot.holding(changed.get(id(item), item) for item in snapshot.objects())


def _resized_pods(
    pods: Sequence[Pod], requests: Mapping[str, Mapping[str, str]]
) -> Iterator[tuple[Pod, Pod]]:
    model = sized = PodSpec()
    for pod in pods:
        # Replicas nearly always have the same containers, and comparing is far quicker than resizing.
        if (pod.spec.containers, pod.spec.init_containers) != (model.containers, model.init_containers):
            model, sized = pod.spec, resized(pod.spec, requests)
        spec = replace(pod.spec, containers=sized.containers, init_containers=sized.init_containers)
        # The statuses would still hold the old requests.
        status = replace(pod.status, container_statuses=(), init_container_statuses=())
        yield pod, replace(pod, spec=spec, status=status)


def repack(
    before: Cluster, sized: Cluster, peaks: Mapping[ObjectRef, int], progress: Callable[[str], None]
) -> Repacked:
    """`sized` is `before` with new requests, row for row. `peaks` are replica counts to keep room for."""
    world, anchored = sized.fork(), anchors(sized)
    pending = world.waiting_rows()
    outgrown = _tenants(world, _overcommitted(before, sized))
    for row in outgrown:
        world.bind(row, WAITING)
    waiting = _queue(world, outgrown) + _queue(world, pending)
    shedding, pools = Shedding(sized), _pools(sized)
    for attempt in range(ATTEMPTS + 1):
        wanted = [
            shedding.candidates(rows, anchored) if attempt < ATTEMPTS else [] for rows in pools.values()
        ]
        progress(f"Repacking without {count(sum(map(len, wanted)), 'node')}")
        after, stuck = _drain(world, [row for rows in wanted for row in rows], waiting)
        if not stuck:
            break
        anchored |= {
            int(sized.node_of[row]): f"{sized.pods.items[row].key} fits nowhere else" for row in stuck
        }
    emptied = [row for candidates in wanted for row in _shed(after, candidates, shedding)]
    kept = _kept_in_reserve(after, emptied, peaks) if emptied else {}
    plans = []
    for (name, rows), candidates in zip(pools.items(), wanted, strict=True):
        shed = sorted(set(rows).intersection(emptied) - kept.keys())
        after.remove_nodes(shed)
        notes = [
            *_anchor_notes(after, rows, anchored),
            *_reserve_notes(rows, kept),
            *_reuse_notes(after, candidates, waiting),
        ]
        plans.append(PoolPlan(name, len(rows), len(rows) - len(shed), _names(after, shed), notes))
    return Repacked(
        after,
        plans,
        unblocked=_keys(after, pending, placed=True),
        still_pending=_keys(after, pending, placed=False),
        displaced=_keys(after, outgrown, placed=False),
    )


def _pools(cluster: Cluster) -> dict[str, list[int]]:
    pools: dict[str, list[int]] = {}
    for row, node in enumerate(cluster.nodes.items):
        pools.setdefault(node.pool or NO_POOL, []).append(row)
    return dict(sorted(pools.items()))


def _overcommitted(before: Cluster, sized: Cluster) -> list[int]:
    cpu, memory = (sized.free(name) < np.minimum(before.free(name), 0) for name in (CPU, MEMORY))
    return list(np.flatnonzero(cpu | memory))


def _tenants(cluster: Cluster, nodes: Sequence[int]) -> list[int]:
    return np.flatnonzero(np.isin(cluster.node_of, nodes) & _movable(cluster)).tolist()


def _movable(cluster: Cluster) -> Mask:
    return ~cluster.pods.daemon & ~cluster.pods.terminating


def _drain(start: Cluster, nodes: list[int], waiting: list[int]) -> tuple[Cluster, list[int]]:
    """The cluster afterwards, with these nodes as empty as can be, and their pods that found no place."""
    world, smaller, evicted = start.fork(), start.fork(), _tenants(start, nodes)
    queue = waiting + _queue(world, evicted)
    left = move_off(smaller, nodes, queue)
    for row in queue:
        world.bind(row, int(smaller.node_of[row]))
    world.volumes = smaller.volumes
    # What is left takes back as few of the nodes as it can.
    place(world, left, MOST)
    return world, [row for row in evicted if world.node_of[row] == WAITING]


def _kept_in_reserve(after: Cluster, emptied: list[int], peaks: Mapping[ObjectRef, int]) -> dict[int, str]:
    """The emptied nodes that every peak, and then any one rollout on top of them, would need back."""
    busy = after.fork()
    extra = add_peaks(busy, peaks)
    busy, _ = _drain(busy, emptied, extra)
    kept = dict.fromkeys(_hosts(busy, extra, emptied), "the peak replica counts of HPAs")
    smaller = _without(busy, emptied, kept)
    for ref, pod, number in surges(busy):
        if not surely_fits(pod, number, smaller):
            trial, gone = busy.fork(), [row for row in emptied if row not in kept]
            surge = add_twins(trial, pod, number)
            if needed := _hosts(_drain(trial, gone, surge)[0], surge, gone):
                kept |= dict.fromkeys(needed, f"the surge of a rollout of {ref.name}")
                smaller = _without(busy, emptied, kept)
    return kept


def _without(cluster: Cluster, emptied: list[int], kept: Container[int]) -> Cluster:
    fork = cluster.fork()
    fork.remove_nodes([row for row in emptied if row not in kept])
    return fork


def _hosts(cluster: Cluster, rows: list[int], among: list[int]) -> list[int]:
    return sorted(set(cluster.node_of[rows].tolist()).intersection(among))


def _queue(cluster: Cluster, rows: list[int]) -> list[int]:
    """Replicas stand together, so that they can share a verdict."""
    pods = cluster.pods.items
    return sorted(rows, key=lambda row: (-pods[row].priority, pods[row].key))


def _shed(after: Cluster, candidates: list[int], shedding: Shedding) -> list[int]:
    tenants = after.count(np.flatnonzero(_movable(after)))
    emptied = [row for row in candidates if not tenants[row]]
    spare = shedding.spare(emptied)
    return [] if spare is None else [row for row in emptied if row != spare]


def _anchor_notes(cluster: Cluster, pool: list[int], anchored: Mapping[int, str]) -> Iterator[str]:
    held = [row for row in pool if row in anchored]
    yield from (f"{cluster.nodes.names[row]} stays: {anchored[row]}." for row in held[:MOST_NOTES])
    if rest := held[MOST_NOTES:]:
        yield f"{count(len(rest), 'more node')} cannot be drained either."


def _reserve_notes(pool: list[int], kept: Mapping[int, str]) -> Iterator[str]:
    for purpose, nodes in Counter(kept[row] for row in pool if row in kept).most_common(MOST_NOTES):
        yield f"It keeps {count(nodes, 'node')} for {purpose}."


def _reuse_notes(after: Cluster, candidates: list[int], waited: list[int]) -> Iterator[str]:
    if reused := _names(after, _hosts(after, waited, candidates)):
        yield f"Drain {listed(reused)}, then uncordon: Pending pods need that room in one piece."


def _names(cluster: Cluster, nodes: Sequence[int]) -> list[str]:
    return sorted(cluster.nodes.names[row] for row in nodes)


def _keys(cluster: Cluster, rows: Sequence[int], *, placed: bool) -> list[str]:
    return sorted(cluster.pods.items[row].key for row in rows if (cluster.node_of[row] >= 0) == placed)
