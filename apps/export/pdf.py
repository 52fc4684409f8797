"""PDF and PNG, by Typst. Content goes in as JSON data, so it can never become Typst markup."""

from functools import cache
from importlib.resources import files

import typst

from apps.export.document import Document
from apps.export.layout import Layout
from apps.export.tree import Node
from vacancy.cluster import serial
from vacancy.cluster.wording import listed

MOST_NAMED = 40
# Typst itself brings the last, so a server with no fonts at all still sets Latin, Greek and Cyrillic.
_FALLBACKS = ("Helvetica Neue", "Arial", "DejaVu Sans", "Libertinus Serif")
_FONT = '#set text(font: sys.inputs.fonts.split(","))\n'
_PICTURE = f"""{_FONT}#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(sys.inputs.svg), format: "svg")"""
_PROBE = f"""{_FONT}#set document(date: datetime(year: 2000, month: 1, day: 1))
#for character in sys.inputs.text.codepoints() [#character \\ ]"""


def render(document: Document) -> bytes:
    template = (files("apps.export") / "document.typ").read_bytes()
    nodes = Layout(document).nodes()
    if missing := undrawable(document):
        nodes.insert(1, Node("prompt", children=[Node("text", missing)]))
    inputs = _inputs(nodes=serial.to_json(nodes).decode())
    return typst.compile(template, font_paths=_fonts(), sys_inputs=inputs)


def png(svg: str) -> bytes:
    inputs = _inputs(svg=svg)
    return typst.compile(_PICTURE.encode(), font_paths=_fonts(), format="png", ppi=180, sys_inputs=inputs)


def undrawable(document: Document) -> str:
    """A notice that names the characters which no font here has, or nothing."""
    used = set(serial.to_json(document).decode())
    points = [f"U+{ord(each):04X}" for each in _without_glyph(sorted(c for c in used if not c.isascii()))]
    return (
        f"No font where this PDF was made has {listed(points, MOST_NAMED)}, so each appears as a box. "
        "Install the Noto fonts there, or export as Word or HTML."
        if points
        else ""
    )


def _without_glyph(characters: list[str]) -> list[str]:
    """Typst draws a box and says nothing, except for PDF/A, where it reports each one as an error."""
    try:
        inputs = _inputs(text="".join(characters))
        typst.compile(_PROBE.encode(), font_paths=_fonts(), sys_inputs=inputs, pdf_standards=["a-2b"])
    except typst.TypstError as error:
        errors = "".join(line for line in error.diagnostic.splitlines() if line.startswith("error:"))
        return [each for each in characters if each in errors or f"\\u{{{ord(each):x}}}" in errors]
    return []


def _inputs(**inputs: str) -> dict[str, str]:
    """Left to itself, Typst would fall back on serif fonts for other scripts."""
    scripts = sorted(name for name in _fonts().families() if name.startswith("Noto Sans "))
    return inputs | {"fonts": ",".join(["Noto Sans", *scripts, *_FALLBACKS])}


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()
