"""One line of the results."""

from math import ceil
from typing import Literal, NamedTuple

Unit = Literal["s", "B", ""]


class Figure(NamedTuple):
    work: str
    value: float
    unit: Unit
    against: str = ""
    baseline: float = 0
    ratio_at_most: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def missed(self) -> bool:
        too_slow = self.ratio_at_most is not None and self.value > self.ratio_at_most * self.baseline
        return too_slow or (self.at_most is not None and self.value > self.at_most)

    @property
    def target(self) -> str:
        if self.ratio_at_most is not None:
            return f"≤ {self.ratio_at_most:.3g}×"
        return "" if self.at_most is None else f"≤ {shown(self.at_most, self.unit)}"

    def __str__(self) -> str:
        baseline = f"{shown(self.baseline, self.unit)} {self.against}" if self.baseline else ""
        ratio = f"{self.value / self.baseline:.3g}×" if self.baseline else ""
        verdict = "MISSED" if self.missed else "met" if self.target else ""
        return line(
            self.work, shown(self.value, self.unit), baseline, ratio, self.target, f"{verdict} {self.note}"
        )


def line(work: str, value: str, baseline: str, ratio: str, target: str, note: str) -> str:
    return f"{work:<52} {value:>9}  {baseline:<36} {ratio:>8}  {target:<10} {note.strip()}".rstrip()


HEADER = line("Work", "Measured", "Baseline", "Ratio", "Target", "")


def shown(value: float, unit: Unit) -> str:
    if unit == "s":
        return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"
    if unit == "B":
        size, name = next((each for each in ((1e9, "GB"), (1e6, "MB")) if value >= each[0]), (1e3, "kB"))
        return f"{value / size:.3g} {name}"
    return f"{value:,.0f}"


def percentile_95(values: list[float]) -> float:
    return sorted(values)[ceil(0.95 * len(values)) - 1]
