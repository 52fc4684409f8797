"""DefaultPreemption's dry run, on every node at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vacancy.cluster.pod import Pod
from vacancy.cluster.policy import PodDisruptionBudget
from vacancy.fit.arrays import Ints, Mask, ints, ranks
from vacancy.fit.cluster import Cluster
from vacancy.fit.profile import Profile, aborted, first_failures, passing
from vacancy.fit.rejection import Aborted
from vacancy.fit.shift import Shift

NO_VICTIMS = "No preemption victims found for incoming pod"
_NOT_STARTED = 2**40


class Lineup(NamedTuple):
    """Pods that could be preempted, by node, in the order in which the scheduler tries to spare them."""

    rows: Ints
    nodes: Ints
    violating: Mask  # evicting it would break a budget

    def only(self, which: Mask | Ints) -> "Lineup":
        return Lineup(self.rows[which], self.nodes[which], self.violating[which])


@dataclass
class Preemption:
    cluster: Cluster
    victims: Lineup
    reasons: dict[str, Mask]  # why it fails on the other nodes that were tried
    error: Aborted | None = None

    @cached_property
    def by_node(self) -> dict[str, list[str]]:
        names = self.cluster.nodes.names
        keys = self.cluster.pods.column("key", lambda pod: pod.key, object)[self.victims.rows].tolist()
        nodes, starts = np.unique(self.victims.nodes, return_index=True)
        bounds = [*starts.tolist(), len(keys)]
        return {names[node]: keys[bounds[i] : bounds[i + 1]] for i, node in enumerate(nodes.tolist())}

    def best(self) -> Lineup:
        """The victims on the node that the scheduler would choose."""
        victims = self.victims
        nodes, starts, counts = np.unique(victims.nodes, return_index=True, return_counts=True)
        priority = self.cluster.pods.priority[victims.rows]
        top = np.maximum.reduceat(priority, starts)
        started = np.where(priority == top.repeat(counts), _started(self.cluster)[victims.rows], _NOT_STARTED)
        violations = np.add.reduceat(victims.violating.astype(np.int64), starts)
        total = np.add.reduceat(priority + 2**31, starts)
        order = np.lexsort((-np.minimum.reduceat(started, starts), counts, total, top, violations))
        return victims.only(victims.nodes == nodes[order[0]])


def awaits_victims(pod: Pod, cluster: Cluster, resolvable: Mask) -> bool:
    """Whether an earlier preemption for this pod is still under way."""
    node = cluster.nodes.row.get(pod.status.nominated_node_name)
    if node is None or not resolvable[node]:
        return False
    return any(
        other.terminating
        and other.priority < pod.priority
        and (condition := other.status.condition("DisruptionTarget"))
        and (condition.status, condition.reason) == ("True", "PreemptionByScheduler")
        for other in cluster.pods_on(node)
    )


def dry_run(profile: Profile, among: Mask) -> Preemption:
    cluster, priority = profile.attempt.cluster, profile.attempt.pod.priority
    lineup = _lineup(cluster, priority, among)
    occupied = cluster.nodes.everywhere(False)
    occupied[lineup.nodes] = True
    reasons = {NO_VICTIMS: among & ~occupied}
    if not len(lineup.rows):
        return Preemption(cluster, lineup, reasons)
    emptied = Shift(cluster).removing(lineup.rows, lineup.nodes)
    rejections = profile.rejections(emptied)
    lineup = lineup.only(passing(rejections, occupied)[lineup.nodes])
    victims = lineup.only(~_spared(profile, emptied, lineup))
    return Preemption(
        cluster,
        victims,
        reasons | first_failures(rejections, occupied).reasons,
        aborted(rejections, occupied),
    )


def _spared(profile: Profile, shift: Shift, lineup: Lineup) -> Mask:
    """Put back every node's first pod, then every node's second, keeping those that leave room."""
    spared = np.zeros(len(lineup.rows), np.bool_)
    everywhere = shift.cluster.nodes.everywhere()
    _, turn, counts = np.unique(lineup.nodes, return_index=True, return_counts=True)
    for rank in range(counts.max(initial=0)):
        positions = turn[counts > rank] + rank
        rows, nodes = lineup.rows[positions], lineup.nodes[positions]
        fits = passing(profile.rejections(shift.adding(rows, nodes)), everywhere)[nodes]
        spared[positions] = fits
        shift = shift.adding(rows[fits], nodes[fits])
    return spared


def _lineup(cluster: Cluster, priority: int, among: Mask) -> Lineup:
    if cluster.pods.lowest_priority >= priority:
        return Lineup(ints([]), ints([]), np.zeros(0, np.bool_))
    if np.count_nonzero(among) * 20 < len(among):
        return _line_up(cluster, priority, among)
    everyone = cluster.remember(
        ("lineup", priority), lambda: _line_up(cluster, priority, cluster.nodes.present)
    )
    return everyone.only(among[everyone.nodes])


def _line_up(cluster: Cluster, priority: int, among: Mask) -> Lineup:
    priorities, node_of = cluster.pods.priority, cluster.node_of
    rows = np.flatnonzero((priorities < priority) & np.append(among, [False, False])[node_of])
    rows = rows[np.lexsort((_started(cluster)[rows], -priorities[rows], node_of[rows]))]
    lineup = Lineup(rows, node_of[rows], _violating(cluster, rows))
    return lineup.only(np.lexsort((~lineup.violating, lineup.nodes)))


def _started(cluster: Cluster) -> Ints:
    def second(pod: Pod) -> int:
        return int(pod.status.start_time.timestamp()) if pod.status.start_time else _NOT_STARTED

    started: Ints = cluster.pods.column("started", second)
    return started


def _violating(cluster: Cluster, rows: Ints) -> Mask:
    """On each node, the pods beyond what their budget allows, counting from the most important."""
    violating = np.zeros(len(rows), np.bool_)
    if not cluster.snapshot.all(PodDisruptionBudget):
        return violating
    covered, budgets, allowed = cluster.pods.remember("covered", lambda: _covered(cluster))
    position = np.full(len(cluster.pods), -1)
    position[rows] = np.arange(len(rows))
    kept = np.flatnonzero(position[covered] >= 0)
    kept = kept[np.lexsort((position[covered[kept]], budgets[kept]))]
    beyond = ranks(budgets[kept], cluster.node_of[covered[kept]]) >= allowed[budgets[kept]]
    violating[position[covered[kept][beyond]]] = True
    return violating


def _covered(cluster: Cluster) -> tuple[Ints, Ints, Ints]:
    """Each pod row paired with a budget that covers it, then every budget's allowance."""
    budgets, pods = cluster.snapshot.all(PodDisruptionBudget), cluster.pods
    pairs = [
        (row, index)
        for index, budget in enumerate(budgets)
        if budget.spec.selector and not budget.spec.selector.empty
        for row in pods.matching(budget.spec.selector, [budget.namespace]).tolist()
        if pods.items[row].labels and pods.items[row].name not in budget.status.disrupted_pods
    ]
    allowed = ints([budget.status.disruptions_allowed for budget in budgets])
    return ints([row for row, _ in pairs]), ints([index for _, index in pairs]), allowed
