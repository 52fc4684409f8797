"""Waiting pods that a simulation need not judge again, since nothing that would help them has changed."""

import copy
from collections.abc import Iterable
from operator import is_not

import numpy as np

from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.cluster.selectors import CORDON, LabelSelector
from vacancy.fit.arrays import Ints, Mask, ints, padded, some
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import SelectorMismatch
from vacancy.fit.filters.spread import SpreadRule, SpreadSkew, spread_selector
from vacancy.fit.filters.taints import Cordoned, UntoleratedTaint
from vacancy.fit.nodes import Nodes
from vacancy.fit.profile import passing
from vacancy.fit.shapes import Shape
from vacancy.simulate.queue_entry import QueueEntries

_OF_NODES = (SelectorMismatch, Cordoned, UntoleratedTaint)


class BarredPods:
    """Those that selectors, taints and spreads keep off every node, as after the loss of a zone."""

    def __init__(self, cluster: Cluster, shapes: Iterable[Shape]) -> None:
        self._cluster = cluster
        self._spreads: dict[str, list[tuple[LabelSelector, list[int]]]] = {}
        self._counted: dict[int, list[int]] = {}
        self._rows = ints([row for shape in shapes for row in self._barred(shape)])

    def _barred(self, shape: Shape) -> list[int]:
        pod, rejections = shape.pods[0], shape.verdict.rejections
        skews = [
            each
            for each in rejections
            if type(each) is SpreadSkew and not self._could_even_out(each.spread.rule, pod.priority)
        ]
        fixed = (each for each in rejections if type(each) in _OF_NODES)
        if some(passing((*skews, *fixed), shape.verdict.present)):
            return []
        rows = list(map(self._cluster.pods.row, shape.pods))
        selectors = (spread_selector(each.constraint, pod) for each in skews)
        self._spreads.setdefault(pod.namespace, []).extend((each, rows) for each in selectors if each)
        return rows

    def _could_even_out(self, rule: SpreadRule, priority: int) -> bool:
        """By preempting a pod that the spread counts."""
        pods, rows = self._cluster.pods, rule.matching.rows
        return pods.lowest_priority < priority and bool(
            ((pods.priority[rows] < priority) & (self._cluster.node_of[rows] >= 0)).any()
        )

    def within(self, fork: Cluster) -> "BarredPods":
        """The same for a fork that simulations will start from."""
        other = copy.copy(self)
        other._cluster, other._rows = fork, self.still(fork)
        return other

    def still(self, fork: Cluster) -> Ints:
        """Rows of those for which neither the nodes nor the pods that their spreads count have changed."""
        if fork.nodes is not self._cluster.nodes:
            return ints([])
        was, now = self._cluster.node_of, fork.node_of
        moved = np.flatnonzero(was != now)
        counted = moved[np.maximum(was[moved], now[moved]) >= 0].tolist()
        affected = [each for row in counted for each in self._counting(row)]
        return self._rows[~np.isin(self._rows, affected)] if affected else self._rows

    def _counting(self, row: int) -> list[int]:
        """The rows of the pods whose spreads count this one."""
        if row not in self._counted:
            pod = self._cluster.pods.items[row]
            spreads = self._spreads.get(pod.namespace, ())
            self._counted[row] = [
                n for selector, rows in spreads if selector.matches(pod.labels) for n in rows
            ]
        return self._counted[row]


def still_shut_out(origin: Cluster, fork: Cluster) -> Ints:
    """Pods that had no room in the origin, and that no node which changed since is large or right for."""
    rows = origin.remember("shut out", _shut_out, origin)
    if not len(rows):
        return rows
    nodes, was = fork.nodes, origin.node_of
    changed = nodes.remember(("edited", origin.nodes), _edited, origin.nodes, nodes).copy()
    left = was[was != fork.node_of]
    changed[left[left >= 0]] = True
    changed &= nodes.present & ~nodes.cordoned
    if not changed.any():
        return rows
    cpu, memory = (
        fork.pods.requests(name)[rows] > max(0, fork.free(name)[changed].max()) for name in (CPU, MEMORY)
    )
    unwanted = origin.remember("unmet selectors", _unmet_selectors, origin, rows)
    labels = {
        pair
        for row in np.flatnonzero(changed).tolist()
        if unwanted
        for pair in nodes.items[row].labels.items()
    }
    return np.append(
        rows[cpu | memory], ints([row for pair in unwanted.keys() - labels for row in unwanted[pair]])
    )


def _shut_out(origin: Cluster) -> Ints:
    entries = QueueEntries.of(origin).at(origin.waiting_rows())
    stuck = {
        shape
        for shape, each in {each.shape: each for each in entries}.items()
        if not (each.may_preempt(origin) or each.screen.pod.spec.tolerates(CORDON) or each.has_room(origin))
    }
    return ints([each.row for each in entries if each.shape in stuck])


def _unmet_selectors(cluster: Cluster, rows: Ints) -> dict[tuple[str, str], list[int]]:
    """These pods, by a label that they select and no node has."""
    found: dict[tuple[str, str], list[int]] = {}
    for row in rows.tolist():
        for key, value in (cluster.pods.items[row].spec.node_selector or {}).items():
            if value not in cluster.nodes.column(key).code_of:
                found.setdefault((key, value), []).append(row)
    return found


def _edited(before: Nodes, after: Nodes) -> Mask:
    return padded(np.fromiter(map(is_not, before.items, after.items), np.bool_), len(after), True)
