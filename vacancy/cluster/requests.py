"""What a pod reserves, by the scheduler's arithmetic."""

from collections import Counter
from collections.abc import Mapping

from vacancy.cluster.container import Container, ContainerStatus
from vacancy.cluster.pod import Pod, PodSpec
from vacancy.cluster.quantity import CPU, MEMORY, Amounts, Quantity, amounts, from_milli, milli

# Sums are exact in thousandths and rounded up once per pod. On a Counter, + adds and | takes the larger.
Thousandths = Counter[str]


def container_requests(container: Container) -> Amounts:
    """A limit without a request becomes the request."""
    return amounts(container.resources.limits | container.resources.requests)


def spec_requests(spec: PodSpec) -> Amounts:
    """What the scheduler needs free for a new pod. Resources requested at zero are left out."""
    return _requests(spec, {}, infeasible=False)


def pod_requests(pod: Pod) -> Amounts:
    """What a pod holds on its node, which during an in-place resize can differ from its spec."""
    if not pod.spec.node_name:
        return spec_requests(pod.spec)
    statuses = pod.status.container_statuses + pod.status.init_container_statuses
    return _requests(pod.spec, {status.name: status for status in statuses}, resize_infeasible(pod))


def resize_infeasible(pod: Pod) -> bool:
    pending = pod.status.condition("PodResizePending")
    return pending is not None and pending.reason == "Infeasible"


def _requests(spec: PodSpec, statuses: dict[str, ContainerStatus], infeasible: bool) -> Amounts:
    sidecars: Thousandths = Counter()
    start_up: Thousandths = Counter()
    for container in spec.init_containers:
        if container.sidecar:
            sidecars += _held(container, statuses.get(container.name), infeasible)
        else:
            start_up |= sidecars + _held(container, None, infeasible)
    total = sum((_held(c, statuses.get(c.name), infeasible) for c in spec.containers), sidecars) | start_up
    if spec.resources:
        limits = {name: limit for name, limit in spec.resources.limits.items() if name not in total}
        for name, quantity in (limits | spec.resources.requests).items():
            if name in (CPU, MEMORY) or name.startswith("hugepages-"):
                total[name] = milli(quantity)
    total += _thousandths(spec.overhead or {})
    return {name: from_milli(name, value) for name, value in total.items()}


def _held(container: Container, status: ContainerStatus | None, infeasible: bool) -> Thousandths:
    wanted = _thousandths(container.resources.limits | container.resources.requests)
    if status is None or status.resources is None:
        return wanted
    granted = _thousandths(status.resources.requests) | _thousandths(status.allocated_resources or {})
    return granted if infeasible else granted | wanted


def _thousandths(resources: Mapping[str, Quantity]) -> Thousandths:
    return Counter({name: milli(quantity) for name, quantity in resources.items()})
