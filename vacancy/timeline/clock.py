"""Times and durations in words."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from vacancy.cluster.wording import count
from vacancy.timeline.entry import When

_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


@dataclass(frozen=True)
class Clock:
    zone: tzinfo
    start: datetime  # a time on any other day than this carries its date

    def time(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local:%H:%M}" if self._same_day(moment) else f"{local:%H:%M} on {local.day} {local:%B}"

    def date(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local.day} {local:%B %Y}"

    @property
    def zone_name(self) -> str:
        name = self.start.astimezone(self.zone).tzname() or ""
        return name if name[:1].isalpha() else f"UTC{name}"

    def when(self, when: When) -> str:
        if when.after is None or self.time(when.after) == self.time(when.at):
            return f"at {self.time(when.at)}"
        return f"between {self.time(when.after)} and {self.time(when.at)}"

    def cell(self, when: When) -> str:
        """For a table: a time, or the two ends of the range in which it lies."""
        return "–".join(dict.fromkeys(self._short(moment) for moment in (when.earliest, when.at)))

    def _short(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local:%H:%M}" if self._same_day(moment) else f"{local.day} {local:%b %H:%M}"

    def _same_day(self, moment: datetime) -> bool:
        return moment.astimezone(self.zone).date() == self.start.astimezone(self.zone).date()


def duration(length: timedelta) -> str:
    """The two largest units, to the nearest minute."""
    if length < timedelta(minutes=1):
        return "less than a minute"
    seconds = round(length.total_seconds() / 60) * 60
    parts: list[str] = []
    for unit, size in _UNITS:
        number, seconds = divmod(seconds, size)
        if number or parts:
            parts.append(count(number, unit) if number else "")
    return " ".join(parts[:2]).strip()


def between(least: timedelta, most: timedelta) -> str:
    if duration(least) == duration(most):
        return duration(most)
    return (
        f"between {duration(least)} and {duration(most)}"
        if least >= timedelta(minutes=1)
        else f"up to {duration(most)}"
    )
