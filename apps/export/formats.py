"""The formats that a document can be exported in, by file suffix."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from apps.export import html, markdown, pdf, word
from apps.export.document import Document
from apps.export.layout import Layout
from vacancy.cluster import serial


class Format(NamedTuple):
    label: str
    media_type: str
    render: Callable[[Document], bytes]


def as_json(document: Document) -> bytes:
    """Exhibits come in the order in which the other formats number them."""
    cited = {name: document.exhibits[name] for name in Layout(document).cited}
    return msgspec.json.format(serial.to_json(msgspec.structs.replace(document, exhibits=cited))) + b"\n"


FORMATS = {
    "pdf": Format("PDF", "application/pdf", pdf.render),
    "docx": Format(
        "Word", "application/vnd.openxmlformats-officedocument.wordprocessingml.document", word.render
    ),
    "md": Format("Markdown", "text/markdown; charset=utf-8", markdown.render),
    "html": Format("HTML", "text/html; charset=utf-8", html.render),
    "json": Format("JSON", "application/json", as_json),
}
