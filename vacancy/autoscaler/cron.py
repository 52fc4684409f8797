"""The schedules of Karpenter's disruption budgets: five fields, in UTC."""

import re
from datetime import UTC, datetime, timedelta

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_NAMES = {name: str(n) for names, first in ((_MONTHS, 1), (_DAYS, 0)) for n, name in enumerate(names, first)}
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_ANY = ("*", "?")


def fired_within(schedule: str, length: timedelta, now: datetime) -> bool:
    """Raises ValueError for a schedule that Karpenter could not read either."""
    fields = _MACROS.get(schedule, schedule).lower().split()
    minutes, hours, days, months, weekdays = (_values(f, *r) for f, r in zip(fields, _RANGES, strict=True))
    now = now.astimezone(UTC)
    for back in range(min(length.days, 366) + 2):
        day = now - timedelta(days=back)
        tests = (day.day in days, day.isoweekday() % 7 in weekdays)
        # If both day fields are restricted, either may match.
        if day.month in months and (all if fields[2] in _ANY or fields[4] in _ANY else any)(tests):
            hits = (day.replace(hour=h, minute=m, second=0, microsecond=0) for h in hours for m in minutes)
            if any(now - length < hit <= now for hit in hits):
                return True
    return False


def _values(field: str, lowest: int, highest: int) -> set[int]:
    values: set[int] = set()
    for part in re.sub("[a-z]+", lambda name: _NAMES.get(name[0], name[0]), field).split(","):
        span, _, step = part.partition("/")
        start, _, end = (f"{lowest}-{highest}" if span in _ANY else span).partition("-")
        first, last = int(start), int(end or (highest if step else start))
        if not lowest <= first <= last <= highest:
            raise ValueError(field)
        values.update(range(first, last + 1, int(step or 1)))
    return values
