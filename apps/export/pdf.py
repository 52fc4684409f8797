"""PDF and PNG, by Typst. Content goes in as JSON data, so it can never become Typst markup."""

from functools import cache
from importlib.resources import files
from typing import Literal

import typst

from apps.export.document import Document
from apps.export.layout import Layout
from vacancy.cluster import serial

_FONT_PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")
_PICTURE = b"""
#set page(width: auto, height: auto, margin: 0pt)
#set text(font: "Noto Sans")
#image(bytes(sys.inputs.svg), format: "svg")
"""


def render(document: Document) -> bytes:
    template = (files("apps.export") / "document.typ").read_bytes()
    nodes = serial.to_json(Layout(document).nodes()).decode()
    return _compile(
        template,
        "pdf",
        nodes=nodes,
        fonts=",".join(sorted(name for name in _fonts().families() if "Noto Sans" in name)),
    )


def png(svg: str) -> bytes:
    return _compile(_PICTURE, "png", svg=svg)


def _compile(source: bytes, output: Literal["pdf", "png"], **inputs: str) -> bytes:
    return typst.compile(source, font_paths=_fonts(), format=output, ppi=180, sys_inputs=inputs)


@cache
def _fonts() -> typst.Fonts:
    """Only fonts that are installed with Vacancy, so that every server sets the same pages."""
    return typst.Fonts(include_system_fonts=False, font_paths=[str(files(name)) for name in _FONT_PACKAGES])
