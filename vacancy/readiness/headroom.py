"""What one verdict on today's cluster says about a pod however other pods then move.

Most rules are local: a pod that arrives on a node, or leaves it, changes that node alone. So a pod that fits
more nodes than there are pods on the move is sure to find one, and a node that refuses a pod for a local
reason goes on refusing it until some pod leaves that node. Affinity and spreads reach across nodes, but only
through the pods that they select: while those stay put, the verdict's answer stands.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vacancy.cluster.placement import PodAffinityTerm, SpreadConstraint
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS
from vacancy.fit.arrays import Ints, Mask, ints
from vacancy.fit.attempt import Attempt
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.dynamic_resources import CannotAllocate
from vacancy.fit.filters.node_affinity import selected_by
from vacancy.fit.filters.pod_affinity import INTER_POD_AFFINITY, AffinityUnmet, AntiAffinity, RepelledByOthers
from vacancy.fit.filters.ports import PortConflict
from vacancy.fit.filters.spread import POD_TOPOLOGY_SPREAD, SpreadSkew, spread_selector
from vacancy.fit.plugin import Dependence
from vacancy.fit.profile import dependence, passing
from vacancy.fit.rejection import Rejection
from vacancy.fit.terms import matched_rows
from vacancy.fit.verdict import Verdict, judge
from vacancy.simulate.doubts import doubt_about


@dataclass
class Headroom:
    pod: Pod
    cluster: Cluster
    affinity_holds: bool = False  # whether the pods `counted_by_affinity` are known to stay where they are
    spreads_hold: bool = False  # and those `counted_by_spreads`

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.pod, self.cluster, preempt=False)

    @property
    def known(self) -> bool:
        return not (self.verdict.unknowns or doubt_about(self.pod, self.cluster.snapshot))

    @property
    def may_preempt(self) -> bool:
        return (
            self.pod.priority > self.cluster.pods.lowest_priority
            and self.pod.spec.preemption_policy != "Never"
        )

    @cached_property
    def local(self) -> bool:
        """Whether placing it can close no node but its own to the other pods on the move."""
        allowed_for = (
            (POD_TOPOLOGY_SPREAD, INTER_POD_AFFINITY) if self.affinity_holds else (POD_TOPOLOGY_SPREAD,)
        )
        return dependence(self.pod, self.cluster, *allowed_for) <= Dependence.SAME_NODE

    @property
    def hard_spreads(self) -> list[SpreadConstraint]:
        return [each for each in self.pod.spec.topology_spread_constraints if each.hard]

    @cached_property
    def wide_terms(self) -> list[PodAffinityTerm]:
        """The terms by which pods on other nodes matter to it."""
        affinity = self.pod.spec.affinity
        apart = (
            term for term in affinity.pod_anti_affinity.required if not self._per_node(term.topology_key)
        )
        return [*apart, *affinity.pod_affinity.required]

    @cached_property
    def wide_spreads(self) -> list[SpreadConstraint]:
        return [each for each in self.hard_spreads if not self._per_node(each.topology_key)]

    @property
    def wide_keys(self) -> list[str]:
        return [term.topology_key for term in self.wide_terms] + [
            each.topology_key for each in self.wide_spreads
        ]

    @property
    def counted_by_affinity(self) -> Ints:
        attempt = Attempt(self.pod, self.cluster, {})
        return np.concatenate([ints([]), *(matched_rows(term, attempt) for term in self.wide_terms)])

    @property
    def counted_by_spreads(self) -> Ints:
        return np.concatenate([ints([]), *map(self._spread_over, self.wide_spreads)])

    @property
    def contested(self) -> Mask:
        """The nodes that refuse it because of a pod that it cannot preempt."""
        lasting = () if self.may_preempt else filter(self._lasts, self.verdict.rejections)
        return ~passing(lasting, self.verdict.present)

    @cached_property
    def shortfalls(self) -> dict[str, Ints]:
        """How much more of each resource each node would need, even after preemption."""
        needs = self.verdict.requests | {PODS: 1}
        counted = (
            name for name, need in needs.items() if need > 0 and name not in self.cluster.devices.extended
        )
        return {name: needs[name] - self._within_reach(name) for name in counted}

    @property
    def possible(self) -> Mask:
        """Until a pod leaves some other node, it can go nowhere but to these."""
        short: Mask = np.any([each > 0 for each in self.shortfalls.values()], axis=0)
        return self.verdict.eligible & ~self.contested & ~short

    @property
    def sure(self) -> int:
        """How many nodes other pods would have to take, at the least, to leave it none."""
        wide = self.wide_spreads
        if not (self.known and self.local) or any(volume.ephemeral for volume in self.pod.spec.volumes):
            return 0
        nodes = self.verdict.feasible if self.spreads_hold else self.verdict.passing(SpreadSkew)
        for constraint in (each for each in self.hard_spreads if each not in wide):
            nodes = nodes & (self.cluster.count(self._spread_over(constraint)) == 0)
        if self.spreads_hold or not wide:
            return int(np.count_nonzero(nodes))
        return self._in_every_domain(nodes, wide[0]) if len(wide) == 1 else 0

    def same_domain(self, node: int) -> Iterator[Mask]:
        """For each wide key, the nodes open to it that are in the same domain as this one."""
        for domains in map(self.cluster.nodes.column, self.wide_keys):
            yield self.verdict.eligible & (domains.codes == domains.codes[node])

    def _in_every_domain(self, nodes: Mask, constraint: SpreadConstraint) -> int:
        """A spread always admits its emptiest domain, whichever that has become."""
        table = self.cluster.nodes
        domains = table.column(constraint.topology_key)
        counted = domains.present & (
            constraint.node_affinity_policy == "Ignore" or selected_by(self.pod.spec, table)
        )
        exists, found = (
            np.bincount(domains.codes[each], minlength=len(domains.values)) for each in (counted, nodes)
        )
        return (
            int(found[exists > 0].min()) if np.count_nonzero(exists) >= (constraint.min_domains or 1) else 0
        )

    def _spread_over(self, constraint: SpreadConstraint) -> Ints:
        return self.cluster.pods.matching(spread_selector(constraint, self.pod), [self.pod.namespace])

    def _per_node(self, topology_key: str) -> bool:
        return self.cluster.nodes.column(topology_key).unique

    def _lasts(self, rejection: Rejection) -> bool:
        match rejection:
            case CannotAllocate():
                return self.local
            case RepelledByOthers():
                return self._per_node(rejection.term.topology_key)
            case AntiAffinity():
                return self.affinity_holds or self._per_node(rejection.term.topology_key)
            case SpreadSkew():
                return self.spreads_hold and not self._per_node(rejection.constraint.topology_key)
        return isinstance(rejection, PortConflict) or (
            self.affinity_holds and isinstance(rejection, AffinityUnmet)
        )

    def _within_reach(self, resource: str) -> Ints:
        cluster, priority = self.cluster, self.pod.priority
        if not self.may_preempt:
            return cluster.free(resource)
        return cluster.free(resource) + cluster.remember(
            ("preemptible", resource, priority),
            lambda: cluster.total(cluster.pods.requests(resource) * (cluster.pods.priority < priority)),
        )
