"""The pods that a filter counts: those that hold a port or a disk, or that match a selector."""

from collections.abc import Sequence

import numpy as np

from vacancy.cluster.wording import listed
from vacancy.fit.arrays import Ints, Mask, sum_by
from vacancy.fit.cluster import Cluster
from vacancy.fit.nodes import Column
from vacancy.fit.shift import Meter, Shift


class Holders:
    def __init__(self, cluster: Cluster, rows: Ints | Sequence[int]) -> None:
        self.pods, self.size = cluster.pods, len(cluster.nodes)
        every = np.asarray(rows, np.int64)
        nodes = cluster.node_of[every]
        self.rows: Ints = every[nodes >= 0]
        self.nodes: Ints = nodes[nodes >= 0]
        # A waiting pod counts once a Shift nominates it.
        self.meter = Meter(lambda: cluster.pods.marked(every))

    @property
    def per_node(self) -> Ints:
        return sum_by(self.nodes, 1, self.size)

    @property
    def identities(self) -> Ints:
        """A key per node that is equal only where none of these pods is."""
        return (np.arange(self.size) + 1) * (self.per_node > 0)

    def near(self, domains: Column[str], shift: Shift) -> Mask:
        """The nodes that share a domain with one of these pods."""
        # The extra count is for the code -1, nodes without the label.
        counts = sum_by(domains.codes[self.nodes], 1, len(domains.code_of) + 1)
        return (counts[domains.codes] + shift.net(self.meter) > 0) & domains.present

    def on(self, node: int) -> str:
        return self._name(self.nodes == node)

    def within(self, domains: Column[str], node: int) -> str:
        return self._name(domains.codes[self.nodes] == domains.codes[node])

    def anywhere(self) -> str:
        return self._name(self.nodes >= 0)

    def _name(self, which: Mask) -> str:
        names = (self.pods.items[row].key for row in self.rows[which].tolist())
        return listed(dict.fromkeys(names), 2) or "a pod nominated for this node"
