"""How to choose among nodes that fit. Schedulers differ in this, so a proof tries several ways."""

from dataclasses import dataclass, field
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


@dataclass
class Chooser:
    """One run of a strategy."""

    strategy: Strategy
    had_choice: bool = False
    _random: Random = field(init=False)

    def __post_init__(self) -> None:
        self._random = Random(self.strategy.seed)

    def node(self, cluster: Cluster, requests: Amounts, feasible: Ints) -> int:
        if len(feasible) == 1:
            return int(feasible[0])
        self.had_choice = True
        if self.strategy.name == "random":
            return int(feasible[self._random.randrange(len(feasible))])
        room = _room(cluster, CPU, requests, feasible) + _room(cluster, MEMORY, requests, feasible)
        return int(feasible[room.argmax() if self.strategy == LEAST else room.argmin()])

    def order(self, items: list[T]) -> list[T]:
        """Things that the real cluster may take in any order."""
        self.had_choice |= len(items) > 1
        return self._random.sample(items, len(items)) if self.strategy.name == "random" else items


def _room(cluster: Cluster, resource: str, requests: Amounts, nodes: Ints) -> Floats:
    left = cluster.free(resource)[nodes] - requests.get(resource, 0)
    return left / np.maximum(cluster.nodes.allocatable(resource)[nodes], 1)
