"""Lengths of time in words."""

from datetime import datetime, timedelta

from vacancy.cluster.durations import age
from vacancy.cluster.snapshot import Snapshot
from vacancy.cluster.wording import count


def spoken(length: timedelta) -> str:
    seconds = int(length.total_seconds())
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return count(seconds // size, unit)
    return count(seconds, "second")


def ago(moment: datetime | None, snapshot: Snapshot) -> str:
    elapsed = age(moment, snapshot)
    return "at an unknown time" if elapsed is None else f"{spoken(elapsed)} before the snapshot"
