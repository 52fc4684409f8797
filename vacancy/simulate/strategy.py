"""How to choose among nodes that fit. Schedulers differ in this, so a proof tries several ways."""

from dataclasses import dataclass
from random import Random
from typing import Literal, TypeVar

import numpy as np

from vacancy.cluster.quantity import CPU, MEMORY, Amounts
from vacancy.fit.arrays import Floats, Ints
from vacancy.fit.cluster import Cluster
from vacancy.fit.nodes import Nodes

T = TypeVar("T")


@dataclass(frozen=True)
class Strategy:
    name: Literal["least-allocated", "most-allocated", "random"]
    seed: int = 0


LEAST, MOST = Strategy("least-allocated"), Strategy("most-allocated")


def shuffled(seed: int) -> Strategy:
    return Strategy("random", seed)


class Chooser:
    """One run of a strategy. Like the real scheduler it breaks ties at random, but from a seed."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy = strategy
        self.had_choice = False  # one that could have mattered to a later pod
        self._spreads, self._chose = strategy == LEAST, False
        self._random = Random(strategy.seed)
        self._room: _Room | None = None

    def node(self, cluster: Cluster, requests: Amounts, feasible: Ints) -> int:
        self.had_choice |= self._chose
        self._chose |= len(feasible) > 1
        if len(feasible) > 1 and self.strategy.name != "random":
            if not (self._room and self._room.follows(cluster)):
                self._room = _Room(cluster)
            room = self._room.after(requests, feasible)
            feasible = feasible[room == room[room.argmax() if self._spreads else room.argmin()]]
        return int(feasible.item(self._random.randrange(len(feasible)) if len(feasible) > 1 else 0))

    def order(self, items: list[T]) -> list[T]:
        """Things that the real cluster may take in any order."""
        self.had_choice |= len(items) > 1
        return self._random.sample(items, len(items)) if self.strategy.name == "random" else items


class _Room:
    """The share of each node's CPU that is free, plus that of its memory, as pods come and go."""

    def __init__(self, cluster: Cluster) -> None:
        self._cpu, self._memory = cluster.spare(CPU), cluster.spare(MEMORY)
        self._sizes = cpu, memory, _ = cluster.nodes.remember("sizes", lambda: _sizes(cluster.nodes))
        self._shares = self._cpu / cpu + self._memory / memory
        self._charged, self._seen = cluster.charged, len(cluster.charged)

    def follows(self, cluster: Cluster) -> bool:
        return cluster.spare(CPU) is self._cpu

    def after(self, requests: Amounts, nodes: Ints) -> Floats:
        """What a pod would leave on each of these nodes, but for a term that is the same on all."""
        cpu, memory, uniform = self._sizes
        for node in self._charged[self._seen :]:
            of_cpu = self._cpu.item(node) / cpu.item(node)
            self._shares[node] = of_cpu + self._memory.item(node) / memory.item(node)
        self._seen = len(self._charged)
        room = self._shares.take(nodes)
        if not uniform:
            room -= requests.get(CPU, 0) / cpu.take(nodes) + requests.get(MEMORY, 0) / memory.take(nodes)
        return room


def _sizes(nodes: Nodes) -> tuple[Floats, Floats, bool]:
    """Each node's CPU and memory, and whether all are of one size."""
    cpu, memory = (np.maximum(nodes.allocatable(name), 1.0) for name in (CPU, MEMORY))
    return cpu, memory, not (np.ptp(cpu) or np.ptp(memory))
