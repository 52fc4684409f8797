"""Go's durations, and ages measured against the snapshot's own time."""

import re
from datetime import datetime, timedelta

from vacancy.cluster.snapshot import Snapshot

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"(\d{1,6}(?:\.\d{1,9})?)(ms|s|m|h)"


def age(moment: datetime | None, snapshot: Snapshot) -> timedelta | None:
    if moment is None or snapshot.captured_at is None:
        return None
    return max(snapshot.captured_at - moment, timedelta())


def older(moment: datetime | None, limit: timedelta, snapshot: Snapshot) -> bool:
    """False if either time is unknown."""
    elapsed = age(moment, snapshot)
    return elapsed is not None and elapsed > limit


def duration(text: str | None) -> timedelta | None:
    """Read a Go duration, such as 1h30m."""
    if text == "0":
        return timedelta()
    if not re.fullmatch(f"(?:{_PART}){{1,4}}", text or ""):
        return None
    return timedelta(seconds=sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_PART, text or "")))
