"""Charts as SVG, for the PDF. Plotly's own export would need a browser on the server."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from apps.export.figures.svg import document, element, number, shorten, text, text_width
from apps.history.charts import Chart, Series

WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 880, 240, 64, 34, 212
LABELS, CAPTIONS, BAR = 290, 230, 26
TEXT = 13
TONES = {
    "allocatable": "edge",
    "free": "edge",
    "requested": "fill",
    "used": "accent",
    "largest_free": "accent",
    "stranded": "warn",
}
IN_TURN = ("#2456c0", "#d9822b", "#2f9e77", "#9b59b6", "#c2527a", "#858e9e")
DASHES = {"allocatable": "2 3", "free": "2 3", "requested": "7 3"}

Marks = Sequence[tuple[float, float]]  # incidents, as shares of the width


def chart_svg(chart: Chart, marks: Marks) -> str:
    chart = chart.trimmed()
    if chart.kind == "bars":
        return document(
            WIDTH, TOP + BAR * len(chart.labels), chart.conclusion, *_legend(chart), *_bars(chart)
        )
    stacks = zip(*(each.values for each in chart.series), strict=True)
    pile = sum if chart.kind == "columns" else max
    step = _round_step(max(pile([0, *filter(None, values)]) for values in stacks) / 4)
    scale = (BOTTOM - TOP) / (4 * step)
    shapes = _columns(chart, scale) if chart.kind == "columns" else _lines(chart, scale)
    return document(
        WIDTH, HEIGHT, chart.conclusion, *_legend(chart), *_axes(chart, step), *_incidents(marks), *shapes
    )


def _colour(chart: Chart, series: Series) -> str:
    if chart.kind == "bars" and series.tone == "allocatable":
        return "line"
    return TONES.get(series.tone) or IN_TURN[chart.series.index(series) % len(IN_TURN)]


def _legend(chart: Chart) -> Iterator[str]:
    x = 0.0
    for series in chart.series:
        yield element("rect", x=x, y=5, width=9, height=9, fill=_colour(chart, series))
        yield text(x + 14, 14, series.name, TEXT)
        x += 18 + text_width(series.name, TEXT)


def _bars(chart: Chart) -> Iterator[str]:
    scale = (WIDTH - LABELS - CAPTIONS) / (
        max(value or 0 for each in chart.series for value in each.values) or 1
    )
    for row, (label, caption) in enumerate(zip(chart.labels, chart.captions, strict=True)):
        y = TOP + row * BAR
        yield text(LABELS - 8, y + 13, shorten(label, LABELS, TEXT), TEXT, text_anchor="end")
        for each in chart.series:
            inset = 4 if each.tone == "used" and len(chart.series) > 1 else 0
            width = (each.values[row] or 0) * scale
            yield element(
                "rect", x=LABELS, y=y + inset, width=width, height=17 - 2 * inset, fill=_colour(chart, each)
            )
        yield text(
            LABELS + 6 + max(each.values[row] or 0 for each in chart.series) * scale,
            y + 13,
            caption,
            TEXT,
            "muted",
        )


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least or 1))
    return next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)


def _x(chart: Chart, point: float) -> float:
    return LEFT + (WIDTH - LEFT) * (point + 0.5) / len(chart.labels)


def _axes(chart: Chart, step: float) -> Iterator[str]:
    for tick in range(5):
        y = BOTTOM - tick * (BOTTOM - TOP) / 4
        yield element("line", x1=LEFT, x2=WIDTH, y1=y, y2=y, stroke="line")
        yield text(LEFT - 6, y + 4, f"{tick * step:,.10g}", TEXT, "muted", text_anchor="end")
    for point in range(0, len(chart.labels) - 1, 7):
        yield text(_x(chart, point), BOTTOM + 19, chart.labels[point], TEXT, "muted", text_anchor="middle")


def _incidents(marks: Marks) -> Iterator[str]:
    for start, end in marks:
        x, width = LEFT + start * (WIDTH - LEFT), max((end - start) * (WIDTH - LEFT), 1.5)
        yield element("rect", x=x, y=TOP, width=width, height=BOTTOM - TOP, fill="bad", opacity=0.4)


def _lines(chart: Chart, scale: float) -> Iterator[str]:
    """A line stops at every gap."""
    for series in chart.series:
        colour, dashes = _colour(chart, series), DASHES.get(series.tone, "none")
        for known, run in groupby(enumerate(series.values), lambda item: item[1] is not None):
            points = [(_x(chart, point), BOTTOM - (value or 0) * scale) for point, value in run if known]
            if len(points) == 1:
                yield element("circle", cx=points[0][0], cy=points[0][1], r=2.5, fill=colour)
            elif points:
                path = " ".join(f"{number(x)},{number(y)}" for x, y in points)
                yield element(
                    "polyline",
                    points=path,
                    fill="none",
                    stroke=colour,
                    stroke_width=2,
                    stroke_dasharray=dashes,
                )


def _columns(chart: Chart, scale: float) -> Iterator[str]:
    for point in range(len(chart.labels)):
        y, left, right = float(BOTTOM), _x(chart, point - 0.4), _x(chart, point + 0.4)
        for series in chart.series:
            if height := (series.values[point] or 0) * scale:
                y -= height
                yield element(
                    "rect", x=left, y=y, width=right - left, height=height, fill=_colour(chart, series)
                )
