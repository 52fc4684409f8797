"""How many replicas of a pod can share a node or a zone. These are estimates, which placing then tests."""

from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, Amounts


def one_per_node(pod: Pod) -> bool:
    return _keeps_apart(pod, by_host=True) or any(
        port.host_port for container in pod.spec.containers for port in container.ports
    )


def replicas_in(room: Amounts, pod: Pod, requests: Amounts) -> int:
    most = min(room.get(name, 0) // size for name, size in (requests | {PODS: 1}).items() if size > 0)
    return max(0, min(most, 1) if one_per_node(pod) else most)


def replicas_per_zone(pod: Pod, replicas: int, zones: int) -> int:
    if _keeps_apart(pod, by_host=False):
        return 1
    spread = any(each.hard and each.topology_key != HOSTNAME for each in pod.spec.topology_spread_constraints)
    return -(-replicas // max(zones, 3)) if spread else replicas


def _keeps_apart(pod: Pod, *, by_host: bool) -> bool:
    return any(
        (term.topology_key == HOSTNAME) == by_host and term.label_selector.matches(pod.labels)
        for term in pod.spec.affinity.pod_anti_affinity.required
        if term.label_selector
    )
