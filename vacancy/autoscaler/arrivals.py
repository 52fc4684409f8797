"""Sharing out the nodes that are on their way among the pods that wait for them."""

from collections.abc import Iterator

from vacancy.autoscaler.bench import Trial
from vacancy.autoscaler.rows import Row
from vacancy.autoscaler.supply import Arrival
from vacancy.cluster.node import HOSTNAME
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, Amounts


class Berths:
    """The room left on each arriving node, as shapes take their turn."""

    def __init__(self) -> None:
        self._rooms: dict[Arrival, list[Amounts]] = {}

    def take(self, row: Row, trial: Trial, pods: int, promised: set[str]) -> Iterator[tuple[Arrival, int]]:
        """How many of the pods each arrival holds. `promised` are those that the pods' events name."""
        for arrival in row.supplier.arrivals:
            blueprint = next(filter(trial.fits, arrival.blueprints), None)
            if blueprint:
                rooms = self._rooms.setdefault(arrival, [])
                taken = _fill(rooms, trial.bench.room(blueprint), arrival.count, trial, pods)
            else:
                taken = pods if not arrival.blueprints and (row.fits or arrival.name in promised) else 0
            if taken:
                yield arrival, taken
                pods -= taken


def _fill(rooms: list[Amounts], empty: Amounts, nodes: int, trial: Trial, pods: int) -> int:
    needs = {name: value for name, value in trial.verdict.requests.items() if value > 0} | {PODS: 1}
    most = 1 if _alone(trial.verdict.pod) else pods
    rooms += (dict(empty) for _ in range(min(nodes - len(rooms), pods)))
    taken = 0
    for room in rooms:
        number = max(
            0, min(most, pods - taken, *(room.get(name, 0) // value for name, value in needs.items()))
        )
        room.update({name: room.get(name, 0) - number * value for name, value in needs.items()})
        taken += number
    return taken


def _alone(pod: Pod) -> bool:
    """Whether two replicas cannot share a node."""
    terms = (term for term in pod.spec.affinity.pod_anti_affinity.required if term.topology_key == HOSTNAME)
    apart = any(term.label_selector and term.label_selector.matches(pod.labels) for term in terms)
    return apart or any(port.host_port for container in pod.spec.containers for port in container.ports)
