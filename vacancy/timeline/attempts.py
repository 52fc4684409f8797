"""What the snapshots after a remedy say of it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from vacancy.cluster.wording import count
from vacancy.timeline.chronicle import Chronicle
from vacancy.timeline.clock import Clock

GRACE = timedelta(minutes=15)  # for a node to boot and its pods to start


class Outcome(NamedTuple):
    worked: bool | None  # None until a snapshot can tell
    words: str


def outcome_of(applied_at: datetime, chronicle: Chronicle, clock: Clock) -> Outcome:
    later = [point for point in chronicle.points if point.at > applied_at and point.pending is not None]
    if not later:
        return Outcome(None, "" if chronicle.recovery else "The next snapshot will check it.")
    soon = [point for point in later if point.at <= applied_at + GRACE] or later[:1]
    point = next((point for point in soon if not point.blocked), soon[-1])
    snapshot = f"the snapshot of {clock.time(point.at)}"
    if not point.blocked:
        return Outcome(True, f"It worked: {snapshot} shows nothing blocked.")
    left = f"{count(point.pending, 'pod')} Pending" if point.pending else "the problem"
    return Outcome(False, f"It had not worked by {snapshot}, which still shows {left}.")
