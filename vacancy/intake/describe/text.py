"""Finds the described objects in a text."""

import re
from collections.abc import Iterator

from vacancy.intake.describe import events, nodes, pods
from vacancy.intake.describe.outline import Section, indent, timestamp
from vacancy.intake.findings import Findings
from vacancy.intake.objects import Malformed

_START = re.compile(r"\s*Name:\s+[a-z0-9]")


def read_descriptions(text: str, found: Findings) -> None:
    for description in _descriptions(text):
        if "Roles" in description or "Allocatable" in description:
            _read_node(description, found)
        elif "Node" in description and "Namespace" in description and "Status" in description:
            recorded = events.read(description, "Pod")
            found.described += [pods.read(description, recorded), *recorded]


def _read_node(description: Section, found: Findings) -> None:
    if not description["Allocatable"].quantities:
        raise Malformed(f"it is cut short: node {description['Name'].value} stops before Allocatable")
    found.described += [nodes.read(description), *events.read(description, "Node")]
    if "Non-terminated Pods" in description:
        found.tables.append(nodes.pod_table(description))
    # A kubelet renews its lease every ten seconds, which dates the text.
    renewed = timestamp(description["Lease"]["RenewTime"].value)
    found.captured_at = max(filter(None, (renewed, found.captured_at)), default=None)


def _descriptions(text: str) -> Iterator[Section]:
    lines: list[str] = []
    for line in text.expandtabs().replace("\N{NO-BREAK SPACE}", " ").splitlines():
        if _START.match(line) and (not lines or indent(line) <= indent(lines[0])):
            yield Section(lines=lines)
            lines = [line]
        elif lines and line.strip():
            lines.append(line)
    yield Section(lines=lines)
