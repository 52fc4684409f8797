"""Karpenter's own reading of spread and pod affinity, which is not quite the scheduler's.

It counts the zones that its pools could use, whether or not they have nodes, and it takes only the emptiest.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vacancy.autoscaler.karpenter.relaxation import Relaxed
from vacancy.autoscaler.karpenter.requirements import (
    ANYTHING,
    Requirements,
    ValueSet,
    normalised,
    requirements_of,
)
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.placement import PodAffinityTerm, SpreadConstraint
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.selectors import Taint
from vacancy.fit.arrays import Ints, Mask, ints, occurring
from vacancy.fit.attempt import Attempt
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.spread import spread_selector
from vacancy.fit.terms import Repulsions, matched_rows, term_matches

# For a label, each pool's taints and the values that its nodes could have.
PoolDomains = Callable[[str], Sequence[tuple[Sequence[Taint], set[str]]]]


class DomainRule(NamedTuple):
    code: str
    source: str  # in words
    key: str
    tiers: list[list[str]] | None  # the domains that it allows, the preferred first. None for any new host

    def choose(self, possible: ValueSet) -> list[str] | None:
        """From the values that the node may have, those that the rule leaves."""
        if self.tiers is None:
            return None
        return next(filter(None, ([each for each in tier if each in possible] for tier in self.tiers)), [])


class Topology:
    """For one pod."""

    def __init__(self, pod: Pod, cluster: Cluster, pool_domains: PoolDomains) -> None:
        self.pod, self.cluster, self._pool_domains = pod, cluster, pool_domains
        self._attempt = Attempt(pod, cluster, {})
        self._counts: dict[int, Counter[str]] = {}
        self._latest: tuple[Relaxed, list[DomainRule]] | None = None
        self._repelled = list(self._repulsions())

    def rules(self, step: Relaxed) -> list[DomainRule]:
        if not (step.spreads or step.seeks or step.avoids or self._repelled):
            return []
        # The last step differs from the one before only in the taints that it tolerates.
        same = self._latest and self._latest[0][:-1] == step[:-1]
        if not (self._latest and same and all(each.node_taints_policy != "Honor" for each in step.spreads)):
            self._latest = step, self._rules(step)
        return self._latest[1]

    def _rules(self, step: Relaxed) -> list[DomainRule]:
        allowed = requirements_of(step.terms[0])
        return [
            *(self._spread(each, step, allowed) for each in step.spreads if each.topology_key != HOSTNAME),
            *(self._affinity(term, allowed.get(term.topology_key, ANYTHING)) for term in step.seeks),
            *(self._anti_affinity(term) for term in step.avoids if term.topology_key != HOSTNAME),
            *self._repelled,
        ]

    def _spread(self, constraint: SpreadConstraint, step: Relaxed, allowed: Requirements) -> DomainRule:
        key, nodes, pods = constraint.topology_key, self.cluster.nodes, self.cluster.pods
        eligible, honours_taints = nodes.present, constraint.node_taints_policy == "Honor"
        if constraint.node_affinity_policy != "Ignore" and all(step.terms):
            eligible = eligible & np.any(
                [nodes.meeting_all(map(normalised, each)) for each in step.terms], axis=0
            )
        for taint, tainted in nodes.tainted.items() if honours_taints else ():
            eligible = eligible if step.tolerates(taint) else eligible & ~tainted
        selector = spread_selector(constraint, self.pod)
        counts = self._empty(key, step.tolerates if honours_taints else lambda _: True)
        counts.update(self._on_nodes(key, pods.matching(selector, [self.pod.namespace]), eligible))
        open_to_pod = [number for domain, number in counts.items() if domain in allowed.get(key, ANYTHING)]
        fewest = 0 if len(open_to_pod) < (constraint.min_domains or 1) else min(open_to_pod)
        most = fewest + constraint.max_skew - bool(selector and selector.matches(self.pod.labels))
        levels = sorted({number for number in counts.values() if number <= most})
        emptiest = [sorted(domain for domain in counts if counts[domain] == level) for level in levels]
        return DomainRule("topology-spread", "The pod's topology spread", key, emptiest)

    def _affinity(self, term: PodAffinityTerm, allowed: ValueSet) -> DomainRule:
        counts = self._matched(term)
        held = [domain for domain, number in counts.items() if number and domain in allowed]
        first = not held and term_matches(term, self.pod.namespace, self._attempt)
        beside: list[list[str]] | None = [list(counts) if first else held]
        if term.topology_key == HOSTNAME:
            beside = None if first else []
        return DomainRule("pod-affinity", "The pod's affinity", term.topology_key, beside)

    def _anti_affinity(self, term: PodAffinityTerm) -> DomainRule:
        return _avoiding("The pod's anti-affinity", term.topology_key, self._matched(term))

    def _repulsions(self) -> Iterator[DomainRule]:
        """Terms that select this pod. Their domains are those of the pools that their owners tolerate."""
        pods, owners = self.cluster.pods, dict[bytes, tuple[PodAffinityTerm, list[int]]]()
        for each in Repulsions.of(pods).against(self._attempt):
            if each.term.topology_key != HOSTNAME:
                placed = [row for row in each.rows if self.cluster.node_of[row] >= 0]
                owners.setdefault(fingerprint((each.term, each.namespace)), (each.term, []))[1].extend(placed)
        for term, rows in owners.values():
            own = term in self.pod.spec.affinity.pod_anti_affinity.required
            specs = {pods.items[row].spec.tolerations for row in rows} or [self.pod.spec.tolerations] * own
            counts: Counter[str] = Counter()
            for tolerations in specs:
                counts.update(self._empty(term.topology_key, PodSpec(tolerations=tolerations).tolerates))
            occupied = self._on_nodes(term.topology_key, ints(rows), self.cluster.nodes.present)
            if specs:
                counts.update(+occupied)
                yield _avoiding(
                    "Another pod's anti-affinity" if rows else "The pod's anti-affinity",
                    term.topology_key,
                    counts,
                )

    def _matched(self, term: PodAffinityTerm) -> Counter[str]:
        if id(term) not in self._counts:
            key, present = term.topology_key, self.cluster.nodes.present
            counts = self._counts[id(term)] = self._empty(key, self.pod.spec.tolerates)
            counts.update(self._on_nodes(key, matched_rows(term, self._attempt), present))
        return self._counts[id(term)]

    def _empty(self, key: str, tolerates: Callable[[Taint], bool]) -> Counter[str]:
        pools = (domains for taints, domains in self._pool_domains(key) if all(map(tolerates, taints)))
        return Counter({domain: 0 for domains in pools for domain in domains})

    def _on_nodes(self, key: str, rows: Ints, eligible: Mask) -> Counter[str]:
        """How many of these pods each domain holds, for every domain that has an eligible node."""
        column, cluster = self.cluster.nodes.column(key), self.cluster
        eligible = eligible & column.present
        occupied = cluster.nodes.remember(
            ("occupied", key, eligible.tobytes()),
            lambda: dict.fromkeys(map(column.values.__getitem__, occurring(column.codes[eligible])), 0),
        )
        nodes = cluster.node_of[rows[~cluster.pods.terminating[rows]]]
        nodes = nodes[nodes >= 0]
        counts = Counter(occupied)
        for code in column.codes[nodes[eligible[nodes]]].tolist():
            counts[column.values[code]] += 1
        return counts


def _avoiding(source: str, key: str, counts: Counter[str]) -> DomainRule:
    empty = [domain for domain, number in counts.items() if not number]
    return DomainRule("pod-anti-affinity", source, key, [empty])
