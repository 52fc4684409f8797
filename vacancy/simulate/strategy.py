"""How to choose among nodes that fit. Schedulers differ in this, so a proof tries several ways."""

from dataclasses import dataclass
from random import Random
from typing import Literal, TypeVar

import numpy as np

from vacancy.cluster.quantity import CPU, MEMORY, Amounts
from vacancy.fit.arrays import Floats, Ints
from vacancy.fit.cluster import Cluster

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

    def node(self, cluster: Cluster, requests: Amounts, feasible: Ints) -> int:
        self.had_choice |= self._chose
        self._chose |= len(feasible) > 1
        if len(feasible) > 1 and self.strategy.name != "random":
            room = _room(cluster, CPU, requests)
            room += _room(cluster, MEMORY, requests)
            room = room.take(feasible)
            feasible = feasible[room == room[room.argmax() if self._spreads else room.argmin()]]
        return int(feasible.item(self._random.randrange(len(feasible)) if len(feasible) > 1 else 0))

    def order(self, items: list[T]) -> list[T]:
        """Things that the real cluster may take in any order."""
        self.had_choice |= len(items) > 1
        return self._random.sample(items, len(items)) if self.strategy.name == "random" else items


def _room(cluster: Cluster, resource: str, requests: Amounts) -> Floats:
    """The share of each node that would be left."""
    sizes = cluster.nodes.remember_present(("size", resource), _sizes, cluster, resource)
    return (cluster.spare(resource) - requests.get(resource, 0)) / sizes


def _sizes(cluster: Cluster, resource: str) -> Floats:
    return np.maximum(cluster.nodes.allocatable(resource), 1.0)
