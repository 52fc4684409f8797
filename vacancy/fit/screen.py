"""Which nodes would take a pod, without the reasons. Placing thousands of pods needs no more.

Most pods meet only the plugins that judge nodes, room and spread. For them this gives a SchedulingCycle's
`feasible` in a quarter of its time.
"""

from collections.abc import Hashable

from vacancy.cluster.meta import fingerprint
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import CPU, PODS, Amounts
from vacancy.fit.arrays import Mask
from vacancy.fit.attempt import Attempt
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.dynamic_resources import wants_devices
from vacancy.fit.filters.node_affinity import NODE_AFFINITY, selection_rules
from vacancy.fit.filters.pod_affinity import INTER_POD_AFFINITY
from vacancy.fit.filters.resources import NODE_RESOURCES_FIT
from vacancy.fit.filters.spread import POD_TOPOLOGY_SPREAD, spread_rules
from vacancy.fit.filters.taints import NODE_UNSCHEDULABLE, TAINT_TOLERATION
from vacancy.fit.narrowing import Narrowing
from vacancy.fit.profile import PLUGINS, VOLUME_PLUGINS, open_to
from vacancy.fit.terms import Repulsions

_SCREENED = (NODE_UNSCHEDULABLE, TAINT_TOLERATION, NODE_AFFINITY, NODE_RESOURCES_FIT, POD_TOPOLOGY_SPREAD)
# A pod is plain only if each of these skips it, and says that no other pod matters to it.
_OTHERS = [each for each in PLUGINS if each not in (*_SCREENED, *VOLUME_PLUGINS, INTER_POD_AFFINITY)]


class Screen:
    """For one pod, in any fork of its cluster."""

    def __init__(self, pod: Pod, cluster: Cluster) -> None:
        self.pod, self.requests = pod, cluster.pods.needs(pod)
        self._needs = self.requests | {PODS: 1}
        self._node_rules = fingerprint(("open to", pod.spec.tolerations, selection_rules(pod.spec)))
        self._devices = wants_devices(pod, cluster)
        self._plain, self._terms_seen = not self._devices, -1
        self._repulsions, self._spreads = Repulsions.of(cluster.pods), spread_rules(pod, cluster)

    @staticmethod
    def of(pod: Pod, cluster: Cluster) -> "Screen":
        return cluster.pods.about(pod, "screen", lambda: Screen(pod, cluster))

    def decides(self, cluster: Cluster) -> bool:
        """Whether `feasible` is the scheduler's whole answer."""
        if self._plain and self._terms_seen != (terms := len(self._repulsions)):
            self._terms_seen = terms
            self._plain = _is_plain(Attempt(self.pod, cluster, self.requests), self._repulsions)
        return self._plain and not cluster.nominated

    def feasible(self, cluster: Cluster, *, skew: bool = True) -> Mask:
        """Only if it `decides`. Without `skew`, a spread asks no more of a node than to have its label."""
        fits = self.roomy(cluster)
        for rule in self._spreads:
            fits = fits & (rule.allowed(cluster) if skew else rule.domains(cluster).column.present)
        return fits

    def open(self, cluster: Cluster) -> Mask:
        """The nodes that are present, and that cordons, taints and node selection leave."""
        return cluster.nodes.of_present.remember(self._node_rules, _open, self.pod, cluster)

    def roomy(self, cluster: Cluster) -> Mask:
        """The open nodes that have room. No other can take the pod unless it preempts."""
        fits, free_of = self.open(cluster), cluster.free if self._devices else cluster.spare
        for resource, need in self._needs.items():
            free = free_of(resource)
            if len(free) and free.item(free.argmin()) < need:
                fits = fits & (free >= need)
        return fits

    def shortages(self, cluster: Cluster) -> Hashable:
        """Equal for pods that lack the same resources on the same nodes."""
        return tuple([(name, (cluster.free(name) < need).tobytes()) for name, need in self._needs.items()])

    def has_room(self, cluster: Cluster) -> bool:
        """For many pods and no change between: most fit the node with the most CPU free, or none at all."""
        emptiest = cluster.remember(self._node_rules, lambda: self._emptiest(cluster))
        if emptiest is None or emptiest[CPU] < self._needs.get(CPU, emptiest[CPU]):
            return False
        for resource, need in self._needs.items():
            if emptiest.get(resource, 0) < need:
                return bool(self.roomy(cluster).any())
        return True

    def _emptiest(self, cluster: Cluster) -> Amounts | None:
        if not len(nodes := self.open(cluster).nonzero()[0]):
            return None
        node = nodes[cluster.free(CPU)[nodes].argmax()]
        return {resource: cluster.free(resource).item(node) for resource in (CPU, *self._needs)}


def _is_plain(attempt: Attempt, repulsions: Repulsions) -> bool:
    affinity = attempt.pod.spec.affinity
    return not (
        attempt.has_volumes
        or affinity.pod_affinity.required
        or affinity.pod_anti_affinity.required
        or Narrowing.of(attempt).names is not None
        or any(each.dependence(attempt.pod, attempt.cluster) or each.prepare(attempt) for each in _OTHERS)
        or repulsions.against(attempt)
        or attempt.unknowns
    )


def _open(pod: Pod, cluster: Cluster) -> Mask:
    return cluster.nodes.present & open_to(pod.spec, cluster)
