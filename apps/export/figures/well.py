"""One node as a well, with its pods stacked inside and the Pending pod on top."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from apps.export.figures.svg import element, number, shorten, text, title
from vacancy.cluster.quantity import figure
from vacancy.cluster.wording import count
from vacancy.review.wells.survey import Fit
from vacancy.review.wells.view import Board, Kind, PodBlock, Well

WIDTH = 112
INSET = 3  # between the walls and the blocks
INNER = WIDTH - 2 * INSET
LABEL = 10  # font size
HEADROOM = 16  # for the label of an overshoot too thin to hold it
THINNEST = 3  # blocks thinner than this are drawn as one
# Paper and outline.
COLOURS: dict[Kind, tuple[str, str]] = {
    "daemon": ("sunken", "none"),
    "pod": ("block", "none"),
    "own": ("block", "accent"),
    "leaving": ("surface", "edge"),
    "victim": ("warn-soft", "warn"),
    "arrived": ("good-soft", "good"),
    "tentative": ("sunken", "muted"),
    "promised": ("surface", "warn"),
}
VERDICT_COLOURS = {Fit.FITS: "good", Fit.PREEMPTS: "warn", Fit.SHORT: "bad"}  # any other is muted


@dataclass(frozen=True)
class Scale:
    """One for all the wells of a picture, so that sizes can be compared."""

    ceiling: int  # the amount at the top of the drawing
    height: float

    @classmethod
    def of(cls, *boards: Board, height: float = 200) -> "Scale":
        """A pod far larger than any node is cut off, or the wells would vanish beneath it."""
        wells = [(well, board.needs) for board in boards for well in board.wells]
        largest = max((well.allocatable for well, _ in wells), default=0)
        highest = max((well.allocatable - well.free + needs for well, needs in wells), default=0)
        return cls(max(largest, min(highest, 3 * largest or highest), 1), height)

    def y(self, amount: float) -> float:
        return HEADROOM + self.height * (1 - min(amount / self.ceiling, 1))

    @property
    def total_height(self) -> float:
        return HEADROOM + self.height + INSET + 1


def draw_well(well: Well, board: Board, scale: Scale) -> str:
    stack = element("g", *_stack(well, board.resource, scale), opacity=0.5 if well.fit == Fit.REFUSED else 1)
    rim, floor = scale.y(well.allocatable), scale.y(0) + INSET
    outline = f"M1 {number(rim)}V{number(floor - 1)}H{WIDTH - 1}V{number(rim)}"
    walls = element("path", d=outline, fill="none", stroke="edge", stroke_width=2, stroke_linejoin="round")
    brim = element("path", d=f"M0 {number(rim)}h{WIDTH}", stroke="ink", stroke_dasharray="3 2")
    return stack + walls + (_hanging(well, board, scale) if board.needs else "") + brim


def _stack(well: Well, resource: str, scale: Scale) -> Iterator[str]:
    level = 0
    for block in _legible(well.blocks, THINNEST * scale.ceiling / scale.height):
        top, bottom = scale.y(level + block.request), scale.y(level)
        level += block.request
        if bottom > top:
            yield element("g", title(_tooltip(block, resource)), *_block(block, top, bottom - top))


def _legible(blocks: list[PodBlock], least: float) -> Iterator[PodBlock]:
    for (kind, thin), run in groupby(blocks, lambda block: (block.kind, block.request < least)):
        alike = list(run)
        if not thin or len(alike) == 1:
            yield from alike
            continue
        measured = [block.used for block in alike if block.used is not None]
        request = sum(block.request for block in alike)
        name = count(len(alike), "small pod")
        yield PodBlock(kind, request, sum(measured) if measured else None, name, name)


def _tooltip(block: PodBlock, resource: str) -> str:
    used = "" if block.used is None else f", uses {figure(resource, block.used)}"
    return f"{block.pod or block.label or 'A pod'}: requests {figure(resource, block.request)}{used}"


def _block(block: PodBlock, top: float, height: float) -> Iterator[str]:
    gap = min(1, height / 3)
    top, height = top + gap, height - gap
    paper, outline = COLOURS[block.kind]
    box = {"x": INSET, "y": top, "height": height}
    yield element("rect", **box, width=INNER, fill=paper)
    if block.used:
        yield element("rect", **box, width=INNER * min(block.used / block.request, 1), fill="fill")
    if outline != "none":
        yield element("rect", **box, width=INNER, fill="none", stroke=outline)
    if block.kind == "daemon":
        yield hatching(INSET, top, INNER, height)
    elif block.label and height >= LABEL + 1:
        yield _centred(shorten(block.label, INNER - 4, LABEL), top + height / 2)


def hatching(x: float, top: float, width: int, height: float) -> str:
    strokes = []
    for start in range(-int(height), width, 7):
        left, right = max(start, 0), min(start + height, width)
        run = number(right - left)
        strokes.append(f"M{number(x + left)} {number(top + height - left + start)}l{run}-{run}")
    return element("path", d="".join(strokes), stroke="edge", stroke_width=0.8)


def _hanging(well: Well, board: Board, scale: Scale) -> str:
    resting = well.allocatable - well.free
    top, bottom = scale.y(resting + board.needs), scale.y(resting) - 0.5
    rim = min(scale.y(well.allocatable), bottom)
    colour = VERDICT_COLOURS.get(well.fit, "muted")
    box = {"x": INSET, "y": top, "width": INNER}
    paper = "surface" if colour == "muted" else f"{colour}-soft"
    dashed = {"stroke_dasharray": "4 3"} if well.fit == Fit.UNSURE else {}
    height = max(bottom - top, 1)
    parts = [element("rect", **box, height=height, fill=paper, stroke=colour, stroke_width=1.2, **dashed)]
    if well.short:
        solid = "line" if well.fit == Fit.REFUSED else colour
        parts.append(element("rect", **box, height=max(rim - top, 1), fill=solid))
        cut_off = resting + board.needs > scale.ceiling
        parts += _overshoot(f"{figure(board.resource, well.short)} over", top, rim, colour, cut_off)
    inside = rim if well.short else top
    if bottom - inside >= LABEL + 2:
        parts.append(_centred(f"needs {figure(board.resource, board.needs)}", (inside + bottom) / 2, colour))
    return "".join(parts)


def _overshoot(words: str, top: float, rim: float, colour: str, cut_off: bool) -> list[str]:
    roomy = rim - top >= LABEL + 6
    ink = "surface" if roomy and colour != "muted" else colour
    label = _centred(words, (top + rim) / 2 if roomy else top - 8, ink, LABEL + 2, font_weight="700")
    teeth = f"M{INSET - 1} {number(top - 1)}" + "l6 7l6-7" * (INNER // 12 + 1)
    return [label, element("path", d=teeth, fill="surface")] if cut_off else [label]


def _centred(words: str, middle: float, fill: str = "ink", size: int = LABEL, **attributes: str) -> str:
    return text(WIDTH / 2, middle + size * 0.35, words, size, fill, text_anchor="middle", **attributes)


def room(well: Well, resource: str) -> str:
    if not well.allocatable:
        return "offers none"
    return f"{figure(resource, max(well.free, 0))} free of {figure(resource, well.allocatable)}"
