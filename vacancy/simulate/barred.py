"""Waiting pods that no amount of room would help, so that a simulation need not judge them again."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from vacancy.cluster.selectors import LabelSelector
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.spread import SpreadSkew, spread_selector
from vacancy.fit.filters.taints import Cordoned, UntoleratedTaint
from vacancy.fit.profile import passing
from vacancy.fit.shapes import Shape

_OF_NODES = (SelectorMismatch, Cordoned, UntoleratedTaint)


class BarredPods:
    """Those that selectors, taints and spreads keep off every node, as after the loss of a zone."""

    def __init__(self, cluster: Cluster, shapes: Iterable[Shape]) -> None:
        self._cluster = cluster
        self._rows: set[int] = set()
        self._spreads: defaultdict[str, list[tuple[LabelSelector, list[int]]]] = defaultdict(list)
        self._counted: dict[int, list[list[int]]] = {}
        for shape in shapes:
            self._note(shape)

    def _note(self, shape: Shape) -> None:
        pod, pods, rejections = shape.pods[0], self._cluster.pods, shape.verdict.rejections
        skews = [
            each
            for each in rejections
            # Preempting a pod that the spread counts could even it out.
            if type(each) is SpreadSkew
            and not (pods.priority[each.spread.matching.rows] < pod.priority).any()
        ]
        if passing(
            (*skews, *(each for each in rejections if type(each) in _OF_NODES)), shape.verdict.present
        ).any():
            return
        self._rows.update(rows := list(map(pods.row, shape.pods)))
        selectors = (spread_selector(each.constraint, pod) for each in skews)
        self._spreads[pod.namespace] += ((each, rows) for each in selectors if each is not None)

    def still(self, fork: Cluster) -> set[int]:
        """Rows of those for which neither the nodes nor the pods that their spreads count have changed."""
        if fork.nodes is not self._cluster.nodes:
            return set()
        was, now = self._cluster.node_of, fork.node_of
        moved = np.flatnonzero(was != now)
        affected = [
            rows
            for row in moved[np.maximum(was[moved], now[moved]) >= 0].tolist()
            for rows in self._counting(row)
        ]
        return self._rows.difference(*affected) if affected else self._rows

    def _counting(self, row: int) -> list[list[int]]:
        """The rows of each shape whose spread counts this pod."""
        if row not in self._counted:
            pod = self._cluster.pods.items[row]
            spreads = self._spreads.get(pod.namespace, ())
            self._counted[row] = [rows for selector, rows in spreads if selector.matches(pod.labels)]
        return self._counted[row]
