"""What the marks of a Tetris view mean. Only those that appear in it are listed."""

from apps.export.figures.svg import element
from apps.export.figures.well import COLOURS, hatching
from vacancy.cluster.quantity import CPU, MEMORY
from vacancy.review.wells.view import Board, Kind

SWATCH = 12
_MEANINGS: dict[Kind, str] = {
    "pod": "requested",
    "daemon": "DaemonSets",
    "own": "the same workload",
    "leaving": "being deleted",
    "victim": "would be preempted",
    "arrived": "newly placed",
    "tentative": "placed only if its whole gang is",
    "promised": "held for a nominated pod",
}


def legend(board: Board) -> list[tuple[str, str]]:
    """Pairs of a swatch's markup and its meaning."""
    blocks = [block for well in board.wells for block in well.blocks]
    kinds = {block.kind for block in blocks}
    entries = [(_kind_swatch(kind), words) for kind, words in _MEANINGS.items() if kind in kinds]
    if any(block.used is not None for block in blocks):
        entries.insert(1, (swatch("fill"), "used"))
    elif blocks and board.resource in (CPU, MEMORY):
        entries.insert(1, (swatch("surface", "line"), "usage not measured"))
    rim = element("path", d=f"M0 {SWATCH // 2}h{SWATCH}", stroke="ink", stroke_dasharray="3 2")
    return [*entries, (rim, "allocatable")] if board.wells else []


def swatch(fill: str, stroke: str = "none") -> str:
    return element("rect", x=0.5, y=0.5, width=SWATCH - 1, height=SWATCH - 1, fill=fill, stroke=stroke)


def _kind_swatch(kind: Kind) -> str:
    return swatch(*COLOURS[kind]) + (hatching(0, 0, SWATCH, SWATCH) if kind == "daemon" else "")
