"""The chain from impact to root causes, as a branching diagram."""

from collections.abc import Sequence

from apps.export.figures.svg import document, element, number, paragraph, text
from vacancy.cluster.wording import count, listed
from vacancy.findings.finding import Finding
from vacancy.review.branches import Branch, branches, size

WIDTH, MARGIN, GAP, PADDING, INDENT = 720, 8, 20, 10, 28
NARROWEST = 210  # branches that would be narrower side by side are stacked instead
_COLOURS = {
    "Impact": ("bad-soft", "bad"),
    "Root cause": ("accent-soft", "accent"),
    "No new node": ("warn-soft", "warn"),
}

Drawn = tuple[str, float]  # markup, and the y at which it ends


def chain_svg(causes: Sequence[Finding]) -> str:
    forest = branches(causes)
    parts, bottom = [], float(MARGIN - GAP)
    for branch in forest:
        drawn, bottom = _branch(branch, MARGIN, bottom + GAP, WIDTH - 2 * MARGIN)
        parts.append(drawn)
    if left_out := len(causes) - size(forest):
        bottom += GAP
        parts.append(text(MARGIN, bottom, f"Not drawn: {count(left_out, 'more cause')}.", fill="muted"))
    label = " ".join(["The chain of causes.", *(branch.cause.summary for branch in forest[:1])])
    return document(WIDTH, max(bottom, 0) + MARGIN, label, *parts)


def _branch(branch: Branch, x: float, top: float, width: float) -> Drawn:
    box, bottom = _box(branch, x, top, width)
    if not branch.deeper:
        return box, bottom
    each = (width + GAP) / len(branch.deeper) - GAP
    layout = _side_by_side if each >= NARROWEST else _stacked
    below, bottom = layout(branch.deeper, x, bottom, width)
    return box + below, bottom


def _side_by_side(deeper: list[Branch], x: float, top: float, width: float) -> Drawn:
    step = (width + GAP) / len(deeper)
    parts, bottom = [], top
    for index, branch in enumerate(deeper):
        left = x + index * step
        drawn, end = _branch(branch, left, top + GAP, step - GAP)
        middle = left + (step - GAP) / 2
        parts += [drawn, _link(f"M{number(middle)} {number(top)}v{GAP - 1}m-4-5l4 5l4-5")]
        bottom = max(bottom, end)
    return "".join(parts), bottom


def _stacked(deeper: list[Branch], x: float, top: float, width: float) -> Drawn:
    parts, bottom = [], top
    for branch in deeper:
        elbow = (
            f"M{number(x + PADDING)} {number(top)}V{number(bottom + 28)}h{INDENT - PADDING - 1}m-5-4l5 4l-5 4"
        )
        drawn, bottom = _branch(branch, x + INDENT, bottom + 12, width - INDENT)
        parts += [drawn, _link(elbow)]
    return "".join(parts), bottom


def _link(path: str) -> str:
    return element("path", d=path, fill="none", stroke="edge", stroke_width=1.3)


def _box(branch: Branch, x: float, top: float, width: float) -> Drawn:
    cause, left, room = branch.cause, x + PADDING, width - 2 * PADDING
    paper, colour = _COLOURS.get(branch.role, ("surface", "muted"))
    heading = f"{branch.number}. {branch.role} · {cause.code} · {cause.basis}"
    head, y = paragraph(left, top + PADDING - 3, heading, room, 10, colour, font_weight="600")
    body, y = paragraph(left, y + 2, cause.summary, room)
    shared = listed(str(other.number) for other in branch.shared)
    foot, y = paragraph(left, y, shared and f"Follows from {shared}.", room, 11, "muted")
    height = y + PADDING - 2 - top
    frame = element("rect", x=x, y=top, width=width, height=height, rx=6, fill=paper, stroke="line")
    return frame + head + body + foot, top + height
