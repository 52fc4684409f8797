"""PodTopologySpread."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vacancy.cluster.meta import fingerprint
from vacancy.cluster.placement import SpreadConstraint
from vacancy.cluster.pod import Pod
from vacancy.cluster.selectors import LabelSelector, Requirement
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.attempt import Attempt, Filter
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import selected_by, selection_rules
from vacancy.fit.filters.taints import untolerated
from vacancy.fit.nodes import Column
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Meter, Shift

_NO_DOMAIN = 2**31
_FEW_PODS = 16
_FEW_DOMAINS = 8  # so few that every set of them can have its mask kept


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

    def pattern(self) -> Hashable:
        return MissingTopologyKey, self.nodes.tobytes()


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
        domains, counts = self.spread.domains, self.spread.counts
        return {domains.column.values[code]: int(counts[code]) for code in domains.counted.tolist()}

    @property
    def label(self) -> str:
        return f"Spread over {self.constraint.topology_key.rpartition('/')[2]}"

    def explain(self, node: int) -> str:
        spread = self.spread
        have = spread.counts[spread.domains.column.codes[node]]
        fewest = f"the emptiest has {self.minimum}"
        if spread.too_few_domains:
            fewest = f"there are fewer than {self.constraint.min_domains or 1} domains"
        skew = self.constraint.max_skew
        return f"{spread.domains.column.at(node)} has {have} matching pods, {fewest}, and maxSkew is {skew}"

    def variants(self) -> Ints:
        return self.spread.domains.column.codes

    def pattern(self) -> Hashable:
        return SpreadSkew, self.nodes.tobytes()


class Domains:
    """A topology key's domains, and the nodes whose pods count. Pods with like rules share one."""

    def __init__(self, column: Column[str], eligible: Mask) -> None:
        self.column, self.eligible = column, eligible
        self.unlabelled = ~column.present
        self._uncounted, self.few = len(column.code_of), len(column.code_of) <= _FEW_DOMAINS
        # The last two entries are for pods that wait or have gone.
        self.code_of: Ints = np.append(
            np.where(self.eligible, column.codes, self._uncounted), [self._uncounted] * 2
        )
        self.counted: Ints = np.bincount(column.codes[self.eligible]).nonzero()[0]
        self._masks: dict[bytes, Mask] = {}
        self.known: dict[Hashable, Mask] = {}  # for `SpreadRule.allowed`

    def counts(self, nodes: Ints) -> Ints:
        """Of pods on these nodes, by domain, with one more entry for those that do not count."""
        return np.bincount(self.code_of.take(nodes), None, self._uncounted + 1)

    def nodes_in(self, chosen: Mask) -> Mask:
        if not self.few:
            return chosen.take(self.column.codes) & self.column.present
        if (key := chosen.tobytes()) not in self._masks:
            self._masks[key] = chosen.take(self.column.codes) & self.column.present
        return self._masks[key]


class SpreadRule:
    """One of a pod's constraints, with all that holds wherever pods are."""

    def __init__(
        self, pod: Pod, constraint: SpreadConstraint, keys: frozenset[str], cluster: Cluster
    ) -> None:
        """`keys` are those of all its hard constraints."""
        selector, spec = spread_selector(constraint, pod), pod.spec
        self.constraint, self._spec, self._keys = constraint, spec, keys
        self.most = constraint.max_skew - (selector is not None and selector.matches(pod.labels))
        self.matching = cluster.pods.selection(selector, [pod.namespace])
        # Upstream's first count leaves out what an empty selector matches; pods that a Shift moves do count.
        self.counting = cluster.pods.selection(None, None) if selector and selector.empty else self.matching
        policies = (
            constraint.node_affinity_policy != "Ignore" and selection_rules(spec),
            constraint.node_taints_policy == "Honor" and spec.tolerations,
        )
        self._domains = constraint.topology_key, keys, fingerprint(policies)

    def domains(self, cluster: Cluster) -> Domains:
        return cluster.nodes.of_present.remember(self._domains, self._find_domains, cluster)

    def _find_domains(self, cluster: Cluster) -> Domains:
        nodes, constraint = cluster.nodes, self.constraint
        eligible = nodes.present & nodes.remember(
            self._keys, lambda: nodes.meeting_all(Requirement(key, "Exists") for key in self._keys)
        )
        if constraint.node_affinity_policy != "Ignore":
            eligible &= selected_by(self._spec, nodes)
        for taint in untolerated(self._spec, cluster) if constraint.node_taints_policy == "Honor" else ():
            eligible &= ~taint.nodes
        return Domains(nodes.column(constraint.topology_key), eligible)

    def allowed(self, cluster: Cluster) -> Mask:
        """The nodes that pass. Small workloads lie across zones in few ways, so the answers are kept."""
        domains, rows = self.domains(cluster), self.counting.staying
        if not domains.few or len(rows) > _FEW_PODS:
            return domains.column.present > Spread(self, cluster).exceeded()
        codes = sorted(domains.code_of.take(cluster.node_of.take(rows)).tolist())
        if (mask := domains.known.get(key := (self.most, self.constraint.min_domains, *codes))) is None:
            mask = domains.known[key] = domains.column.present > Spread(self, cluster).exceeded()
        return mask


def spread_rules(pod: Pod, cluster: Cluster) -> list[SpreadRule]:
    def rules() -> list[SpreadRule]:
        hard = [each for each in pod.spec.topology_spread_constraints if each.hard]
        keys = frozenset(each.topology_key for each in hard)
        return [SpreadRule(pod, each, keys, cluster) for each in hard]

    return cluster.pods.about(pod, "spread rules", rules) if pod.spec.topology_spread_constraints else []


class Spread:
    """One constraint's count of matching pods in each domain."""

    def __init__(self, rule: SpreadRule, cluster: Cluster) -> None:
        self.rule, self.constraint, self._pods = rule, rule.constraint, cluster.pods
        self.domains = domains = rule.domains(cluster)
        self.counts = domains.counts(cluster.node_of.take(rule.counting.staying))
        self.too_few_domains = len(domains.counted) < (self.constraint.min_domains or 1)
        counted = self.counts.take(domains.counted)
        self.minimum: int = 0 if self.too_few_domains else counted.item(counted.argmin())

    def exceeded(self, shift: Shift | None = None) -> Mask:
        domains, most = self.domains, self.rule.most
        if not shift:
            return domains.nodes_in(self.counts > self.minimum + most)
        counts = self.counts[domains.column.codes] + shift.net(self._meter) * domains.eligible
        minimum: Ints | int = self.minimum
        if not self.too_few_domains:
            minimum = np.where(domains.eligible, np.minimum(self._fewest_elsewhere(), counts), minimum)
        return (counts - minimum > most) & domains.column.present

    @cached_property
    def _meter(self) -> Meter:
        pods, matching = self._pods, self.rule.matching
        return Meter(lambda: pods.marked(matching.rows))

    def _fewest_elsewhere(self) -> Ints:
        counts = np.full(len(self.counts), _NO_DOMAIN)
        counts[self.domains.counted] = self.counts[self.domains.counted]
        emptiest = counts.argmin()
        counts[emptiest] = _NO_DOMAIN
        return np.where(self.domains.column.codes == emptiest, counts.min(), self.minimum)


def spread_selector(constraint: SpreadConstraint, pod: Pod) -> LabelSelector | None:
    selector = constraint.label_selector
    if selector is None or not constraint.match_label_keys:
        return selector
    return selector.narrowed(constraint.match_label_keys, pod.labels)


def pod_topology_spread(attempt: Attempt) -> Filter | None:
    if not (rules := spread_rules(attempt.pod, attempt.cluster)):
        return None
    spreads = [Spread(rule, attempt.cluster) for rule in rules]

    def check(shift: Shift) -> Iterator[Rejection]:
        for spread in spreads:
            if spread.domains.column.has_gaps:
                yield MissingTopologyKey(spread.domains.unlabelled, spread.constraint)
            yield SpreadSkew(spread.exceeded(shift), spread)

    return check


def _dependence(pod: Pod, cluster: Cluster) -> Dependence:
    hard = any(constraint.hard for constraint in pod.spec.topology_spread_constraints)
    return Dependence.OTHER_NODES if hard else Dependence.NONE


POD_TOPOLOGY_SPREAD = Plugin(pod_topology_spread, _dependence)
