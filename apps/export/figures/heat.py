"""A group of nodes as a grid of cells, one for each node."""

import math
from collections.abc import Iterator

from apps.export.figures.svg import element, inline
from vacancy.review.wells.heat import LEVELS, HeatCell

WIDTH = 300
# Colour and strength.
SHADES = {
    "fits": ("good", 1),
    "unsure": ("edge", 1),
    "preempts": ("warn", 1),
    "near": ("bad", 1),
    "half": ("bad", 0.6),
    "far": ("bad", 0.3),
    "refused": ("line", 1),
    "full": ("accent", 1),
    "busy": ("fill", 1),
    "roomy": ("block", 1),
}


def cell_size(patches: list[HeatCell]) -> int:
    """The same in every group, so that area shows size."""
    largest = max((patch.nodes for patch in patches), default=0)
    return next((size for size in (15, 10, 6) if largest * size**2 <= WIDTH * 90), 4)


def patch_svg(patch: HeatCell, cell: int) -> str:
    columns = WIDTH // cell
    rows = math.ceil(patch.nodes / columns)
    runs, first = [], 0
    for level, nodes in patch.levels.items():
        runs.append(shaded(level, "".join(_strips(first, first + nodes, columns, cell))))
        first += nodes
    lines = [f"M{cell * (column + 1)} 0v{rows * cell}" for column in range(columns)]
    lines += [f"M0 {cell * (row + 1)}h{WIDTH}" for row in range(rows)]
    grid = element("path", d="".join(lines), stroke="surface", stroke_width=1 + cell // 10)
    label = ", ".join(f"{nodes:,} {LEVELS[level]}" for level, nodes in patch.levels.items())
    return inline(WIDTH, rows * cell, label, *runs, grid)


def shaded(level: str, outline: str) -> str:
    colour, strength = SHADES[level]
    return element("path", d=outline, fill=colour, opacity=strength)


def _strips(first: int, end: int, columns: int, cell: int) -> Iterator[str]:
    while first < end:
        row, column = divmod(first, columns)
        length = min(end - first, columns - column)
        yield f"M{column * cell} {row * cell}h{length * cell}v{cell}h-{length * cell}z"
        first += length
