"""A controller's flags, or its defaults where they cannot be seen."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from vacancy.cluster.durations import duration

_NUMBER = re.compile(r"-?\d{0,15}\.?\d{1,15}")


class Flags:
    def __init__(self, flags: Iterable[str] = ()) -> None:
        self._values: defaultdict[str, list[str]] = defaultdict(list)
        for flag in flags:
            name, _, value = flag.removeprefix("--").partition("=")
            self._values[name].append(value.strip("\"'"))

    def every(self, *names: str) -> list[str]:
        return [value for name in names for value in self._values.get(name, ())]

    def text(self, name: str, default: str = "") -> str:
        return [default, *self.every(name)][-1]

    def number(self, name: str, default: float) -> float:
        return float(self.text(name)) if _NUMBER.fullmatch(self.text(name)) else default

    def on(self, name: str, default: bool) -> bool:
        return self.text(name, str(default)).lower() in ("true", "t", "1")

    def duration(self, name: str, default: timedelta) -> timedelta:
        given = duration(self.text(name))
        return default if given is None else given

    def ranges(self, name: str, pattern: str) -> list[re.Match[str]]:
        """The values of a flag such as `--nodes=1:5:name` that have the expected form."""
        return [found for value in self.every(name) if (found := re.fullmatch(pattern, value))]
