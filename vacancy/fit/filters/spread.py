"""PodTopologySpread."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vacancy.cluster.placement import SpreadConstraint
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import LabelSelector
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.attempt import Attempt, Filter
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import selected_by
from vacancy.fit.filters.taints import untolerated
from vacancy.fit.holders import Holders
from vacancy.fit.nodes import Column
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Shift

_NO_DOMAIN = 2**31


@dataclass(eq=False)
class MissingTopologyKey(Rejection):
    constraint: SpreadConstraint

    code = "topology-spread"
    reason = "node(s) didn't match pod topology spread constraints (missing required label)"
    depends_on_pods = False

    @property
    def label(self) -> str:
        return f"No {self.constraint.topology_key} label"

    def explain(self, node: int) -> str:
        return f"lacks the label {self.constraint.topology_key}, which the pod spreads over"


@dataclass(eq=False)
class SpreadSkew(Rejection):
    spread: "Spread"

    code = "topology-spread"
    reason = "node(s) didn't match pod topology spread constraints"
    resolvable = True

    @property
    def constraint(self) -> SpreadConstraint:
        return self.spread.constraint

    @property
    def minimum(self) -> int:
        return self.spread.minimum

    @property
    def by_domain(self) -> dict[str, int]:
        """Matching pods in each domain that counts."""
        values, counts = self.spread.domains.values, self.spread.counts
        return {values[code]: int(counts[code]) for code in np.flatnonzero(self.spread.counted).tolist()}

    @property
    def label(self) -> str:
        return f"Spread over {self.constraint.topology_key.rpartition('/')[2]}"

    def explain(self, node: int) -> str:
        spread = self.spread
        have = spread.counts[spread.domains.codes[node]]
        fewest = f"the emptiest has {self.minimum}"
        if spread.too_few_domains:
            fewest = f"there are fewer than {self.constraint.min_domains or 1} domains"
        skew = self.constraint.max_skew
        return f"{spread.domains.at(node)} has {have} matching pods, {fewest}, and maxSkew is {skew}"

    def variants(self) -> Ints:
        return self.spread.domains.codes


class Spread:
    """One constraint's count of matching pods in each domain."""

    def __init__(self, attempt: Attempt, constraint: SpreadConstraint, keyed: Mask) -> None:
        pod, cluster = attempt.pod, attempt.cluster
        selector = spread_selector(constraint, pod)
        self.constraint = constraint
        self.domains: Column[str] = cluster.nodes.column(constraint.topology_key)
        self.eligible = _eligible(attempt, constraint, keyed)
        self.own = int(selector is not None and selector.matches(pod.labels))
        self.matching = Holders(cluster, cluster.pods.matching(selector, [pod.namespace]))
        nodes = self.matching.nodes
        # These two exceptions apply to the first count alone, not to pods that a Shift moves.
        counts = ~cluster.pods.terminating[self.matching.rows] & (selector is not None and not selector.empty)
        size = len(self.domains.code_of) + 1
        codes = self.domains.codes
        self.counts: Ints = np.bincount(codes[nodes[counts & self.eligible[nodes]]], minlength=size)
        self.counted: Mask = cluster.nodes.remember(
            ("domains", constraint.topology_key, np.packbits(self.eligible).tobytes()),
            lambda: np.bincount(codes[self.eligible], minlength=size) > 0,
        )
        self.too_few_domains = np.count_nonzero(self.counted) < (constraint.min_domains or 1)
        self.minimum = 0 if self.too_few_domains else int(self.counts[self.counted].min())

    def exceeded(self, shift: Shift) -> Mask:
        most, codes = self.constraint.max_skew - self.own, self.domains.codes
        if not shift:
            return (self.counts > self.minimum + most).take(codes) & self.domains.present
        counts = self.counts[codes] + shift.net(self.matching.meter) * self.eligible
        minimum: Ints | int = self.minimum
        if not self.too_few_domains:
            minimum = np.where(self.eligible, np.minimum(self._fewest_elsewhere(), counts), minimum)
        return (counts - minimum > most) & self.domains.present

    def _fewest_elsewhere(self) -> Ints:
        counts = np.where(self.counted, self.counts, _NO_DOMAIN)
        emptiest = counts.argmin()
        counts[emptiest] = _NO_DOMAIN
        return np.where(self.domains.codes == emptiest, counts.min(), self.minimum)


def spread_selector(constraint: SpreadConstraint, pod: Pod) -> LabelSelector | None:
    selector = constraint.label_selector
    if selector is None or not constraint.match_label_keys:
        return selector
    return selector.narrowed(constraint.match_label_keys, pod.labels)


def _eligible(attempt: Attempt, constraint: SpreadConstraint, keyed: Mask) -> Mask:
    spec, cluster = attempt.pod.spec, attempt.cluster
    eligible = (
        keyed if constraint.node_affinity_policy == "Ignore" else keyed & selected_by(spec, cluster.nodes)
    )
    for taint in untolerated(spec, cluster) if constraint.node_taints_policy == "Honor" else ():
        eligible = eligible & ~taint.nodes
    return eligible


def pod_topology_spread(attempt: Attempt) -> Filter | None:
    nodes = attempt.cluster.nodes
    constraints = [each for each in attempt.pod.spec.topology_spread_constraints if each.hard]
    if not constraints:
        return None
    keyed = nodes.present
    for constraint in constraints:
        keyed = keyed & nodes.column(constraint.topology_key).present
    spreads = [Spread(attempt, constraint, keyed) for constraint in constraints]

    def check(shift: Shift) -> Iterator[Rejection]:
        for spread in spreads:
            yield MissingTopologyKey(~spread.domains.present, spread.constraint)
            yield SpreadSkew(spread.exceeded(shift), spread)

    return check


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    hard = any(constraint.hard for constraint in pod.spec.topology_spread_constraints)
    return Dependence.OTHER_NODES if hard else Dependence.NONE


POD_TOPOLOGY_SPREAD = Plugin(pod_topology_spread, _dependence)
