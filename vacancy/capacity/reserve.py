"""Pods that do not run now, but that a smaller cluster must still have room for."""

from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from vacancy.cluster.meta import created
from vacancy.cluster.pod import Pod, PodStatus
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.rollouts import Rollout
from vacancy.cluster.workloads import Deployment
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.spread import POD_TOPOLOGY_SPREAD, SpreadSkew
from vacancy.fit.plugin import Dependence
from vacancy.fit.profile import dependence
from vacancy.fit.verdict import judge
from vacancy.simulate.controllers.base import MOST_REPLICAS
from vacancy.simulate.controllers.deployment import fenceposts
from vacancy.simulate.controllers.rollout import rolling_strategy
from vacancy.simulate.members import by_workload, members


def add_peaks(fork: Cluster, peaks: Mapping[ObjectRef, int]) -> list[int]:
    """Add the waiting pods that bring every workload to its peak at once, as a busy hour does."""
    added = []
    for ref, peak in sorted(peaks.items()):
        if rows := members(fork, ref):
            added += add_twins(fork, _newest(fork, rows), min(peak, MOST_REPLICAS) - len(rows))
    return added


def surges(cluster: Cluster) -> Iterator[tuple[ObjectRef, Pod, int]]:
    """Each workload that rolls out beside its old pods, with one of them and how many more it would start."""
    for ref in sorted(by_workload(cluster)()):
        workload, rows = cluster.snapshot.find(ref), members(cluster, ref)
        if workload is None and ref.qualified_kind == "Deployment":
            workload = Deployment()
        placed = int(np.count_nonzero(cluster.node_of[rows] >= 0))
        if placed and isinstance(workload, Deployment | Rollout):
            strategy = rolling_strategy(workload)
            extra = placed if strategy is None else min(placed, fenceposts(strategy, placed)[0])
            if extra and not (strategy and strategy.type == "Recreate"):
                yield ref, _newest(cluster, rows), extra


def surely_fits(pod: Pod, number: int, cluster: Cluster) -> bool:
    """Most do, and one verdict is far quicker than placing them."""
    verdict = judge(pod, cluster, preempt=False)
    if dependence(pod, cluster, POD_TOPOLOGY_SPREAD) > Dependence.SAME_NODE:
        return False
    nodes = verdict.passing(SpreadSkew)
    domains = (
        cluster.nodes.column(each.topology_key) for each in pod.spec.topology_spread_constraints if each.hard
    )
    counts = [np.bincount(each.codes[nodes], minlength=len(each.values)).min() for each in domains]
    return len(counts) < 2 and int(min([np.count_nonzero(nodes), *counts])) >= number


def add_twins(fork: Cluster, pod: Pod, number: int) -> list[int]:
    twin = replace(pod, spec=replace(pod.spec, node_name=""), status=PodStatus(phase="Pending"))
    names = (f"{pod.name}-extra-{index}" for index in range(number))
    return [fork.add(replace(twin, metadata=replace(pod.metadata, name=name))) for name in names]


def _newest(cluster: Cluster, rows: list[int]) -> Pod:
    return max((cluster.pods.items[row] for row in rows), key=created)
