"""Sharing out the nodes that are on their way among the pods that wait for them."""

from collections.abc import Iterator

from vacancy.autoscaler.interface import UpcomingNodes
from vacancy.autoscaler.replicas import replicas_in
from vacancy.autoscaler.trial import TemplateTrial
from vacancy.autoscaler.verdicts import GroupVerdict
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import Amounts

_MOST_NODES = 5000


class UpcomingRoom:
    """The room left on each upcoming node, as shapes take their turn."""

    def __init__(self, trial: TemplateTrial) -> None:
        self._trial = trial
        self._rooms: dict[UpcomingNodes, list[Amounts]] = {}

    def take(
        self, row: GroupVerdict, pod: Pod, replicas: int, promised: set[str]
    ) -> Iterator[tuple[UpcomingNodes, int]]:
        """How many of the replicas each will hold. `promised` are those that the pods' events name."""
        for nodes in row.group.upcoming:
            if not replicas:
                return
            if template := next((t for t in nodes.templates if not self._trial.reasons(pod, t)), None):
                if nodes not in self._rooms:
                    room = self._trial.room(template)
                    self._rooms[nodes] = [dict(room) for _ in range(min(nodes.count, _MOST_NODES))]
                taken = _fill(self._rooms[nodes], pod, self._trial.needs(pod), replicas)
            else:
                taken = replicas if not nodes.templates and (row.offer.fits or nodes.name in promised) else 0
            if taken:
                yield nodes, taken
                replicas -= taken


def _fill(rooms: list[Amounts], pod: Pod, requests: Amounts, replicas: int) -> int:
    left = replicas
    for room in rooms:
        if not left:
            break
        number = min(left, replicas_in(room, pod, requests))
        room.update({k: room[k] - number * size for k, size in requests.items() if k in room})
        left -= number
    return replicas - left
