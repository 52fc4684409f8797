"""Adds usage history from Prometheus to captures."""

from datetime import UTC, datetime, timedelta

from apps.capture.prometheus import Prometheus
from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.evidence import Gap
from vacancy.cluster.snapshot import Snapshot

# Weeks of history are costly to query and change slowly.
_REFRESH = timedelta(days=1)


class UsageHistory:
    def __init__(self, url: str, days: int) -> None:
        self._prometheus, self._window = Prometheus(url), timedelta(days=days)
        self._due = datetime.min.replace(tzinfo=UTC)

    def add_to(self, snapshot: Snapshot) -> None:
        """A failure leaves a gap: the capture matters more than its history."""
        now = snapshot.captured_at or datetime.now(UTC)
        if now < self._due:
            return
        try:
            snapshot.add(self._prometheus.usage(now, self._window))
            self._due = now + _REFRESH
        except InvalidInput as error:
            snapshot.gaps.append(Gap("usage-unread", f"Usage history is missing. {error}"))
            self._due = now + _REFRESH / 24
