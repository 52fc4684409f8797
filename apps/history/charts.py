"""A chart as data, which the page, the CSV and the PDF each draw in their own way."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, to_builtins
from msgspec.structs import replace

MOST_BARS, MOST_TABLE_ROWS = 12, 50
_FORMULA_STARTS = ("=", "+", "-", "@")


class Series(Struct):
    name: str
    values: list[float | None]  # None is a gap
    tone: str = ""  # a colour's role; by default the next in turn


class Row(NamedTuple):
    cells: Sequence[str]
    link: str = ""


class Grid(Struct):
    headings: Sequence[str]
    rows: list[Row]
    total: Sequence[str] = ()

    @property
    def shown(self) -> list[Row]:
        return self.rows[:MOST_TABLE_ROWS]


class Chart(Struct, kw_only=True):
    slug: str
    title: str
    conclusion: str
    kind: Literal["lines", "columns", "bars", "table"]
    axis: str = ""  # what the labels are
    labels: Sequence[str] = ()
    series: list[Series] = []
    unit: str = ""
    captions: Sequence[str] = ()  # for bars, the words beside each
    links: Sequence[str] = ()
    extra: list[Series] = []  # in the CSV only, with units in their names
    grid: Grid | None = None
    note: str = ""

    @property
    def drawn(self) -> bool:
        return any(value is not None for series in self.series for value in series.values)

    @property
    def abridged(self) -> bool:
        if self.kind == "table" and self.grid:
            return len(self.grid.rows) > MOST_TABLE_ROWS
        return self.kind == "bars" and len(self.labels) > (MOST_TABLE_ROWS if self.grid else MOST_BARS)

    def trimmed(self) -> "Chart":
        """Only what is drawn."""
        end = MOST_BARS if self.kind == "bars" else None
        return replace(
            self,
            labels=self.labels[:end],
            captions=self.captions[:end],
            links=self.links[:end],
            series=[replace(series, values=series.values[:end]) for series in self.series],
            extra=[],
            grid=None,
        )

    def plot(self) -> object:
        return to_builtins(self.trimmed())


def series(name: str, values: Iterable[float], tone: str = "", scale: float = 1) -> Series:
    return Series(
        name, [None if math.isnan(value) else round(float(value) / scale, 3) for value in values], tone
    )


def spreadsheet(chart: Chart, generated: bool) -> bytes:
    """An unknown figure is an empty cell. The byte order mark makes Excel read UTF-8."""
    headings, *rows = _rows(chart)
    if generated:
        headings, rows = [*headings, "Note"], [[*row, "Includes generated demo history"] for row in rows]
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in (headings, *rows))
    return text.getvalue().encode("utf-8-sig")


def _rows(chart: Chart) -> Iterator[Sequence[object]]:
    if chart.kind == "table" and chart.grid:
        yield chart.grid.headings
        yield from (row.cells for row in chart.grid.rows)
        return
    yield [
        chart.axis,
        *(f"{each.name} ({chart.unit})" for each in chart.series),
        *(each.name for each in chart.extra),
    ]
    yield from zip(chart.labels, *(each.values for each in chart.series + chart.extra), strict=True)


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running text as a formula, even one that splits cells at semicolons."""
    if not isinstance(cell, str):
        return cell
    parts = " ".join(cell.split()).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts)
