"""The chain, remedies and wells, for any page that shows a diagnosis."""

from collections.abc import Sequence

from django import template
from django.utils.safestring import SafeString, mark_safe

from apps.export.figures import heat
from apps.export.figures.legend import SWATCH, legend
from apps.export.figures.svg import element, inline
from apps.export.figures.tetris import node_label
from apps.export.figures.well import VERDICT_COLOURS, WIDTH, Scale, draw_well, room
from vacancy.autoscaler.results import OUTCOME_LABELS, Outcome
from vacancy.cluster import quantity
from vacancy.findings.finding import Finding
from vacancy.remedies.remedy import Remedy
from vacancy.review.branches import branches, size
from vacancy.review.wells.heat import LEVELS, HeatCell
from vacancy.review.wells.view import Board, Well

register = template.Library()
register.filter("amounts", quantity.describe_all)
register.filter(node_label)
register.filter(room)

FEW_WELLS = 5  # so few are drawn larger
_OUTCOME_TONES = {"scaling-up": "good", "would-scale": "good", "at-limit": "warn", "failing": "bad"}


@register.inclusion_tag("snapshots/parts/chain.html")
def chain(causes: Sequence[Finding]) -> dict[str, object]:
    forest = branches(causes)
    return {"forest": forest, "left_out": len(causes) - size(forest)}


@register.inclusion_tag("snapshots/parts/remedy.html")
def remedy_card(remedy: Remedy, preview: str = "") -> dict[str, object]:
    return {"remedy": remedy, "preview": preview}


@register.inclusion_tag("snapshots/parts/wells.html")
def wells(board: Board, link: str = "", beside: Board | None = None, caption: str = "") -> dict[str, object]:
    """`link` is a URL to which a node's name is added. The scale also suits the board `beside` it."""
    scale = Scale.of(board, beside or board)
    key = [(_swatch(markup), words) for markup, words in legend(board)]
    few = max(len(board.wells), len((beside or board).wells)) <= FEW_WELLS
    return {"board": board, "scale": scale, "link": link, "legend": key, "few": few, "caption": caption}


@register.simple_tag
def well_svg(well: Well, board: Board, scale: Scale) -> SafeString:
    label = f"{well.node}: {room(well, board.resource)}. {well.verdict}"
    return mark_safe(inline(WIDTH, scale.total_height, label, draw_well(well, board, scale)))


@register.inclusion_tag("snapshots/parts/heat.html", takes_context=True)
def heat_map(context: template.Context, patches: list[HeatCell]) -> dict[str, object]:
    cell, square = heat.cell_size(patches), f"M0 0h{SWATCH}v{SWATCH}h-{SWATCH}z"
    key = {level: (_swatch(heat.shaded(level, square)), words) for level, words in LEVELS.items()}
    drawn = [
        (
            patch,
            mark_safe(heat.patch_svg(patch, cell)),
            [(*key[level], n) for level, n in patch.levels.items()],
        )
        for patch in patches
    ]
    return {"patches": drawn, "query": context["request"].GET}


def _swatch(markup: str) -> SafeString:
    return mark_safe(element("svg", markup, width=SWATCH, height=SWATCH, aria_hidden="true"))


@register.filter
def fit_tone(fit: int) -> str:
    return next((tone for level, tone in VERDICT_COLOURS.items() if level == fit), "muted")


@register.inclusion_tag("snapshots/parts/badge.html")
def outcome_badge(outcome: Outcome) -> dict[str, str]:
    return {"tone": _OUTCOME_TONES.get(outcome, ""), "words": OUTCOME_LABELS[outcome]}


@register.filter
def resource_title(resource: str) -> str:
    """A vendor's resource keeps its spelling."""
    name = quantity.resource_name(resource)
    return name if "/" in name or "." in name else name[:1].upper() + name[1:]


@register.filter
def first_pairs(pairs: dict[str, str], most: int) -> list[tuple[str, str]]:
    return list(pairs.items())[:most]
