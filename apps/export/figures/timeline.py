"""The timeline as a figure: lanes of events over capacity and the Pending count."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.export.figures.svg import document, element, number, text, text_width
from vacancy.cluster.quantity import resource_name
from vacancy.postmortem.story import Story
from vacancy.timeline.entry import LANES, MARKS, Entry
from vacancy.timeline.plot import Run, plot, window

WIDTH, LEFT, RIGHT, TOP, LANE = 720, 96, 700, 34, 22
CAPACITY, PENDING, GAP = 84, 44, 20
CAPTION = (
    "The shaded band is the impact. Dots are snapshots, and nothing is drawn where none was taken. "
    "Rows far from the impact are in the table only."
)

_SHAPES = {
    "": ("m-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0", "muted"),
    "trigger": ("m-6 -5h12l-6 11z", "warn"),
    "impact": ("m-4.5 -4.5h9v9h-9z", "bad"),
    "mitigation": ("m-6 5h12l-6 -11z", "accent"),
    "recovery": ("m0 -6.5l6.5 6.5l-6.5 6.5l-6.5 -6.5z", "good"),
}
_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)  # minutes


@dataclass
class _Axis:
    start: datetime
    end: datetime

    def __call__(self, moment: datetime) -> float:
        return (
            LEFT
            + 10
            + (RIGHT - LEFT - 20)
            * ((min(max(moment, self.start), self.end) - self.start) / (self.end - self.start))
        )


def timeline_svg(story: Story, rows: list[Entry]) -> str:
    x = _Axis(*window(story.history, rows))
    rows = [row for row in rows if row.when.at >= x.start and row.when.earliest <= x.end]
    points = [point for point in story.history.points if x.start <= point.at <= x.end]
    lanes = [lane for lane in LANES if any(row.lane == lane for row in rows)]
    lines, top = plot(points), TOP + LANE * len(lanes) + GAP
    low, bottom = top + CAPACITY + GAP, top + CAPACITY + GAP + PENDING
    name = resource_name(lines.resource)
    most = max((value for run in lines.pending for _, value in run), default=0) or 1
    full = max([100, *(value for run in (*lines.requested, *lines.used) for _, value in run)])
    return document(
        WIDTH,
        bottom + 28,
        "Timeline of the incident",
        *_legend(rows, name),
        _band(story, x, bottom),
        *_ticks(story, x, bottom),
        *(
            part
            for index, lane in enumerate(lanes)
            for part in _lane(LANES[lane], [r for r in rows if r.lane == lane], x, TOP + LANE * (index + 0.5))
        ),
        *_panel(name, f"{full:.0f}%", top, CAPACITY),
        *_line(lines.used, x, top, CAPACITY, full, "accent"),
        *_line(lines.requested, x, top, CAPACITY, full, "surface", "accent"),
        *_panel("Pending", f"{most:,.0f}", low, PENDING),
        *_line(lines.pending, x, low, PENDING, most, "bad"),
    )


def _legend(rows: list[Entry], resource: str) -> Iterator[str]:
    left = 14.0
    entries = [
        (_SHAPES[mark], label) for mark, label in MARKS.items() if any(row.mark == mark for row in rows)
    ]
    entries += [
        ((_SHAPES[""][0], "surface"), f"{resource} requested"),
        ((_SHAPES[""][0], "accent"), f"{resource} used"),
    ]
    for (shape, colour), label in entries:
        yield element(
            "path",
            d=f"M{number(left)} 14{shape}",
            fill=colour,
            stroke="accent" if colour == "surface" else colour,
        )
        yield text(left + 11, 18, label, 11)
        left += text_width(label, 11) + 26


def _band(story: Story, x: _Axis, bottom: float) -> str:
    spans = ((x(spell.start.at), x(spell.end.at)) for spell in story.history.spells)
    return "".join(
        element("rect", x=left, y=TOP, width=max(right - left, 2), height=bottom - TOP, fill="bad-soft")
        for left, right in spans
    )


def _ticks(story: Story, x: _Axis, bottom: float) -> Iterator[str]:
    minutes = (x.end - x.start) / timedelta(minutes=1)
    step = timedelta(
        minutes=next((size for size in _TICKS if minutes / size <= 8), (minutes // 11_520 + 1) * 1440)
    )
    tick = x.start.astimezone(story.clock.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    while tick <= x.end:
        if tick >= x.start - (x.end - x.start) / 100:
            daily = step >= timedelta(days=1) or (minutes > 720 and tick.hour == 0)
            yield element("path", d=f"M{number(x(tick))} {TOP}V{number(bottom + 4)}", stroke="line")
            label = f"{tick.day} {tick:%b}" if daily else f"{tick:%H:%M}"
            yield text(x(tick), bottom + 18, label, 11, "muted", text_anchor="middle")
        tick += step
    yield text(8, bottom + 18, story.clock.zone_name, 11, "muted")


def _lane(label: str, rows: list[Entry], x: _Axis, y: float) -> Iterator[str]:
    yield text(8, y + 4, label, 12)
    for row in (row for row in rows if row.when.after):
        span = f"M{number(x(row.when.earliest))} {number(y)}H{number(x(row.when.at))}"
        yield element("path", d=span, stroke="edge", stroke_width=2, stroke_dasharray="2 3")
    for row in sorted(
        rows, key=lambda row: (bool(row.mark), row.mark != "trigger" and row.mark != "mitigation")
    ):
        shape, colour = _SHAPES[row.mark]
        middle = (x(row.when.earliest) + x(row.when.at)) / 2
        # A trigger and its impact often share a minute, as do a mitigation and the recovery.
        lift = {"trigger": -5, "mitigation": -5, "impact": 5, "recovery": 5}.get(row.mark, 0) * (
            row.lane == "workloads"
        )
        yield element("path", d=f"M{number(middle)} {number(y + lift)}{shape}", fill=colour, stroke="surface")


def _panel(label: str, most: str, top: float, height: float) -> Iterator[str]:
    yield text(8, top + height / 2 + 4, label, 12)
    for y, figure in ((top, most), (top + height, "0")):
        yield element("path", d=f"M{LEFT} {number(y)}H{RIGHT}", stroke="line")
        yield text(LEFT - 5, y + 4, figure, 10, "muted", text_anchor="end")


def _line(
    runs: list[Run], x: _Axis, top: float, height: float, most: float, fill: str, stroke: str = ""
) -> Iterator[str]:
    for run in runs:
        places = [(x(at), top + height * (1 - value / most)) for at, value in run]
        path = "M" + "L".join(f"{number(left)} {number(y)}" for left, y in places)
        yield element(
            "path",
            d=path,
            fill="none",
            stroke=stroke or fill,
            stroke_width=1.5,
            stroke_dasharray="4 2" if stroke else "none",
        )
        for left, y in places if len(places) <= 40 else ():
            yield element("circle", cx=left, cy=y, r=3, fill=fill, stroke=stroke or fill, stroke_width=1.5)
