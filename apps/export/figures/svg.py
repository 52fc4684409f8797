"""Writing SVG that looks the same in a page, a PDF and a PNG."""

import html
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

# Colours are attributes, which every renderer understands. A page's stylesheet overrides them by class.
PALETTE = {
    "surface": "#ffffff",
    "sunken": "#eff1f5",
    "line": "#dadee6",
    "edge": "#858e9e",
    "ink": "#1a202b",
    "muted": "#566072",
    "accent": "#2456c0",
    "accent-soft": "#e7eefc",
    "block": "#d3e0f8",
    "fill": "#7ba3ec",
    "bad": "#b4261c",
    "bad-soft": "#fdebe8",
    "warn": "#845000",
    "warn-soft": "#fdf2d9",
    "good": "#17693b",
    "good-soft": "#e1f4e8",
}
_COLOURED = ("fill", "stroke")
FONT = "Noto Sans, system-ui, sans-serif"


def escape(words: str) -> str:
    """XML has no way to write a control character."""
    if not words.isprintable():
        words = "".join(char if char.isprintable() else " " for char in words)
    return html.escape(words)


def number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def element(name: str, *children: str, **attributes: str | float) -> str:
    """Children are markup. A `fill` or `stroke` may name a colour of the palette."""
    written, roles = "", ""
    for key, value in attributes.items():
        written += _attribute(key, value)
    for key in _COLOURED:
        if (role := attributes.get(key)) in PALETTE:
            roles += f" {key}-{role}"
    if roles:
        written += f' class="{roles[1:]}"'
    return f"<{name}{written}>{''.join(children)}</{name}>" if children else f"<{name}{written}/>"


@lru_cache(maxsize=4096)
def _attribute(key: str, value: str | float) -> str:
    if isinstance(value, str):
        value = PALETTE.get(value, value) if key in _COLOURED else value
    return f' {key.replace("_", "-")}="{escape(value) if isinstance(value, str) else number(value)}"'


def text(
    x: float, y: float, words: str, size: float = 12, fill: str = "ink", **attributes: str | float
) -> str:
    return element("text", escape(words), x=x, y=y, font_size=size, fill=fill, **attributes)


def title(words: str) -> str:
    return element("title", escape(words))


def moved(x: float, y: float, *children: str) -> str:
    return element("g", *children, transform=f"translate({number(x)} {number(y)})")


def inline(width: float, height: float, label: str, *children: str, **attributes: str) -> str:
    """An SVG element for use inside a page."""
    box = f"0 0 {number(width)} {number(height)}"
    return element(
        "svg", *children, viewBox=box, width=width, height=height, role="img", aria_label=label, **attributes
    )


def document(width: float, height: float, label: str, *children: str) -> str:
    paper = element("rect", width=width, height=height, fill="surface")
    return inline(
        width, height, label, paper, *children, xmlns="http://www.w3.org/2000/svg", font_family=FONT
    )


def text_width(words: str, size: float) -> float:
    """An estimate that errs wide, since the reader's font is unknown."""
    return size * sum(map(_ems, words))


@lru_cache(maxsize=1024)
def _ems(char: str) -> float:
    if unicodedata.east_asian_width(char) in "WF" or char in "mwMW@%…":
        return 1.0
    return 0.36 if char in " .,:;'ijlftrI/-()" else 0.7 if char.isupper() else 0.61


def shorten(words: str, width: float, size: float) -> str:
    """Drop the middle, since generated names differ at the end."""
    if text_width(words, size) <= width:
        return words
    keep = min(len(words) // 2, int(width / size * 1.5))
    while keep > 1 and text_width(f"{words[:keep]}…{words[-keep:]}", size) > width:
        keep -= 1
    return f"{words[:keep]}…{words[-keep:]}"


def wrap(words: str, width: float, size: float) -> list[str]:
    lines: list[str] = []
    for word in words.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.extend(_broken(word, width, size))
    return lines


def _broken(word: str, width: float, size: float) -> Iterator[str]:
    piece = ""
    for char in word:
        if piece and text_width(piece + char, size) > width:
            cut = max(piece.rfind(mark) for mark in "/=-") + 1 or len(piece)
            yield piece[:cut]
            piece = piece[cut:]
        piece += char
    yield piece


def paragraph(
    x: float, top: float, words: str, width: float, size: float = 12, fill: str = "ink", **attributes: str
) -> tuple[str, float]:
    """Wrapped text, and the y at which it ends."""
    lines, leading = wrap(words, width, size), size * 1.35
    drawn = (
        text(x, top + size + row * leading, line, size, fill, **attributes) for row, line in enumerate(lines)
    )
    return "".join(drawn), top + len(lines) * leading
