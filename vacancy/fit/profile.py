"""kube-scheduler's default profile, prepared for one pod."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from numpy import count_nonzero

from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.selectors import CORDON
from vacancy.fit.arrays import Ints, Mask, ints
from vacancy.fit.attempt import Attempt
from vacancy.fit.cluster import Cluster
from vacancy.fit.filters.declared_features import NODE_DECLARED_FEATURES
from vacancy.fit.filters.dynamic_resources import DYNAMIC_RESOURCES
from vacancy.fit.filters.node_affinity import NODE_AFFINITY, selected_by
from vacancy.fit.filters.pod_affinity import INTER_POD_AFFINITY
from vacancy.fit.filters.ports import NODE_PORTS
from vacancy.fit.filters.resources import NODE_RESOURCES_FIT
from vacancy.fit.filters.spread import POD_TOPOLOGY_SPREAD
from vacancy.fit.filters.taints import NODE_UNSCHEDULABLE, TAINT_TOLERATION, untolerated
from vacancy.fit.filters.volume_binding import VOLUME_BINDING, VOLUME_ZONE
from vacancy.fit.filters.volume_limits import NODE_VOLUME_LIMITS
from vacancy.fit.filters.volume_restrictions import VOLUME_RESTRICTIONS
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Abort, Aborted, Rejection
from vacancy.fit.shift import Shift

VOLUME_PLUGINS = (VOLUME_RESTRICTIONS, NODE_VOLUME_LIMITS, VOLUME_BINDING, VOLUME_ZONE)
# In upstream's order, which decides the reason that each node reports.
PLUGINS = (
    NODE_UNSCHEDULABLE,
    TAINT_TOLERATION,
    NODE_AFFINITY,
    NODE_PORTS,
    NODE_RESOURCES_FIT,
    *VOLUME_PLUGINS,
    POD_TOPOLOGY_SPREAD,
    INTER_POD_AFFINITY,
    DYNAMIC_RESOURCES,
    NODE_DECLARED_FEATURES,
)
_WITHOUT_VOLUMES = tuple(plugin for plugin in PLUGINS if plugin not in VOLUME_PLUGINS)


class Profile:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt
        plugins = PLUGINS if attempt.has_volumes else _WITHOUT_VOLUMES
        self._filters = [check for plugin in plugins if (check := plugin.prepare(attempt))]
        self._nominees = _nominees(attempt.pod, attempt.cluster) if attempt.cluster.nominated else None

    def rejections(self, shift: Shift) -> list[Rejection]:
        """Every refusal. A node must pass with the pods nominated for it, and then also without them."""
        with_nominees = shift.adding(*self._nominees) if self._nominees else shift
        found = self._run(with_nominees)
        if with_nominees is not shift:
            passed = passing(found, self.attempt.cluster.nodes.everywhere())
            found += within(self._run(shift), passed)
        return found

    def _run(self, shift: Shift) -> list[Rejection]:
        return [
            rejection
            for check in self._filters
            for rejection in check(shift)
            if count_nonzero(rejection.nodes)
        ]


def _nominees(pod: Pod, cluster: Cluster) -> tuple[Ints, Ints]:
    """The rows of the pods whose room this one must respect, and those of their nodes."""
    rows = [
        row
        for row in cluster.nominated
        if (other := cluster.pods.items[row]).priority >= pod.priority and other is not pod
    ]
    return ints(rows), ints([cluster.nominated[row] for row in rows])


def passing(rejections: Iterable[Rejection], among: Mask) -> Mask:
    for rejection in rejections:
        among = among > rejection.nodes
    return among


def dependence(pod: Pod, cluster: Cluster, *ignored: Plugin) -> Dependence:
    """How far other pods matter to this one, under the plugins that the caller does not model itself."""
    return max(plugin.dependence(pod, cluster) for plugin in PLUGINS if plugin not in ignored)


def open_to(spec: PodSpec, cluster: Cluster) -> Mask:
    """The nodes that cordons, taints and node selection leave to a pod, whatever runs on them."""
    nodes = cluster.nodes
    allowed = passing(untolerated(spec, cluster), selected_by(spec, nodes))
    return allowed if spec.tolerates(CORDON) else allowed & ~nodes.cordoned


def within(rejections: Iterable[Rejection], among: Mask) -> list[Rejection]:
    return [
        replace(each, nodes=nodes, reported=None if each.reported is None else each.reported & among)
        for each in rejections
        if (nodes := each.nodes & among).any()
    ]


def aborted(rejections: Sequence[Rejection], among: Mask) -> Aborted | None:
    """The first error on a node that no earlier plugin refuses."""
    for position, rejection in enumerate(rejections):
        if isinstance(rejection, Abort):
            reached = passing(rejections[:position], among) & rejection.nodes
            if reached.any():
                return Aborted(passing(rejections, among), rejection, int(reached.argmax()))
    return None


class FirstFailures(NamedTuple):
    reasons: dict[str, Mask]
    resolvable: Mask  # the failed nodes on which preemption is tried


def first_failures(rejections: Iterable[Rejection], among: Mask) -> FirstFailures:
    """What the scheduler sees, since it stops at each node's first failing plugin."""
    reasons: dict[str, Mask] = {}
    resolvable = remaining = among
    for _, plugin in groupby(rejections, lambda each: each.jointly or each):
        reached = remaining
        for rejection in plugin:
            failed = reached & (rejection.nodes if rejection.reported is None else rejection.reported)
            reasons[rejection.reason] = failed | reasons.get(rejection.reason, False)
            resolvable = resolvable > (failed & rejection.beyond_preemption())
            remaining = remaining > failed
    return FirstFailures(reasons, resolvable > remaining)
