"""Where each object and container stands in a file of manifests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from vacancy.intake import transcript
from vacancy.intake.objects import Malformed
from vacancy.intake.yaml import tidied

_TEMPLATE = re.compile(r"^# Source: (.*\S)", re.MULTILINE)
_CONTAINER_LISTS = ("containers", "initContainers")


class Location(NamedTuple):
    file: str
    line: int | None = None  # of the object's kind
    template: str = ""  # the chart's file that Helm rendered it from
    containers: dict[str, int] = {}  # the line of each one's name


class WrittenObject(NamedTuple):
    """One object as it is written, whatever its kind."""

    node: Node
    file: str
    first_line: int
    template: str

    def text(self, *path: str) -> str:
        node = _at(self.node, *path)
        return str(node.value) if isinstance(node, ScalarNode) else ""

    def source(self, within: Node | None = None) -> Location:
        lists = (_at(spec, key) for spec in pod_specs(within or self.node) for key in _CONTAINER_LISTS)
        entries = (entry for each in lists if isinstance(each, SequenceNode) for entry in each.value)
        names = (name for entry in entries if isinstance(name := _at(entry, "name"), ScalarNode))
        kind = self._line(_at(self.node, "kind") or self.node)
        return Location(self.file, kind, self.template, {name.value: self._line(name) for name in names})

    def _line(self, node: Node) -> int:
        return self.first_line + int(node.start_mark.line)


def documents(file: str, data: bytes) -> Iterator[WrittenObject]:
    """Call this only on what intake has read: that limits nesting and aliases, and this parser does not."""
    line, done = 1, 0
    for part in transcript.parts(data):
        if isinstance(part, transcript.JsonDocument | transcript.Text):
            line, done = line + data.count(b"\n", done, part.start), part.start
            yield from _parsed(file, line, tidied(data[part.start : part.end]).decode(errors="replace"))


def _parsed(file: str, first_line: int, text: str) -> Iterator[WrittenObject]:
    start = 0
    try:
        for root in yaml.compose_all(text, yaml.CSafeLoader):
            templates, start = _TEMPLATE.findall(text, start, root.start_mark.index), root.start_mark.index
            yield from (
                WrittenObject(node, file, first_line, "".join(templates[-1:])) for node in _objects(root)
            )
    except yaml.YAMLError as error:
        if re.search(r"""\bcontainers["']?:""", text[start:]):
            raise Malformed("it holds containers in text that is not valid YAML") from error


def _objects(node: Node) -> Iterator[Node]:
    items = node if isinstance(node, SequenceNode) else _at(node, "items")
    if isinstance(items, SequenceNode):
        yield from (each for item in items.value for each in _objects(item))
    elif isinstance(node, MappingNode):
        yield node


def pod_specs(node: Node) -> Iterator[Node]:
    """Every mapping, at any depth, that lists containers. A schema that describes such a list does not."""
    containers = _at(node, "containers")
    if isinstance(containers, SequenceNode) or isinstance(_at(containers, "image"), ScalarNode):
        yield node
    elif isinstance(node, MappingNode | SequenceNode):
        for child in (each[1] if isinstance(each, tuple) else each for each in node.value):
            yield from pod_specs(child)


def _at(node: Node | None, *path: str) -> Node | None:
    for key in path:
        pairs = node.value if isinstance(node, MappingNode) else ()
        node = next((value for name, value in pairs if name.value == key), None)
    return node
