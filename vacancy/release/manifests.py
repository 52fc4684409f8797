"""Rendered manifests, and where in their files each object and container stands."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from vacancy.cluster.errors import InvalidInput
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Resource
from vacancy.intake import unusable
from vacancy.intake.files import File
from vacancy.intake.forms import in_utf8, read_file
from vacancy.intake.objects import Malformed
from vacancy.intake.yaml import YamlConverter

STANDARD_INPUT = "standard input"

_START = re.compile(r"^(?=---)", re.MULTILINE)
_KIND = re.compile(r"""^kind: *["']?(\w+)""", re.MULTILINE)
_METADATA = re.compile(r"^metadata:.*\n(?: *(?:#.*)?\n)*(( +).*\n(?:(?:[ #].*)?\n)*)", re.MULTILINE)
_TEMPLATE = re.compile(r"^# Source: (.*\S)", re.MULTILINE)
_CONTAINERS = re.compile(r"^ +(?:initC|c)ontainers: *\n(?: *(?:#.*)?\n)*( +)-", re.MULTILINE)


class Source(NamedTuple):
    """One YAML document. The parser keeps no positions, so they are looked up in its text."""

    file: str
    first_line: int = 0  # 0 where positions are not known, as in JSON
    text: str = ""

    @property
    def template(self) -> str:
        """The chart's file that Helm rendered it from."""
        return found[1] if (found := _TEMPLATE.search(self.text)) else ""

    def line(self, container: str = "") -> int | None:
        """Of the container's name, or else of the object's kind."""
        if not (kind := _KIND.search(self.text)):
            return None
        position = (container and self._position(container)) or kind.start()
        return self.first_line + self.text.count("\n", 0, position)

    def _position(self, container: str) -> int:
        # A port, a mount or a volume may share the name, at another depth or in another list.
        for group in _CONTAINERS.finditer(self.text):
            entries = rf"(?:{group[1]}[- ].*\n| *(?:#.*)?\n)*?"
            named = rf"""(?={group[1]}[- ] name: *["']?{re.escape(container)}["']?\s)"""
            if before := re.compile(entries + named).match(self.text, group.start(1)):
                return before.end()
        return 0


class Manifest(NamedTuple):
    object: Resource
    source: Source


@dataclass
class Rendered:
    manifests: list[Manifest] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)  # objects of unknown kinds that hold containers


def read_manifests(files: Iterable[File]) -> Rendered:
    rendered, names, any_objects = Rendered(), [], False
    with closing(YamlConverter()) as yaml:
        for file in files:
            names.append(file.name)
            any_objects |= _read(file, yaml, rendered)
    if not any_objects:
        raise InvalidInput(f"{names[0] if len(names) == 1 else 'the input'} holds no Kubernetes manifest.")
    return rendered


def _read(file: File, yaml: YamlConverter, rendered: Rendered) -> bool:
    """Whether the file holds any object, even one that has no bearing on scheduling."""
    text = str(in_utf8(file.data), errors="replace").replace("\r\n", "\n") + "\n"
    try:
        objects = read_file(file, yaml).real
    except Malformed as error:
        unrendered = "{{" in text and not _TEMPLATE.search(text)
        hint = " If it is a chart's template, check the output of helm template instead." * unrendered
        raise InvalidInput(f"{file.name}: {error}.{hint}") from error
    if not (objects or "apiVersion" in text or _TEMPLATE.search(text)):
        if file.bundled:
            return False
        raise InvalidInput(f"{file.name} {unusable.reason(file)}.")
    sources = _sources(file.name, text)
    for item in objects:
        source = sources.pop((type(item).__name__, item.namespace, item.name), Source(file.name))
        rendered.manifests.append(Manifest(item, source))
    rendered.foreign += [
        f"{kind} {name}"
        for (kind, _, name), source in sources.items()
        if kind not in (*KINDS, "List") and _CONTAINERS.search(source.text)
    ]
    return True


def _sources(file: str, text: str) -> dict[tuple[str, str, str], Source]:
    found, line = {}, 1
    for document in _START.split(text):
        if (kind := _KIND.search(document)) and (metadata := _METADATA.search(document)):
            namespace, name = (_value(key, metadata) for key in ("namespace", "(?:name|generateName)"))
            found[kind[1], namespace, name] = Source(file, line, document)
        line += document.count("\n")
    return found


def _value(key: str, metadata: re.Match[str]) -> str:
    found = re.search(rf"""^{metadata[2]}{key}: *["']?([^\s"']+)""", metadata[1], re.MULTILINE)
    return found[1] if found else ""
