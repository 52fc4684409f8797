"""What every export is made from. A published postmortem is stored in this form."""

from typing import Any

from msgspec import Struct

from vacancy.review.exhibits import Exhibit


class Section(Struct):
    key: str
    title: str
    markdown: str


class Figure(Struct):
    svg: str
    caption: str


class Document(Struct, kw_only=True):
    format: int = 1
    title: str
    facts: dict[str, str] = {}
    sections: list[Section]
    figures: dict[str, Figure] = {}
    exhibits: dict[str, Exhibit] = {}
    data: dict[str, Any] = {}  # what the tables say, in a form for scripts
