"""What the scheduler's queue needs to know of a pod. Every simulation of a cluster shares it."""

from collections.abc import Iterable

from vacancy.cluster.pod import Pod
from vacancy.fit.cluster import Cluster
from vacancy.fit.screen import Screen
from vacancy.fit.shapes import shape_key
from vacancy.fit.verdict import held


class QueueEntry:
    def __init__(self, row: int, pod: Pod, shape: int, screen: Screen) -> None:
        """Pods that the scheduler cannot tell apart have one `shape`, and share one `screen`."""
        self.row, self.shape, self.screen = row, shape, screen
        self.held, self.priority = held(pod), pod.priority
        created = pod.metadata.creation_timestamp
        # An evicted pod's row stands for its replacement, which is the newest of all.
        self.age = created.timestamp() if created and not pod.spec.node_name else float("inf")

    def may_preempt(self, cluster: Cluster) -> bool:
        return self.priority > cluster.pods.lowest_priority

    def has_room(self, cluster: Cluster) -> bool:
        """Most pods that wait in a full cluster fail this, at a fraction of a verdict's cost."""
        if self.may_preempt(cluster):
            return bool(self.screen.open(cluster).any())
        return self.screen.has_room(cluster)


class QueueEntries:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._entries: dict[int, QueueEntry] = {}
        self._shapes: dict[bytes, tuple[int, Screen]] = {}

    @staticmethod
    def of(cluster: Cluster) -> "QueueEntries":
        return cluster.pods.remember("queue entries", lambda: QueueEntries(cluster))

    def at(self, rows: Iterable[int]) -> list[QueueEntry]:
        known = self._entries
        return [known.get(row) or known.setdefault(row, self._entry(row)) for row in rows]

    def alike(self, rows: Iterable[int]) -> list[list[Pod]]:
        """As `shapes.alike`, from the shapes that the queue already knows."""
        pods, groups = self._cluster.pods.items, dict[int, list[Pod]]()
        for entry in sorted(self.at(rows), key=lambda each: pods[each.row].key):
            groups.setdefault(entry.shape, []).append(pods[entry.row])
        return list(groups.values())

    def _entry(self, row: int) -> QueueEntry:
        pod = self._cluster.pods.items[row]
        if (key := shape_key(pod)) not in self._shapes:
            self._shapes[key] = row, Screen.of(pod, self._cluster)
        return QueueEntry(row, pod, *self._shapes[key])
