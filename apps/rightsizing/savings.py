"""What a plan is worth each month, at the team's prices."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from apps.history.history import HOURS_A_MONTH
from vacancy.capacity.advice import Sizing
from vacancy.capacity.plan import Plan
from vacancy.capacity.rollup import GPU, is_gpu
from vacancy.cluster.quantity import Amounts
from vacancy.fit.cluster import Cluster


class PoolSaving(NamedTuple):
    name: str
    before: int
    after: int
    saving: float


class NamespaceSaving(NamedTuple):
    name: str
    released: float  # what the requests that it gives up are worth
    saving: float  # its share of the nodes that go


def capacity_shed(plan: Plan, cluster: Cluster) -> dict[str, Amounts]:
    """By pool, the allocatable of the nodes that go."""
    rows = {name: row for row, name in enumerate(cluster.nodes.names)}
    return {
        pool.name: {
            resource: int(cluster.nodes.allocatable(resource)[[rows[node] for node in pool.shed]].sum())
            for resource in cluster.resources
        }
        for pool in plan.pools
        if pool.shed
    }


class Savings:
    """Only a node that goes saves money. A smaller request is worth something only by freeing one."""

    def __init__(self, plan: Plan, shed: Mapping[str, Amounts], prices: Mapping[str, float]) -> None:
        self.prices = prices
        pools = (
            PoolSaving(pool.name, pool.before, pool.after, self._worth(shed.get(pool.name, {})))
            for pool in plan.pools
        )
        self.pools = sorted(pools, key=lambda pool: -pool.saving)
        self.total = sum(pool.saving for pool in self.pools)
        released = defaultdict[str, float](float)
        for sizing in plan.workloads:
            released[sizing.workload.namespace] += self.released(sizing)
        giving = sum(max(worth, 0) for worth in released.values())
        self.namespaces = [
            NamespaceSaving(name, worth, self.total * max(worth, 0) / (giving or 1))
            for name, worth in sorted(released.items(), key=lambda each: -each[1])
            if worth
        ]

    def released(self, sizing: Sizing) -> float:
        return self._worth(sizing.freed)

    def _worth(self, amounts: Amounts) -> float:
        prices = (self.prices.get(GPU if is_gpu(name) else name, 0) for name in amounts)
        return HOURS_A_MONTH * sum(
            price * amount for price, amount in zip(prices, amounts.values(), strict=True)
        )
