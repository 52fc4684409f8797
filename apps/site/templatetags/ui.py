"""Times, figures and small controls, written the same way on every page."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import template
from django.core.paginator import Page
from django.utils import dateformat, timezone
from django.utils.html import format_html

from vacancy.cluster import quantity
from vacancy.cluster.wording import count

register = template.Library()
MOST_COMMANDS = 40
_UNITS = ((2 * 86400, 86400, "days"), (2 * 3600, 3600, "h"), (60, 60, "min"))


@register.filter
def when(moment: datetime | None) -> str:
    return _time(moment, "j M Y, H:i T")


@register.filter
def clock(moment: datetime | None) -> str:
    return _time(moment, "H:i T")


def _time(moment: datetime | None, layout: str) -> str:
    if not moment:
        return "unknown"
    local = timezone.localtime(moment)
    return format_html('<time datetime="{}">{}</time>', local.isoformat(), dateformat.format(local, layout))


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return "never"
    seconds = (timezone.now() - moment).total_seconds()
    for least, length, unit in _UNITS:
        if abs(seconds) >= least:
            span = f"{int(abs(seconds) // length):,} {unit}"
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"


@register.filter
def figure(value: float | None, resource: str) -> str:
    return "unknown" if value is None else quantity.figure(resource, value)


@register.filter
def percent(part: float | None, whole: float | None) -> str:
    return f"{part / whole:.0%}" if part is not None and whole else "unknown"


@register.filter
def or_supply(shown: str) -> str:
    """An unknown figure leads to the part of its page that says what supplies it."""
    return format_html('<a href="#supply">{}</a>', shown) if shown == "unknown" else shown


@register.filter
def money(amount: float | None, currency: str) -> str:
    return "unknown" if amount is None else f"{amount:,.0f} {currency}"


@register.filter
def counted(number: int | None, noun: str) -> str:
    return f"an unknown number of {noun}s" if number is None else count(number, noun)


@register.simple_tag
def copy_button(text: str, label: str = "Copy") -> str:
    return format_html('<button type="button" class="small" data-copy="{}">{}</button>', text, label)


@register.inclusion_tag("ui/command.html")
def command(lines: str | Sequence[str]) -> dict[str, object]:
    commands = [lines] if isinstance(lines, str) else lines
    return {"text": "\n".join(commands[:MOST_COMMANDS]), "left_out": len(commands[MOST_COMMANDS:])}


@register.inclusion_tag("ui/pager.html", takes_context=True)
def pager(
    context: template.Context, page: Page[Any], parameter: str = "page", anchor: str = ""
) -> dict[str, object]:
    def link(number: int) -> str:
        query = context["request"].GET.copy()
        query[parameter] = number
        return f"?{query.urlencode()}{anchor and '#'}{anchor}"

    return {
        "page": page,
        "previous": page.has_previous() and link(page.number - 1),
        "next": page.has_next() and link(page.number + 1),
    }
