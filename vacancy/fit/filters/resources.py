"""NodeResourcesFit."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from vacancy.cluster.quantity import PODS, canonical, describe, figure, resource_name
from vacancy.fit.arrays import Ints, Mask, combined
from vacancy.fit.attempt import Attempt, Filter
from vacancy.fit.plugin import Dependence, Plugin
from vacancy.fit.rejection import Rejection
from vacancy.fit.shift import Meter, Shift


@dataclass(eq=False)
class Insufficient(Rejection):
    resource: str
    needs: int
    free: Ints
    allocatable: Ints
    oversize_is_unresolvable: bool

    jointly = "NodeResourcesFit"
    resolvable = True

    @property
    def code(self) -> str:
        return "pod-limit" if self.resource == PODS else "insufficient-resource"

    @property
    def reason(self) -> str:
        return "Too many pods" if self.resource == PODS else f"Insufficient {self.resource}"

    @property
    def label(self) -> str:
        return "Pod limit reached" if self.resource == PODS else f"Not enough {resource_name(self.resource)}"

    def explain(self, node: int) -> str:
        resource, free, allocatable = self.resource, int(self.free[node]), int(self.allocatable[node])
        if resource == PODS:
            return f"holds {allocatable - free} pods, and its limit is {allocatable}"
        needs = f"needs {describe(resource, self.needs)}"
        if not allocatable:
            return f"{needs}, and the node offers none"
        if figure(resource, free) == figure(resource, self.needs):
            return f"{needs}, {canonical(resource, self.needs - free)} more than is free"
        return f"{needs}, {describe(resource, max(free, 0))} free"

    def nearest(self) -> int:
        return int(np.where(self.nodes, self.free, -(2**63)).argmax())

    def variants(self) -> Ints:
        return combined(self.free, self.allocatable)

    def beyond_preemption(self) -> Mask | bool:
        return self.oversize_is_unresolvable and self.resource != PODS and self.needs > self.allocatable

    def pattern(self) -> Hashable:
        return self.resource, self.nodes.tobytes(), (self.allocatable < self.needs).tobytes()


def node_resources_fit(attempt: Attempt) -> Filter:
    cluster = attempt.cluster
    needs = {PODS: 1} | attempt.requests
    meters: dict[str, Meter] = {}

    def check(shift: Shift) -> Iterator[Insufficient]:
        if shift and not meters:
            meters.update({each: Meter(partial(cluster.pods.requests, each)) for each in needs})
        for resource, value in needs.items():
            free = cluster.free(resource) - shift.net(meters[resource]) if meters else cluster.free(resource)
            if not len(free) or free.item(free.argmin()) >= value:
                continue
            short, allocatable = free < value, cluster.nodes.allocatable(resource)
            if resource in cluster.devices.extended:  # DynamicResources judges the nodes that advertise none
                short &= allocatable > 0
            yield Insufficient(
                short, resource, value, free, allocatable, cluster.release.oversize_is_unresolvable
            )

    return check


NODE_RESOURCES_FIT = Plugin(node_resources_fit, lambda pod, cluster: Dependence.SAME_NODE)
