"""Which of a pool's nodes to try to do without, judged by totals alone."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

import numpy as np

from vacancy.capacity.rollup import takes_pods
from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.fit.cluster import Cluster
from vacancy.simulate.nodes import machines

FULLEST = 0.9


class Shedding:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self.in_service = cluster, takes_pods(cluster) & machines(cluster)
        names, daemon = cluster.resources, cluster.pods.daemon
        # Each is by node and resource. A node's daemons go when it does, so they count as less room.
        requested = np.array([cluster.requested(name) for name in names], float).T
        daemons = np.array([cluster.total(cluster.pods.requests(name) * daemon) for name in names], float).T
        allocatable = np.array([cluster.nodes.allocatable(name) for name in names], float).T
        # Devices come whole, so there is no sense in keeping a tenth of them free.
        ceiling = [FULLEST if name in (CPU, MEMORY, PODS) else 1 for name in names]
        self._room = np.maximum(allocatable * ceiling - daemons, 0) * self.in_service[:, None]
        self._load = requested - daemons
        self._fullness = (requested / np.maximum(allocatable, 1)).max(axis=1)

    def candidates(self, pool: Sequence[int], anchored: Container[int]) -> list[int]:
        """As many as leave the pool no fuller than FULLEST, and one more: the spare, which is given back."""
        slack = self._room[list(pool)].sum(axis=0) - self._load[list(pool)].sum(axis=0)
        chosen, passed = [], []
        for row in self._order(pool, anchored) if (slack >= 0).all() else ():
            if (slack >= self._room[row]).all():
                slack -= self._room[row]
                chosen.append(row)
            else:
                passed.append(row)
        return chosen + passed[:1] if chosen else []

    def _order(self, pool: Sequence[int], anchored: Container[int]) -> Iterator[int]:
        """Nodes out of service first. Then the emptiest of the largest zone, down to one node a zone."""
        yield from (row for row in pool if not self.in_service[row] and row not in anchored)
        zones = defaultdict(list)
        for row in sorted(pool, key=lambda row: (row not in anchored, -self._fullness[row])):
            if self.in_service[row]:
                zones[self._cluster.nodes.items[row].zone].append(row)
        ranked = [(-rank, row) for rows in zones.values() for rank, row in enumerate(rows) if rank]
        yield from (row for _, row in sorted(ranked) if row not in anchored)

    def spare(self, emptied: Sequence[int]) -> int | None:
        """The largest of these that takes pods; among equals, the last that was chosen."""
        usable = (row for row in reversed(emptied) if self.in_service[row])
        return max(usable, key=lambda row: tuple(self._room[row]), default=None)
