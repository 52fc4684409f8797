"""The scheduler's queue: placing many pods, each seeing those placed before it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from operator import is_not

import numpy as np

from vacancy.cluster.evidence import Gap
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, MEMORY, PODS
from vacancy.cluster.selectors import CORDON
from vacancy.fit.arrays import Ints, Mask, ints, padded
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.resources import NODE_RESOURCES_FIT
from vacancy.fit.nodes import Nodes
from vacancy.fit.plugin import Dependence
from vacancy.fit.profile import dependence, open_to
from vacancy.fit.shapes import shape_key
from vacancy.fit.verdict import SchedulingCycle, held
from vacancy.simulate.barred import BarredPods
from vacancy.simulate.binding import bind_volumes
from vacancy.simulate.strategy import LEAST, Chooser, Strategy

Evict = Callable[[int, int], None]
# Like the real scheduler, look for victims on this many nodes before looking further.
_SAMPLED_NODES = 100
# Beyond this, replicas keep together when the queue is shuffled, so that they can share one verdict.
_SHUFFLED_SINGLY = 60
PREEMPTION_EFFORT, _BINDING_EFFORT = 15, 0.25


def place(fork: Cluster, rows: Iterable[int], strategy: Strategy = LEAST) -> list[int]:
    """Place waiting pods in the order given, with no preemption. Returns those that found a node."""
    return Scheduler(fork, Chooser(strategy)).run(list(rows))


class Scheduler:
    def __init__(self, fork: Cluster, chooser: Chooser, origin: Cluster | None = None) -> None:
        """What is known of `origin`, the cluster that was forked, is shared by all its simulations."""
        self.cluster, self.chooser, self._origin = fork, chooser, origin
        self.effort = 0.0  # in verdicts
        self.barred: BarredPods | None = None
        self.unknowns: list[tuple[Gap, int]] = []  # what a verdict had to assume, and the row placed on it
        self._shapes: dict[int, bytes] = fork.pods.remember("shape keys", dict)

    def _shape(self, row: int) -> bytes:
        if row not in self._shapes:
            self._shapes[row] = shape_key(self.cluster.pods.items[row])
        return self._shapes[row]

    def queue(self, rows: Sequence[int]) -> list[int]:
        """The pods worth trying, by priority and then by age. Backoff blurs age, so it may shuffle."""
        pods = self.cluster.pods.items
        shut_out = self._still_shut_out(self._origin) if self._origin else set()
        barred = self.barred.still(self.cluster) if self.barred else set()
        rows = [row for row in rows if row not in barred and row not in shut_out]
        one_of_each = {self._shape(row): row for row in rows}
        hopeful = {shape for shape, row in one_of_each.items() if self._hopeful(row)}
        ordered = sorted(
            (row for row in rows if self._shape(row) in hopeful), key=lambda row: _age(pods[row], row)
        )
        runs = [list(run) for _, run in groupby(ordered, self._shape)]
        if len(hopeful) > 1:
            runs = self.chooser.order(runs if len(ordered) > _SHUFFLED_SINGLY else [[row] for row in ordered])
        return sorted((row for run in runs for row in run), key=lambda row: -pods[row].priority)

    def run(self, rows: Sequence[int], evict: Evict | None = None) -> list[int]:
        """`evict(victim, preemptor)` must take the victim off its node. Without it, no pod preempts."""
        placed: list[int] = []
        failed_at: dict[bytes, int] = {}
        for shape, run in groupby(rows, self._shape):
            waiting = list(run)[::-1]
            while waiting and failed_at.get(shape) != len(placed):
                if not self._attempt(waiting, placed, evict):
                    failed_at[shape] = len(placed)
        return placed

    def _attempt(self, waiting: list[int], placed: list[int], evict: Evict | None) -> bool:
        """Place the last of these identical pods, and more of them if one verdict can serve."""
        cluster, row = self.cluster, waiting[-1]
        pod = cluster.pods.items[row]
        if held(pod):
            return False
        self.effort += 1
        cycle = SchedulingCycle(pod, cluster)
        feasible = cycle.feasible.nonzero()[0]
        if (nominated := cluster.nominated.get(row)) is not None and cycle.feasible[nominated]:
            feasible = np.array([nominated])
        if not len(feasible) and evict and _may_preempt(pod, cluster):
            feasible = self._preempt(cycle, row, evict)
        if not len(feasible):
            return False
        self.unknowns += ((gap, row) for gap in cycle.attempt.unknowns)
        one_each = _repels_itself(pod)
        shares_verdict = len(waiting) > 1 and not cluster.nominated and _independent(pod, cluster, one_each)
        while waiting and len(feasible):
            node = self.chooser.node(cluster, cycle.attempt.requests, feasible)
            self._bind(waiting[-1], node)
            placed.append(waiting.pop())
            if not shares_verdict:
                break
            needs = cluster.pods.amounts(row).items()
            if one_each or any(cluster.free(name)[node] < need for name, need in needs):
                feasible = feasible[feasible != node]
        return True

    def _hopeful(self, row: int) -> bool:
        pod = self.cluster.pods.items[row]
        return _has_room(pod, self._shape(row), self.cluster) and not held(pod)

    def _still_shut_out(self, origin: Cluster) -> set[int]:
        """Pods that had no room in the origin, and that no node which changed since is large or right for."""
        rows = origin.remember("shut out", partial(self._shut_out, origin))
        if not len(rows):
            return set()
        cluster, nodes, was = self.cluster, self.cluster.nodes, origin.node_of
        changed = nodes.remember(("edited", origin.nodes), partial(_edited, origin.nodes, nodes)).copy()
        left = was[was != cluster.node_of]
        changed[left[left >= 0]] = True
        changed &= nodes.present & ~nodes.cordoned
        if not changed.any():
            return set(rows.tolist())
        cpu, memory = (
            cluster.pods.requests(name)[rows] > max(0, cluster.free(name)[changed].max())
            for name in (CPU, MEMORY)
        )
        unwanted = origin.remember("unmet selectors", partial(_unmet_selectors, origin, rows))
        labels = {
            pair
            for row in np.flatnonzero(changed).tolist()
            if unwanted
            for pair in nodes.items[row].labels.items()
        }
        return set(rows[cpu | memory].tolist()).union(*(unwanted[pair] for pair in unwanted.keys() - labels))

    def _shut_out(self, origin: Cluster) -> Ints:
        pods, rows = origin.pods.items, origin.waiting_rows()
        stuck = {
            shape
            for shape, pod in {self._shape(row): pods[row] for row in rows}.items()
            if not (_may_preempt(pod, origin) or pod.spec.tolerates(CORDON) or _has_room(pod, shape, origin))
        }
        return ints([row for row in rows if self._shape(row) in stuck])

    def _preempt(self, cycle: SchedulingCycle, row: int, evict: Evict) -> Ints:
        open_to_it = cycle.resolvable
        sample = open_to_it & (np.cumsum(open_to_it) <= _SAMPLED_NODES)
        for among in (sample, open_to_it & ~sample):
            self.effort += PREEMPTION_EFFORT
            preemption = cycle.preempt(among)
            if preemption and len(preemption.victims.rows):
                chosen = preemption.best()
                for victim in chosen.rows.tolist():
                    evict(victim, row)
                return chosen.nodes[:1]
        return np.zeros(0, np.int64)

    def _bind(self, row: int, node: int) -> None:
        pod = self.cluster.pods.items[row]
        if pod.spec.volumes:
            bind_volumes(self.cluster, pod, node)
        self.cluster.bind(row, node)
        self.effort += _BINDING_EFFORT


def _may_preempt(pod: Pod, cluster: Cluster) -> bool:
    return pod.priority > cluster.pods.lowest_priority


def _has_room(pod: Pod, shape: bytes, cluster: Cluster) -> bool:
    """Most pods that wait in a full cluster fail this, at a fraction of a verdict's cost."""
    fits = cluster.nodes.present & cluster.nodes.remember(shape, lambda: open_to(pod.spec, cluster))
    if not _may_preempt(pod, cluster):
        for resource, need in (cluster.pods.needs(pod) | {PODS: 1}).items():
            fits &= cluster.free(resource) >= need
    return bool(fits.any())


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


def _age(pod: Pod, row: int) -> tuple[float, int]:
    created = pod.metadata.creation_timestamp
    return created.timestamp() if created and not pod.spec.node_name else float("inf"), row


def _repels_itself(pod: Pod) -> bool:
    return any(
        term.label_selector and term.label_selector.matches(pod.labels)
        for term in pod.spec.affinity.pod_anti_affinity.required
        if not term.namespaces and term.namespace_selector is None
    )


def _independent(pod: Pod, cluster: Cluster, one_each: bool) -> bool:
    """Whether placing one replica changes nothing for the next but that node's room, or closes that node."""
    return dependence(pod, cluster, NODE_RESOURCES_FIT) <= (
        Dependence.SAME_NODE if one_each else Dependence.NONE
    )
