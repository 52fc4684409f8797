"""A gang's members, and whether enough of them can be placed at once."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from vacancy.causes.state import ClusterState
from vacancy.cluster.gangs import AnyPodGroup, VolcanoPodGroup, VolcanoQueue, group_ref
from vacancy.cluster.node import Node
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import amounts
from vacancy.cluster.reference import ObjectRef
from vacancy.fit.arrays import Mask
from vacancy.fit.cluster import WAITING
from vacancy.fit.loads import device_loads, room_needed
from vacancy.fit.shapes import alike
from vacancy.fit.verdict import judge
from vacancy.simulate.nodes import add_nodes
from vacancy.simulate.placing import place
from vacancy.simulate.strategy import LEAST, MOST

# Volcano's words (pkg/scheduler/api/job_info.go), and coscheduling's (pkg/coscheduling/core/core.go).
_MINIMUM = re.compile(r"(?<!\d)(\d{1,9}) minAvailable|minMember of group: (\d{1,9})")


class Gang:
    def __init__(self, ref: ObjectRef, state: ClusterState) -> None:
        self.ref, self.state, self.cluster = ref, state, state.cluster
        found = state.snapshot.find(ref)
        self.group = found if isinstance(found, AnyPodGroup) else None
        pods, node_of = self.cluster.pods, self.cluster.node_of
        rows = pods.index("pod group", lambda pod: filter(None, [group_ref(pod)])).get(ref)
        rows = [row for row in rows if not pods.items[row].terminating]
        self.waiting = [pods.items[row] for row in rows if node_of[row] == WAITING]
        # Volcano counts the members that have succeeded.
        done = self.group.status.succeeded if isinstance(self.group, VolcanoPodGroup) else 0
        self.started = sum(bool(node_of[row] >= 0) for row in rows) + done

    @classmethod
    def of(cls, ref: ObjectRef, state: ClusterState) -> "Gang":
        return state.cluster.remember(("gang", ref), lambda: cls(ref, state))

    @cached_property
    def minimum(self) -> int | None:
        if self.group:
            return self.group.minimum
        records = filter(None, map(self.state.events.scheduler_record, self.waiting[:5]))
        found = next(filter(None, (_MINIMUM.search(each.message) for each in records)), None)
        return int(found[1] or found[2]) if found else None

    @property
    def needed(self) -> int:
        """How many more must be placed together."""
        return max(0, (self.minimum or 0) - self.started)

    @property
    def queue(self) -> VolcanoQueue | None:
        volcano = self.group if isinstance(self.group, VolcanoPodGroup) else None
        return self.state.snapshot.get(VolcanoQueue, volcano.spec.queue or "default") if volcano else None

    @cached_property
    def shapes(self) -> list[list[Pod]]:
        """The waiting members as the default scheduler would take them, the smallest first."""
        plain = (replace(pod, spec=replace(pod.spec, scheduler_name="")) for pod in self.waiting)
        return sorted(alike(plain), key=lambda pods: self._size(pods[0]))

    def _size(self, pod: Pod) -> float:
        nodes = self.cluster.nodes
        shares = (value / max(1, nodes.allocatable(name).sum()) for name, value in self._needs(pod).items())
        return float(max(shares))

    def _needs(self, pod: Pod) -> Counter[str]:
        return Counter(room_needed(pod, self.cluster))

    @cached_property
    def requests(self) -> Counter[str]:
        """The least that it needs at once."""
        if not self.waiting:
            return Counter(amounts(self.group.spec.min_resources) if self.group else {})
        smallest = [pod for pods in self.shapes for pod in pods][: self.needed]
        return sum(map(self._needs, smallest), Counter())

    @cached_property
    def _eligible(self) -> list[tuple[Counter[str], Mask]]:
        kinds = {
            (repr(pods[0].spec.node_selector), *self._needs(pods[0]).items()): pods[0] for pods in self.shapes
        }
        return [
            (self._needs(pod), judge(pod, self.cluster, preempt=False).eligible) for pod in kinds.values()
        ]

    @property
    def shut_out(self) -> bool:
        """Whether some member may use no node, however much room there is."""
        return not all(nodes.any() for _, nodes in self._eligible)

    def free(self, resource: str) -> int:
        """On the nodes that the members which ask for it may use."""
        masks = [nodes for needs, nodes in self._eligible if needs[resource]] or [self.cluster.nodes.present]
        devices = device_loads(self.cluster).get(resource)
        free = devices.free if devices else self.cluster.free(resource)
        return int(free[np.logical_or.reduce(masks)].clip(0).sum())

    @cached_property
    def scarcest(self) -> str:
        return max(
            self.requests, key=lambda name: self.requests[name] / max(0.5, self.free(name)), default=""
        )

    @cached_property
    def placeable(self) -> int:
        return self.placeable_with(())

    def placeable_with(self, nodes: Sequence[Node]) -> int:
        """The most members that any of a few orders and strategies places, with these nodes added."""
        smallest_first, best = [pod for pods in self.shapes for pod in pods], 0
        orders = [smallest_first[::-1], *[smallest_first] * (len(self.shapes) > 1)]
        for order, strategy in ((order, strategy) for order in orders for strategy in (MOST, LEAST)):
            fork = self.cluster.fork()
            if nodes:
                add_nodes(fork, nodes)
            best = max(best, len(place(fork, map(fork.add, order), strategy)))
            if best >= self.needed:
                break
        return best
