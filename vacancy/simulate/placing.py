"""The scheduler's queue: placing many pods, each seeing those placed before it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from vacancy.cluster.evidence import Gap
from vacancy.cluster.pod import Pod
from vacancy.fit.arrays import Ints
from vacancy.fit.cluster import WAITING, Cluster
from vacancy.fit.filters.resources import NODE_RESOURCES_FIT
from vacancy.fit.filters.spread import spread_rules
from vacancy.fit.plugin import Dependence
from vacancy.fit.profile import dependence
from vacancy.fit.verdict import SchedulingCycle
from vacancy.simulate.barred import BarredPods, still_shut_out
from vacancy.simulate.binding import bind_volumes
from vacancy.simulate.queue_entry import QueueEntries, QueueEntry
from vacancy.simulate.strategy import LEAST, Chooser, Strategy

Evict = Callable[[int, int], None]
# Like the real scheduler, look for victims on this many nodes before looking further.
_SAMPLED_NODES = 100
# Beyond this, replicas keep together when the queue is shuffled, so that they can share one verdict.
_SHUFFLED_SINGLY = 60
PREEMPTION_EFFORT, _BINDING_EFFORT = 15, 0.25
_SHAPE = attrgetter("shape")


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
        self._entries = QueueEntries.of(fork)

    def queue(self) -> list[int]:
        """The pods worth trying, by priority and then by age. Backoff blurs age, so it may shuffle."""
        cluster = self.cluster
        waiting = cluster.node_of == WAITING
        if self._origin:
            waiting[still_shut_out(self._origin, cluster)] = False
        if self.barred:
            waiting[self.barred.still(cluster)] = False
        entries = self._entries.at(waiting.nonzero()[0].tolist())
        one_of_each = {each.shape: each for each in entries}
        hopeful = {shape for shape, each in one_of_each.items() if not each.held and each.has_room(cluster)}
        ordered = sorted((each for each in entries if each.shape in hopeful), key=attrgetter("age"))
        if len(hopeful) > 1:
            runs = (
                [list(run) for _, run in groupby(ordered, _SHAPE)]
                if len(ordered) > _SHUFFLED_SINGLY
                else [[each] for each in ordered]
            )
            ordered = [each for run in self.chooser.order(runs) for each in run]
        return [each.row for each in sorted(ordered, key=attrgetter("priority"), reverse=True)]

    def run(self, rows: Sequence[int], evict: Evict | None = None) -> list[int]:
        """`evict(victim, preemptor)` must take the victim off its node. Without it, no pod preempts."""
        placed: list[int] = []
        failed_at: dict[int, int] = {}
        for shape, run in groupby(self._entries.at(rows), _SHAPE):
            waiting = list(run)[::-1]
            while waiting and failed_at.get(shape) != len(placed):
                if not self._attempt(waiting, placed, evict):
                    failed_at[shape] = len(placed)
        return placed

    def _attempt(self, waiting: list[QueueEntry], placed: list[int], evict: Evict | None) -> bool:
        """Place the last of these identical pods, and more of them if one verdict can serve."""
        cluster, entry = self.cluster, waiting[-1]
        if entry.held or not len(feasible := self._feasible(entry, evict)):
            return False
        pod = entry.screen.pod
        one_each = len(waiting) > 1 and _repels_itself(pod)
        shares_verdict = len(waiting) > 1 and not cluster.nominated and _independent(pod, cluster, one_each)
        while waiting and len(feasible):
            node = self.chooser.node(cluster, entry.screen.requests, feasible)
            placed.append(waiting.pop().row)
            self._bind(placed[-1], node)
            if not shares_verdict:
                break
            needs = cluster.pods.amounts(entry.row).items()
            if one_each or any(cluster.spare(name)[node] < need for name, need in needs):
                feasible = feasible[feasible != node]
        return True

    def _feasible(self, entry: QueueEntry, evict: Evict | None) -> Ints:
        """The nodes to choose from, once any victims are gone."""
        cluster, row, screen = self.cluster, entry.row, entry.screen
        self.effort += 1
        if screen.decides(cluster):
            feasible = screen.feasible(cluster).nonzero()[0]
            if len(feasible) or not (evict and entry.may_preempt(cluster)):
                return feasible
        cycle = SchedulingCycle(cluster.pods.items[row], cluster)
        feasible = cycle.feasible.nonzero()[0]
        if (nominated := cluster.nominated.get(row)) is not None and cycle.feasible[nominated]:
            feasible = np.array([nominated])
        if not len(feasible) and evict and entry.may_preempt(cluster):
            feasible = self._preempt(cycle, row, evict)
        if len(feasible):
            self.unknowns += ((gap, row) for gap in cycle.attempt.unknowns)
        return feasible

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


def _repels_itself(pod: Pod) -> bool:
    return any(
        term.label_selector and term.label_selector.matches(pod.labels)
        for term in pod.spec.affinity.pod_anti_affinity.required
        if not term.namespaces and term.namespace_selector is None
    )


def _independent(pod: Pod, cluster: Cluster, one_each: bool) -> bool:
    """Whether placing one replica changes nothing for the next but that node's room, or closes that node."""
    most = Dependence.SAME_NODE if one_each else Dependence.NONE
    return not spread_rules(pod, cluster) and dependence(pod, cluster, NODE_RESOURCES_FIT) <= most
