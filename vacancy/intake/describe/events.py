"""The Events table of a description. Ages are relative, so these events carry no time."""

import re

from vacancy.cluster.events import Event
from vacancy.intake.describe.outline import Section
from vacancy.intake.objects import build

_ROW = re.compile(
    r"(?P<type>Normal|Warning)\s+(?P<reason>\w+)\s+\S+(?: \(x(?P<count>\d{1,9}) over \S+\))?"
    r"\s+(?P<source>[\w./-]+)(?:, \S+)?\s+(?P<message>.*)"
)


def read(description: Section, kind: str) -> list[Event]:
    """Oldest first, as kubectl prints them."""
    name, namespace = description["Name"].value, description["Namespace"].value
    rows = filter(None, map(_ROW.fullmatch, description["Events"].entries))
    return [
        build(
            Event,
            {
                "metadata": {"name": f"{name}.{index}", "namespace": namespace or "default"},
                "involvedObject": {"kind": kind, "name": name, "namespace": namespace},
                "type": row["type"],
                "reason": row["reason"],
                "message": row["message"],
                "count": int(row["count"] or 1),
                "source": {"component": row["source"]},
            },
        )
        for index, row in enumerate(rows)
    ]
