"""The schedules of Karpenter's disruption budgets, which are in UTC."""

from datetime import UTC, datetime, timedelta

from cronsim import CronSim

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def fired_within(schedule: str, length: timedelta, now: datetime) -> bool:
    """Raises CronSimError for a schedule that cannot be read."""
    times = CronSim(_MACROS.get(schedule, schedule).replace("?", "*"), now.astimezone(UTC) - length)
    return next(times, datetime.max.replace(tzinfo=UTC)) <= now
