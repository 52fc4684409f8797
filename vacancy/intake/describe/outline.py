"""The shape of describe output: `Heading: value`, with more of it on the indented lines below."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import pairwise
from typing import Any

_HEADING = re.compile(r"([^:]*):(?:\s+|$)(.*)")
_NUMBER = re.compile(r"-?\d{1,10}")
_NOTHING = ("", "<none>", "<unset>", "<nil>")


class Section:
    def __init__(self, value: str = "", lines: list[str] | None = None) -> None:
        self.value = "" if value in _NOTHING else value
        self.lines = lines or []

    @cached_property
    def children(self) -> dict[str, "Section"]:
        sections: dict[str, Section] = {}
        current = Section()
        margin = indent(self.lines[0]) if self.lines else 0
        for line in self.lines:
            if indent(line) > margin:
                current.lines.append(line)
            elif heading := _HEADING.fullmatch(line.strip()):
                current = Section(heading[2])
                sections.setdefault(heading[1], current)
        return sections

    def __getitem__(self, heading: str) -> "Section":
        return self.children.get(heading) or Section()

    def __contains__(self, heading: str) -> bool:
        return heading in self.children

    def split(self, heading: str) -> list["Section"]:
        """A list of records, each of which starts with this heading."""
        starts = [index for index, line in enumerate(self.lines) if line.lstrip().startswith(f"{heading}:")]
        return [Section(lines=self.lines[start:end]) for start, end in pairwise([*starts, len(self.lines)])]

    @property
    def number(self) -> int | None:
        return int(self.value) if _NUMBER.fullmatch(self.value) else None

    @property
    def yes(self) -> bool:
        return self.value.lower() in ("true", "yes")

    @property
    def metadata(self) -> dict[str, Any]:
        kind, _, owner = self["Controlled By"].value.partition("/")
        return {
            "name": self["Name"].value,
            "namespace": self["Namespace"].value,
            "labels": self["Labels"].labels,
            "annotations": self["Annotations"].annotations,
            "creationTimestamp": timestamp(self["CreationTimestamp"].value),
            "ownerReferences": [{"kind": kind, "name": owner, "controller": True}] if owner else [],
        }

    @property
    def entries(self) -> list[str]:
        """A list that starts beside its heading and continues below."""
        return [entry for entry in (self.value, *map(str.strip, self.lines)) if entry]

    @property
    def labels(self) -> dict[str, str]:
        return {key: value for key, _, value in (entry.partition("=") for entry in self.entries)}

    @property
    def annotations(self) -> dict[str, str]:
        """A long value starts on the next line."""
        entries = self.entries
        headings = (_HEADING.fullmatch(entry) for entry in entries)
        return {h[1]: h[2] or after for h, after in zip(headings, [*entries[1:], ""], strict=False) if h}

    @property
    def quantities(self) -> dict[str, str]:
        return {name: section.value for name, section in self.children.items()}

    def rows(self) -> Iterator[list[str]]:
        """A table's cells, without its header and rule. Two spaces part the columns."""
        rule = next((index for index, line in enumerate(self.lines[:3]) if line.strip()[:2] == "--"), 0)
        return (re.split(r"\s{2,}", line.strip()) for line in self.lines[rule + 1 :])


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def timestamp(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment.astimezone(UTC) if moment.tzinfo and 2001 < moment.year < 9999 else None
