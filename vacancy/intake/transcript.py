"""Cuts a file of several outputs into its parts: a cluster-info dump, a collection, a pasted terminal."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vacancy.intake.files import Data, release

MARKER = "==== vacancy "
_WINDOW = 2**24

_BOUNDARY = re.compile(
    rb"""^(?:
        (?P<json>\{(?:\r?$|\ ?"(?:kind|apiVersion|items|serverVersion|clientVersion)"))
      | ====\ START\ logs\ for\ container\ (?P<container>\S+)\ of\ pod\ (?P<pod>\S+)\ ====
      | %b(?P<resource>[\w.-]+)\r?$
      | ```\w*\r?$
      | (?![\#-]|[\w ]{1,40}:\s)  # a command line, not YAML or a description that mentions one
        (?:(?:\S[^\n]{0,200}?)?(?:[$\#>%%]|\xe2\x9d\xaf|\xe2\x9e\x9c)\ {1,4})?
        (?:kubectl|oc|k)\ [^\n]{0,200}?\b(?:get|describe|top|version|logs|cluster-info)\b[^\n]*
    )"""
    % re.escape(MARKER.encode()),
    re.MULTILINE | re.VERBOSE,
)
_COMPACT_END = re.compile(rb'\}(?:[ \r]*\n|\{ ?"(?:kind|apiVersion|items)")')


class JsonDocument(NamedTuple):
    start: int
    end: int


class Text(NamedTuple):
    start: int
    end: int


class Log(NamedTuple):
    start: int
    end: int
    pod: str
    container: str


class Asked(NamedTuple):
    """The parts that follow answer `kubectl get` of this resource in all namespaces."""

    resource: str


def parts(data: Data) -> Iterator[JsonDocument | Text | Log | Asked]:
    position = 0
    while boundary := _BOUNDARY.search(data, position):
        yield Text(position, boundary.start())
        start, position = boundary.span()
        if boundary["json"]:
            yield from (documents := list(_documents(data, start)))
            position = documents[-1].end
        elif boundary["pod"]:
            position = _after(data, b"==== END logs for container ", position)
            pod, container = (boundary[name].decode(errors="replace") for name in ("pod", "container"))
            yield Log(boundary.end(), position, pod, container)
            position = _after(data, b"\n", position)
        elif boundary["resource"]:
            yield Asked(boundary["resource"].decode())
    yield Text(position, len(data))


def _documents(data: Data, start: int) -> Iterator[JsonDocument]:
    """One JSON document, and any that follow it with no line break between."""
    while data[start : start + 1] == b"{":
        if data[start + 1 : start + 2] in (b"\r", b"\n"):
            end = _after(data, b"\n}", start)
        else:
            closing = _COMPACT_END.search(data, start)
            end = closing.start() + 1 if closing else len(data)
        yield JsonDocument(start, end)
        start = end


def _after(data: Data, ending: bytes, start: int) -> int:
    for window in range(start, len(data), _WINDOW):
        if (index := data.find(ending, window, window + _WINDOW + len(ending))) >= 0:
            return index + len(ending)
        release(data)
    return len(data)
