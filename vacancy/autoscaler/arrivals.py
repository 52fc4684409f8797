"""Sharing out the nodes that are on their way among the pods that wait for them."""

from collections.abc import Iterator

from vacancy.autoscaler.bench import Trial
from vacancy.autoscaler.rows import Row
from vacancy.autoscaler.supply import Arrival
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, Amounts

_MOST_NODES = 5000


class Berths:
    """The room left on each arriving node, as shapes take their turn."""

    def __init__(self) -> None:
        self._rooms: dict[Arrival, list[Amounts]] = {}

    def take(self, row: Row, trial: Trial, pods: int, promised: set[str]) -> Iterator[tuple[Arrival, int]]:
        """How many of the pods each arrival holds. `promised` are those that the pods' events name."""
        for arrival in row.supplier.arrivals:
            if not pods:
                return
            if blueprint := next(filter(trial.fits, arrival.blueprints), None):
                if arrival not in self._rooms:
                    room = trial.bench.room(blueprint)
                    self._rooms[arrival] = [dict(room) for _ in range(min(arrival.count, _MOST_NODES))]
                taken = _fill(self._rooms[arrival], trial, pods)
            else:
                taken = pods if not arrival.blueprints and (row.fits or arrival.name in promised) else 0
            if taken:
                yield arrival, taken
                pods -= taken


def _fill(rooms: list[Amounts], trial: Trial, pods: int) -> int:
    needs = {name: value for name, value in trial.verdict.requests.items() if value > 0} | {PODS: 1}
    most, left = 1 if one_per_node(trial.verdict.pod) else pods, pods
    for room in rooms:
        if not left:
            break
        if number := max(0, min(most, left, *(room.get(name, 0) // size for name, size in needs.items()))):
            room.update({name: room[name] - number * size for name, size in needs.items()})
            left -= number
    return pods - left


def one_per_node(pod: Pod) -> bool:
    """Whether two replicas cannot share a node."""
    terms = (term for term in pod.spec.affinity.pod_anti_affinity.required if term.topology_key == HOSTNAME)
    apart = any(term.label_selector and term.label_selector.matches(pod.labels) for term in terms)
    return apart or any(port.host_port for container in pod.spec.containers for port in container.ports)
