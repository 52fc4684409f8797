"""Cuts a long JSON list into batches of items, so that the file is never in memory at once.

Cuts are guessed from the layout and proved by parsing: text that starts at an item and parses as an array of
whole values must also end at one.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from vacancy.intake.files import release

BATCH_BYTES = 2**18
_HEAD = 2**18
_LONGEST_BATCH = 2**26
_MOST_WRONG_GUESSES = 16

_ITEMS = re.compile(rb'"items": ?\[(?:\r?\n([ \t]*)(?=\{\r?\n)|\s{0,99}(?=\{))')
_COMPACT_CUT = re.compile(rb'\}(?=,\s{0,99}\{(?:"(?:apiVersion|kind)": ?"[^"]{0,200}", ?){0,2}"metadata")')


class LongList(NamedTuple):
    document: memoryview
    start: int  # of the first item
    cut: re.Pattern[bytes]  # ends where an item may end

    @classmethod
    def of(cls, document: memoryview) -> "LongList | None":
        opening = _ITEMS.search(document[:_HEAD]) if len(document) > BATCH_BYTES else None
        if opening is None:
            return None
        indented = opening[1] is not None
        return cls(
            document, opening.end(), re.compile(rb"\n%b\}(?=,)" % opening[1]) if indented else _COMPACT_CUT
        )

    @property
    def emptied(self) -> bytes:
        """What precedes the items, as a document. It is not valid JSON if they are nested in something."""
        return bytes(self.document[: self.start]) + b"]}"

    def consume(self, read: Callable[[bytes], None]) -> bytes | None:
        """Pass each batch to `read` as a JSON array, and return the document without those items.

        None if the list cannot be cut, because it is damaged or laid out in some other way.
        """
        position, onwards, wrong = self.start, self.start + BATCH_BYTES, 0
        while wrong < _MOST_WRONG_GUESSES and (
            cut := self.cut.search(self.document, onwards, position + _LONGEST_BATCH)
        ):
            try:
                read(b"".join((b"[", self.document[position : cut.end()], b"]")))
            except msgspec.DecodeError:
                onwards, wrong = cut.end(), wrong + 1
            else:
                position, onwards, wrong = cut.end() + 1, cut.end() + BATCH_BYTES, 0
                release(self.document.obj)
        if len(self.document) - position > _LONGEST_BATCH:
            return None
        return b"".join((self.document[: self.start], self.document[position:]))
