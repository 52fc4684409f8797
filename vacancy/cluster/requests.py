"""What a pod reserves, by the scheduler's arithmetic."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import reduce

from vacancy.cluster.container import Container, ContainerStatus
from vacancy.cluster.pod import Pod, PodSpec, PodStatus
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, Quantity, amounts, from_milli, milli

# Sums are exact in thousandths and rounded up once per pod. A Counter would take three times as long.
Thousandths = dict[str, int]


class ResizeRules(IntEnum):
    """How a release counts a pod whose requests are being changed in place."""

    NONE = 0
    BY_CONTAINER = 1  # each container at the largest of its spec and its status
    POD_LEVEL = 2  # and pod-level requests likewise
    BY_POD = 3  # the largest of the pod's totals, not of each container's


def container_requests(container: Container) -> Amounts:
    return amounts(container.resources.stated)


def spec_requests(spec: PodSpec) -> Amounts:
    """What the scheduler needs free for a new pod. Resources requested at zero are left out."""
    return _requests(spec, _aggregate(spec, _wanted))


def pod_requests(pod: Pod, rules: ResizeRules = ResizeRules.BY_CONTAINER) -> Amounts:
    """What a pod holds on its node, which during an in-place resize can differ from its spec."""
    if not may_be_resized(pod, rules):
        return spec_requests(pod.spec)
    status, infeasible = pod.status, resize_infeasible(pod)
    total = _by_pod(pod) if rules == ResizeRules.BY_POD else _by_container(pod)
    if rules < ResizeRules.POD_LEVEL or status.resources is None:
        return _requests(pod.spec, total)
    granted = _granted(status)
    return _requests(
        pod.spec, total, lambda name, wanted: max(granted.get(name, 0), wanted * (not infeasible))
    )


def request_facts(pod: Pod) -> object:
    """All that `pod_requests` reads of a placed pod."""
    spec, status = pod.spec, pod.status
    statuses = status.container_statuses + status.init_container_statuses
    return (
        (spec.containers, spec.init_containers, spec.resources, spec.overhead),
        [(each.name, each.resources, each.allocated_resources) for each in statuses],
        (status.resources, status.allocated_resources, resize_infeasible(pod)),
    )


def may_be_resized(pod: Pod, rules: ResizeRules) -> bool:
    """If not, it holds just what its spec requests."""
    status = pod.status
    if not (pod.spec.node_name and rules):
        return False
    if status.resources is not None or status.allocated_resources:
        return True
    for each in status.container_statuses + status.init_container_statuses:
        if each.resources is not None or each.allocated_resources:
            return True
    return resize_infeasible(pod)


def resize_infeasible(pod: Pod) -> bool:
    for condition in pod.status.conditions:
        if condition.reason == "Infeasible" and condition.type == "PodResizePending":
            return True
    return False


def _by_container(pod: Pod) -> Thousandths:
    statuses, infeasible = _statuses(pod), resize_infeasible(pod)

    def held(container: Container) -> Thousandths:
        status = statuses.get(container.name)
        if status is None or status.resources is None:
            return _wanted(container)
        if not container.sidecar and container in pod.spec.init_containers:
            return _wanted(container)
        return _granted(status) if infeasible else _larger(_granted(status), _wanted(container))

    return _aggregate(pod.spec, held)


def _by_pod(pod: Pod) -> Thousandths:
    statuses, infeasible = _statuses(pod), resize_infeasible(pod)

    def allocated(container: Container) -> Thousandths:
        status = statuses.get(container.name)
        if status and status.allocated_resources:
            return _thousandths(status.allocated_resources)
        return {} if infeasible else _wanted(container)

    def actuated(container: Container) -> Thousandths:
        status = statuses.get(container.name)
        requests = status.resources.requests if status and status.resources else None
        return _thousandths(requests) if requests else allocated(container)

    if pod.status.allocated_resources and pod.status.resources and pod.status.resources.requests:
        granted = _granted(pod.status)
    else:
        granted = _larger(_aggregate(pod.spec, allocated), _aggregate(pod.spec, actuated))
    return granted if infeasible else _larger(granted, _aggregate(pod.spec, _wanted))


def _statuses(pod: Pod) -> dict[str, ContainerStatus]:
    return {each.name: each for each in pod.status.container_statuses + pod.status.init_container_statuses}


def _aggregate(spec: PodSpec, held: Callable[[Container], Thousandths]) -> Thousandths:
    sidecars: Thousandths = {}
    start_up: Thousandths = {}
    for container in spec.init_containers:
        if container.sidecar:
            sidecars = _sum(sidecars, held(container))
        else:
            start_up = _larger(start_up, _sum(sidecars, held(container)))
    total = reduce(_sum, map(held, spec.containers), sidecars)
    return _larger(total, start_up) if start_up else total


def _requests(
    spec: PodSpec, total: Thousandths, pod_level: Callable[[str, int], int] = lambda name, wanted: wanted
) -> Amounts:
    if spec.resources:
        limits = {name: limit for name, limit in spec.resources.limits.items() if name not in total}
        for name, quantity in (limits | spec.resources.requests).items():
            if name in (CPU, MEMORY) or name.startswith("hugepages-"):
                total[name] = pod_level(name, milli(quantity))
    total = _sum(total, _thousandths(spec.overhead)) if spec.overhead else total
    return {name: from_milli(name, value) for name, value in total.items() if value > 0}


def _wanted(container: Container) -> Thousandths:
    return _thousandths(container.resources.stated)


def _granted(status: ContainerStatus | PodStatus) -> Thousandths:
    actuated = status.resources.requests if status.resources else {}
    return _larger(_thousandths(actuated), _thousandths(status.allocated_resources or {}))


def _thousandths(resources: Mapping[str, Quantity]) -> Thousandths:
    return {name: milli(quantity) for name, quantity in resources.items()}


def _sum(one: Thousandths, other: Thousandths) -> Thousandths:
    return {name: n for name in one | other if (n := one.get(name, 0) + other.get(name, 0)) > 0}


def _larger(one: Thousandths, other: Thousandths) -> Thousandths:
    return {name: n for name in one | other if (n := max(one.get(name, 0), other.get(name, 0))) > 0}
