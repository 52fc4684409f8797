"""What a new request must not disturb: pod autoscalers, the QoS class and the namespace's policy."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vacancy.cluster.container import Container
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.policy import HorizontalPodAutoscaler, LimitItem, LimitRange, ResourceQuota
from vacancy.cluster.quantity import CPU, MEMORY, amount, amounts, exact
from vacancy.cluster.requests import container_requests, spec_requests
from vacancy.cluster.snapshot import Snapshot


class Bound(NamedTuple):
    value: int
    why: str


def scales_on(hpa: HorizontalPodAutoscaler, container: str, resource: str) -> bool:
    if not hpa.spec.metrics:
        return resource == CPU  # the API's default, and all that autoscaling/v1 can say
    targets = (metric.resource or metric.container_resource for metric in hpa.spec.metrics)
    return any(item and item.name == resource and item.container in ("", container) for item in targets)


def oom_killed(pods: Iterable[Pod]) -> set[str]:
    """Names of the containers that the kernel killed for memory."""
    return {
        status.name
        for pod in pods
        for status in pod.status.container_statuses + pod.status.init_container_statuses
        for state in (status.state, status.last_state)
        if state.terminated and state.terminated.reason == "OOMKilled"
    }


def qos_class(spec: PodSpec) -> str:
    pairs = [
        (container_requests(container).get(resource, 0), limit_of(container, resource))
        for container in spec.containers + spec.init_containers
        for resource in (CPU, MEMORY)
    ]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"


def limit_of(container: Container, resource: str) -> int:
    return amounts(container.resources.limits).get(resource, 0)


def floors(container: Container, resource: str, ranges: Sequence[LimitRange]) -> Iterator[Bound]:
    return _floors(limit_of(container, resource), resource, _items(ranges, "Container"))


def ceilings(container: Container, resource: str, ranges: Sequence[LimitRange]) -> Iterator[Bound]:
    if limit := limit_of(container, resource):
        yield Bound(limit, "its limit, which is tight")
    yield from _ceilings(resource, _items(ranges, "Container"))


def broken_pod_bound(spec: PodSpec, resource: str, ranges: Sequence[LimitRange]) -> str:
    """The LimitRange rule for whole pods that these requests would break, if any."""
    request, items = spec_requests(spec).get(resource, 0), _items(ranges, "Pod")
    limit = sum(limit_of(container, resource) for container in running_containers(spec))
    below = (bound.why for bound in _floors(limit, resource, items) if request < bound.value)
    above = (bound.why for bound in _ceilings(resource, items) if request > bound.value)
    return next(below, "") or next(above, "")


def exceeded_quota(snapshot: Snapshot, namespace: str, resource: str, growth: int) -> str:
    for quota in snapshot.within(ResourceQuota, namespace) if growth > 0 else ():
        for key in quota.spec.hard.keys() & {resource, f"requests.{resource}"}:
            used = amount(resource, quota.status.used.get(key, 0))
            if used + growth > amount(resource, quota.spec.hard[key]):
                return quota.name
    return ""


def running_containers(spec: PodSpec) -> list[Container]:
    return [*spec.containers, *(container for container in spec.init_containers if container.sidecar)]


def _items(ranges: Sequence[LimitRange], kind: str) -> list[tuple[str, LimitItem]]:
    return [(each.name, item) for each in ranges for item in each.spec.limits if item.type == kind]


def _floors(limit: int, resource: str, items: Sequence[tuple[str, LimitItem]]) -> Iterator[Bound]:
    for name, item in items:
        if resource in item.min:
            yield Bound(amount(resource, item.min[resource]), f"the minimum of LimitRange {name}")
        if ratio := exact(item.max_limit_request_ratio.get(resource, 0)):
            yield Bound(math.ceil(limit / ratio), f"the limit-to-request ratio of LimitRange {name}")


def _ceilings(resource: str, items: Sequence[tuple[str, LimitItem]]) -> Iterator[Bound]:
    for name, item in items:
        if resource in item.max:
            yield Bound(amount(resource, item.max[resource]), f"the maximum of LimitRange {name}")
