"""What a new request must not disturb: pod autoscalers, the QoS class and the namespace's policy."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from vacancy.cluster.container import Container
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.policy import HorizontalPodAutoscaler, ResourceQuota
from vacancy.cluster.quantity import CPU, MEMORY, amount, amounts
from vacancy.cluster.requests import container_requests
from vacancy.cluster.snapshot import Snapshot
from vacancy.simulate.limit_ranges import LimitBound
from vacancy.simulate.quotas import covers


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
        for container in spec.all_containers
        for resource in (CPU, MEMORY)
    ]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"


def limit_of(container: Container, resource: str) -> int:
    return amounts(container.resources.limits).get(resource, 0)


def within_bounds(wanted: int, container: Container, resource: str, bounds: Iterable[LimitBound]) -> Bound:
    """The nearest request that the container's own limit and its namespace's LimitRanges allow."""
    limit = limit_of(container, resource)
    floors, ceilings = [Bound(wanted, "")], [Bound(limit, "its limit, which is tight")] * bool(limit)
    for bound in (each for each in bounds if each.resource == resource):
        (ceilings if bound.rule == "max" else floors).append(Bound(bound.request(limit), str(bound)))
    return min([max(floors, key=attrgetter("value")), *ceilings], key=attrgetter("value"))


def exceeded_quota(snapshot: Snapshot, namespace: str, spec: PodSpec, resource: str, growth: int) -> str:
    for quota in snapshot.within(ResourceQuota, namespace) if growth > 0 else ():
        for key in quota.spec.hard.keys() & {resource, f"requests.{resource}"}:
            used = amount(resource, quota.status.used.get(key, 0))
            if used + growth > amount(resource, quota.spec.hard[key]) and covers(quota, spec):
                return quota.name
    return ""


def running_containers(spec: PodSpec) -> list[Container]:
    return [*spec.containers, *(container for container in spec.init_containers if container.sidecar)]
