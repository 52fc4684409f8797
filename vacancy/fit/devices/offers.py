"""What each node offers one demand, as a 64-bit digest of all that a search there would look at.

Nodes with equal digests share one search, and after a pod is placed only its node's digest changes.
"""

import numpy as np

from vacancy.fit.arrays import Ints, Mask, ints, mixed, sum_by
from vacancy.fit.devices.demand import DeviceDemand
from vacancy.fit.devices.holdings import Holdings
from vacancy.fit.nodes import Nodes


class NodeOffers:
    """It follows whichever fork last asked, among those that have these nodes."""

    def __init__(self, demand: DeviceDemand, nodes: Nodes) -> None:
        self.demand = demand
        self._inventory = inventory = demand.selectors.inventory
        self._stateful = bool((inventory.stateful[: demand.size] & demand.relevant).any())
        self._held: Mask | None = None
        self.digests = np.zeros(len(nodes), np.int64)
        self.answers = np.zeros(len(nodes), np.int8)  # for the caller to keep up

    def update(self, holdings: Holdings, nodes: Nodes) -> Ints:
        """Returns the nodes whose digests are new."""
        before, was_held, relevant = self.digests, self._held, self.demand.relevant
        held = self._held = holdings.whole[: self.demand.size] > 0
        if was_held is None or self._stateful:
            troubles = nodes.remember((self._inventory, "troubles"), lambda: self._troubles(nodes))
            rows = np.flatnonzero(relevant if self.demand.sees_held else relevant > held)
            self.digests = troubles + self._inventory.total(nodes, rows, self._values(rows, held, holdings))
        elif len(rows := np.flatnonzero((held != was_held) & relevant)):
            change = self._values(rows, held, holdings) - self._values(rows, was_held, holdings)
            self.digests = before + self._inventory.total(nodes, rows, change)
        return np.arange(len(before)) if was_held is None else np.flatnonzero(self.digests != before)

    def _values(self, rows: Ints, held: Mask, holdings: Holdings) -> Ints:
        inventory = self._inventory
        traits = self.demand.traits(rows) + held[rows] + 2 * inventory.troubled[rows]
        if self._stateful:
            # What is left of a shared device or a partition depends on the rest of its pool.
            pool_of = inventory.column("pool", lambda device: device.pool.number)
            by_pool = sum_by(pool_of, holdings.digests, len(inventory.pools))
            traits += inventory.stateful[rows] * mixed(rows + mixed(by_pool[pool_of[rows]] + 1))
        return mixed(traits) if self.demand.sees_held else mixed(traits) * ~held[rows]

    def _troubles(self, nodes: Nodes) -> Ints:
        """Nonzero, and different, for each node with an incomplete or invalid pool."""
        links = self._inventory.links(nodes)
        troubled = ints([any(pool.troubled for pool in each.pools) for each in self._inventory.reaches])
        return sum_by(links.nodes, mixed(links.reaches + 1) * troubled[links.reaches], len(nodes))
