"""Events by the object that they are about, and the scheduler's last word on a pod."""

from collections import defaultdict

from vacancy.cluster.events import Event
from vacancy.cluster.karpenter import by_autoscaler
from vacancy.cluster.meta import EPOCH, Condition, Resource
from vacancy.cluster.pod import Pod
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.cluster import Cluster


class EventIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        self._by_reason: defaultdict[str, list[Event]] = defaultdict(list)
        self._by_object: dict[str, dict[ObjectRef, list[Event]]] = {}
        for event in snapshot.all(Event):
            self._by_reason[event.reason].append(event)

    @classmethod
    def of(cls, cluster: Cluster) -> "EventIndex":
        return cluster.remember("events", lambda: cls(cluster.snapshot))

    def with_reason(self, *reasons: str) -> list[Event]:
        return [event for reason in reasons for event in self._by_reason.get(reason, ())]

    def about(self, item: Resource, *reasons: str) -> list[Event]:
        """Newest first, and without those of an earlier object of the same name."""
        if self._by_reason.keys().isdisjoint(reasons):
            return []
        ref = item.ref
        found = (event for reason in reasons for event in self._grouped(reason).get(ref, ()))
        own = (event for event in found if not event.predates(item))
        return sorted(own, key=lambda event: event.last_seen or EPOCH, reverse=True)

    def scheduler_record(self, pod: Pod) -> Condition | Event | None:
        """What holds the scheduler's last message. An event's text can be stale, so it comes second."""
        if (condition := pod.unscheduled) and condition.message:
            return condition
        return next((each for each in self.about(pod, "FailedScheduling") if not by_autoscaler(each)), None)

    def _grouped(self, reason: str) -> dict[ObjectRef, list[Event]]:
        if reason not in self._by_object:
            groups = self._by_object[reason] = {}
            for event in self._by_reason.get(reason, ()):
                groups.setdefault(event.about, []).append(event)
        return self._by_object[reason]
