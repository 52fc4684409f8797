"""The events that autoscalers wrote."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from vacancy.autoscaler.clock import older
from vacancy.autoscaler.results import Product
from vacancy.cluster.events import Event
from vacancy.cluster.snapshot import Snapshot

AUTO_MODE_REPORTER = "eks-auto-mode/compute"
# Both repeat a standing complaint every five minutes or so; the rest allows for a slow collection.
CURRENT = timedelta(minutes=15)

_REPORTERS: dict[str, Product] = {
    "cluster-autoscaler": "cluster-autoscaler",
    "karpenter": "karpenter",
    AUTO_MODE_REPORTER: "karpenter",
}
_OWN_REASONS: dict[str, Product] = {
    "NotTriggerScaleUp": "cluster-autoscaler",
    "TriggeredScaleUp": "cluster-autoscaler",
}
_NEVER = datetime.min.replace(tzinfo=UTC)


def product_of(event: Event) -> Product | None:
    return _REPORTERS.get(event.reporter) or _OWN_REASONS.get(event.reason)


def latest(events: Iterable[Event]) -> Event | None:
    return max(events, key=_when, default=None)


def _when(event: Event) -> datetime:
    return event.last_seen or _NEVER


class Records:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.events = sorted(filter(product_of, snapshot.all(Event)), key=_when, reverse=True)
        self._about: defaultdict[str, list[Event]] = defaultdict(list)
        for event in self.events:
            self._about[event.about].append(event)

    def by(self, product: Product) -> list[Event]:
        """Newest first, as are all the lists here."""
        return [event for event in self.events if product_of(event) == product]

    def about(self, ref: str, *reasons: str) -> list[Event]:
        return [event for event in self._about.get(ref, ()) if event.reason in reasons]

    def current(self, *reasons: str) -> list[Event]:
        return [event for event in self.events if event.reason in reasons and not self.stale(event)]

    def stale(self, event: Event) -> bool:
        return older(event.last_seen, CURRENT, self._snapshot)
