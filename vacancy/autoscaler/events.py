"""The events that one autoscaler wrote."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from vacancy.cluster.durations import older
from vacancy.cluster.events import Event
from vacancy.cluster.meta import EPOCH
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.snapshot import Snapshot

# Both repeat a standing complaint every five minutes or so; the rest allows for a slow collection.
CURRENT = timedelta(minutes=15)


def when(event: Event) -> datetime:
    return event.last_seen or EPOCH


class AutoscalerEvents:
    """Every list is newest first."""

    def __init__(self, events: Iterable[Event], snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.all = sorted(events, key=when, reverse=True)
        self._about: defaultdict[ObjectRef, list[Event]] = defaultdict(list)
        for event in self.all:
            self._about[event.about].append(event)

    def about(self, ref: ObjectRef, *reasons: str) -> list[Event]:
        return [event for event in self._about.get(ref, ()) if event.reason in reasons]

    def current(self, *reasons: str) -> list[Event]:
        return [event for event in self.all if event.reason in reasons and not self.stale(event)]

    def stale(self, event: Event) -> bool:
        return older(event.last_seen, CURRENT, self._snapshot)
