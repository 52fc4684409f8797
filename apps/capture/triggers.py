"""Decides when the agent captures. Times are seconds on one monotonic clock."""

import math
from collections.abc import Mapping

STUCK_SECONDS = 20
SHORTEST_REST = 15
# The API server then spends at most a tenth of its time on captures.
REST_PER_SECOND_TAKEN = 9


class Triggers:
    def __init__(self, every: float) -> None:
        self._every = every
        self._scheduled = self._rested = -math.inf
        self._since: dict[str, float] = {}
        self._shown: set[str] = set()
        self._shown_stuck: set[str] = set()
        self._failures = 0

    def observe(self, unschedulable: Mapping[str, float], now: float) -> None:
        """Each unschedulable pod or refused controller, and for how long it says it has been so."""
        self._since = {pod: self._since.get(pod, now - max(age, 0)) for pod, age in unschedulable.items()}

    def reason(self, now: float) -> str:
        """Why a capture is due, or "" if none is."""
        if now < self._rested:
            return ""
        if self._stuck(now) - self._shown_stuck:
            return "a pod is unschedulable, or is not being created"
        if self._shown - self._since.keys():
            return "a pod recovered"
        return "on schedule" if now >= self._scheduled else ""

    def captured(self, started: float, now: float) -> None:
        """Call after observing the captured pods."""
        self._shown, self._shown_stuck = set(self._since), self._stuck(now)
        self._scheduled, self._failures = started + self._every, 0
        self._rest(started, now, min(SHORTEST_REST, self._every))

    def failed(self, started: float, now: float) -> None:
        self._failures = min(self._failures + 1, 10)
        self._rest(started, now, min(SHORTEST_REST * 2 ** (self._failures - 1), self._every))

    def _rest(self, started: float, now: float, least: float) -> None:
        self._rested = now + max(least, REST_PER_SECOND_TAKEN * (now - started))

    def _stuck(self, now: float) -> set[str]:
        return {pod for pod, since in self._since.items() if now - since >= STUCK_SECONDS}
