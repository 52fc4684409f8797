"""What one verdict on today's cluster says about a pod however other pods then move.

Most rules are local: a pod that arrives on a node, or leaves it, changes that node alone. So a pod with more
havens than there are pods on the move is sure to find one, and a node that refuses a pod for a local reason
goes on refusing it until some pod leaves that node.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vacancy.cluster.placement import SpreadConstraint
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.node_affinity import selected_by
from vacancy.fit.filters.pod_affinity import AntiAffinity, RepelledByOthers
from vacancy.fit.filters.ports import PortConflict
from vacancy.fit.filters.spread import POD_TOPOLOGY_SPREAD, SpreadSkew, spread_selector
from vacancy.fit.plugin import Dependence
from vacancy.fit.profile import dependence, passing
from vacancy.fit.rejection import Rejection
from vacancy.fit.verdict import Verdict, held, judge


@dataclass
class Room:
    pod: Pod
    cluster: Cluster

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.pod, self.cluster, preempt=False)

    @property
    def may_preempt(self) -> bool:
        return (
            self.pod.priority > self.cluster.pods.lowest_priority
            and self.pod.spec.preemption_policy != "Never"
        )

    @property
    def local(self) -> bool:
        """Whether placing it can close no node but its own to other pods."""
        return dependence(self.pod, self.cluster, POD_TOPOLOGY_SPREAD) <= Dependence.SAME_NODE

    @property
    def hard_spreads(self) -> list[SpreadConstraint]:
        return [each for each in self.pod.spec.topology_spread_constraints if each.hard]

    @property
    def allowed(self) -> Mask:
        """The nodes that do not refuse it whatever other pods do."""
        return self.verdict.eligible

    @property
    def contested(self) -> Mask:
        """The nodes where a pod that it cannot preempt holds its port or repels it."""
        lasting = () if self.may_preempt else filter(self._by_neighbour, self.verdict.rejections)
        return ~passing(lasting, self.verdict.present)

    @cached_property
    def shortfalls(self) -> dict[str, Ints]:
        """How much more of each resource each node would need, even after preemption."""
        needs = self.verdict.requests | {PODS: 1}
        return {name: need - self._within_reach(name) for name, need in needs.items() if need > 0}

    @property
    def openings(self) -> Mask:
        """Until a pod leaves some other node, it can go nowhere but to these."""
        short: Mask = np.any([each > 0 for each in self.shortfalls.values()], axis=0)
        return self.allowed & ~self.contested & ~short

    @property
    def havens(self) -> int:
        """How many nodes other pods would have to take, at the least, to leave it none."""
        spec = self.pod.spec
        wide = [each for each in self.hard_spreads if not self._per_node(each.topology_key)]
        ephemeral = any(volume.ephemeral for volume in spec.volumes)
        if held(self.pod) or not self.local or len(wide) > 1 or ephemeral:
            return 0
        nodes = self.verdict.passing(SpreadSkew)
        for constraint in (each for each in self.hard_spreads if each not in wide):
            matching = self.cluster.pods.matching(spread_selector(constraint, self.pod), [self.pod.namespace])
            nodes = nodes & (self.cluster.count(matching) == 0)
        return self._in_every_domain(nodes, wide[0]) if wide else int(np.count_nonzero(nodes))

    def _in_every_domain(self, havens: Mask, constraint: SpreadConstraint) -> int:
        """A spread always admits its emptiest domain, whichever that has become."""
        table = self.cluster.nodes
        domains = table.column(constraint.topology_key)
        counted = domains.present & (
            constraint.node_affinity_policy == "Ignore" or selected_by(self.pod.spec, table)
        )
        exists, found = (
            np.bincount(domains.codes[each], minlength=len(domains.values)) for each in (counted, havens)
        )
        return (
            int(found[exists > 0].min()) if np.count_nonzero(exists) >= (constraint.min_domains or 1) else 0
        )

    def _per_node(self, topology_key: str) -> bool:
        return self.cluster.nodes.column(topology_key).unique

    def _by_neighbour(self, rejection: Rejection) -> bool:
        if isinstance(rejection, AntiAffinity | RepelledByOthers):
            return self._per_node(rejection.term.topology_key)
        return isinstance(rejection, PortConflict)

    def _within_reach(self, resource: str) -> Ints:
        cluster, priority = self.cluster, self.pod.priority
        if not self.may_preempt:
            return cluster.free(resource)
        return cluster.free(resource) + cluster.remember(
            ("preemptible", resource, priority),
            lambda: cluster.total(cluster.pods.requests(resource) * (cluster.pods.priority < priority)),
        )
