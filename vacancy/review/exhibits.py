"""The evidence that a draft cites."""

import hashlib
from collections.abc import Iterable

import msgspec

from vacancy.cluster import serial
from vacancy.cluster.evidence import Evidence
from vacancy.review.markup import citation, escape

MOST_FACTS = 8


class Exhibit(msgspec.Struct):
    title: str
    facts: list[Evidence]


class Exhibits:
    def __init__(self) -> None:
        self.by_id: dict[str, Exhibit] = {}

    def cite(self, words: str, title: str, facts: Iterable[Evidence]) -> str:
        """Plain words as Markdown, followed by a link to their evidence.

        The id comes from the content, so that a citation in an edited section can never come to mean
        something else when the draft is written again.
        """
        exhibit = Exhibit(title, list(dict.fromkeys(facts))[:MOST_FACTS])
        if not exhibit.facts:
            return escape(words)
        name = "e" + hashlib.sha256(serial.to_json(exhibit.facts)).hexdigest()[:6]
        self.by_id.setdefault(name, exhibit)
        return f"{escape(words)} {citation(name)}"
