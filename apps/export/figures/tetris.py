"""The Tetris view as one picture, for exports and for pasting into chat."""

from collections.abc import Iterator

from apps.export.figures.legend import SWATCH, legend
from apps.export.figures.svg import document, element, moved, number, paragraph, shorten, text, text_width
from apps.export.figures.well import VERDICT_COLOURS, WIDTH, Scale, draw_well, room
from vacancy.cluster.wording import count
from vacancy.review.wells.view import Board, Well, WellGroup

MARGIN, GAP = 16, 16
STEP = WIDTH + GAP

Drawn = tuple[str, float]  # markup, and the y at which it ends


def tetris_svg(board: Board, source: str = "", most_columns: int = 6) -> str:
    """`source` says which cluster and moment it shows."""
    columns = min(max(sum(map(_span, board.groups)), 4), most_columns)
    inner, scale = columns * STEP - GAP, Scale.of(board, height=170)
    head, y = paragraph(0, 0, board.headline, inner, 15, font_weight="700")
    parts = [head]
    for line in _lines(board.groups, columns):
        drawn, y = _line(line, board, scale, y + 14)
        parts.append(drawn)
    key, y = _legend(board, y + 14, inner)
    omitted = f"Not drawn: {count(board.omitted, 'more node')}." if board.omitted else ""
    foot, y = paragraph(0, y + 4, f"{omitted} {source}", inner, 11, "muted")
    return document(
        inner + 2 * MARGIN, y + 2 * MARGIN, board.headline, moved(MARGIN, MARGIN, *parts, key, foot)
    )


def _span(group: WellGroup) -> int:
    return len(group.wells) or 1


def _lines(groups: list[WellGroup], columns: int) -> Iterator[list[WellGroup]]:
    """Groups flow like words, and one that reaches the edge continues on the next line."""
    line: list[WellGroup] = []
    for group in groups:
        wells = group.wells
        while True:
            left = columns - sum(map(_span, line))
            line.append(WellGroup(group.name, group.note, wells[:left]))
            if _span(line[-1]) == left:
                yield line
                line = []
            if not (wells := wells[left:]):
                break
    if line:
        yield line


def _line(groups: list[WellGroup], board: Board, scale: Scale, top: float) -> Drawn:
    parts, x, bottom = [], 0, top
    for group in groups:
        width = _span(group) * STEP - GAP
        noted = f"{group.name} · {group.note}" if group.wells and group.note else group.name
        heading = noted if text_width(noted, 12) <= width else shorten(group.name, width, 12)
        parts.append(text(x, top + 11, heading, font_weight="700"))
        parts.append(element("path", d=f"M{x} {number(top + 17)}h{width}", stroke="line"))
        cells = [_cell(well, board, scale) for well in group.wells] or [_vacant(group, scale)]
        for drawn, height in cells:
            parts.append(moved(x, top + 20, drawn))
            x, bottom = x + STEP, max(bottom, top + 20 + height)
    return "".join(parts), bottom


def _cell(well: Well, board: Board, scale: Scale) -> Drawn:
    y = scale.total_height + 13
    parts = [
        draw_well(well, board, scale),
        text(0, y, shorten(node_label(well.node), WIDTH + 8, 11), 11, font_weight="700"),
    ]
    verdict = (well.verdict, VERDICT_COLOURS.get(well.fit, "muted"))
    y += 2
    for words, colour in ((room(well, board.resource), "muted"), (well.note.capitalize(), "warn"), verdict):
        drawn, y = paragraph(0, y, words, WIDTH + 8, 10.5, colour)
        parts.append(drawn)
    for refusal in well.refusals:
        drawn, end = paragraph(6, y + 3, refusal, WIDTH + 4, 10.5)
        parts += [
            drawn,
            element("path", d=f"M1 {number(y + 4)}V{number(end)}", stroke="edge", stroke_width=2),
        ]
        y = end
    return "".join(parts), y


def node_label(name: str) -> str:
    """Without its domain, which all nodes share. An address stays whole."""
    host = name.partition(".")[0]
    return name if len(host) < 6 else host


def _vacant(group: WellGroup, scale: Scale) -> Drawn:
    top = scale.y(scale.ceiling / 2)
    height = scale.total_height - top - 1
    ghost = element(
        "rect",
        x=1,
        y=top,
        width=WIDTH - 2,
        height=height,
        fill="bad-soft",
        stroke="bad",
        stroke_dasharray="4 3",
    )
    words = group.note.capitalize()
    note, _ = paragraph(
        WIDTH / 2, top + 16, words, WIDTH - 16, 11, "bad", text_anchor="middle", font_weight="700"
    )
    return ghost + note, scale.total_height


def _legend(board: Board, top: float, width: float) -> Drawn:
    parts, x = [], 0.0
    for swatch, words in legend(board):
        length = SWATCH + 5 + text_width(words, 11)
        if x + length > width:
            x, top = 0, top + 18
        parts.append(moved(x, top, swatch, text(SWATCH + 5, 10, words, 11, "muted")))
        x += length + 12
    return "".join(parts), top + 14
