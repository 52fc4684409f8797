"""Tells each file's form from its contents, and reads it."""

import json
import re

import msgspec

from vacancy.cluster.kinds import KINDS, Kind
from vacancy.cluster.logs import recognise
from vacancy.cluster.snapshot import Coverage
from vacancy.intake import layouts, transcript
from vacancy.intake.describe.text import read_text
from vacancy.intake.documents import read_document
from vacancy.intake.files import Data, File
from vacancy.intake.findings import Findings, Listing
from vacancy.intake.objects import Unparsable
from vacancy.intake.top import read_top
from vacancy.intake.yaml import YamlConverter

_HEAD = 2**16
_JSON = re.compile(rb'\A\s*(?:\{\s*(?:["}]|\Z)|\[\s*(?:[{\]]|\Z))')
_YAML = re.compile(rb"^[ -]{0,8}[\"']?(?:apiVersion|kind|items|serverVersion)[\"']?:\s", re.MULTILINE)
_KIND_NAMES = "|".join(kind.kind for kind in KINDS.values())
_KUBERNETES = re.compile(rb"""kind["']?: *["']?(?:(?:%b)(?:List)?|List)\b""" % _KIND_NAMES.encode())
_DESCRIPTION = re.compile(rb"^[ \t\xc2\xa0]*Name:[ \t\xc2]", re.MULTILINE)
_EVENT = re.compile(rb"\b(?:Normal|Warning)[ \t\xc2\xa0]+[A-Z]\w+[ \t\xc2\xa0]+(?:\d+[ydhms]|<|\w+/)")
_TOP = re.compile(rb"\dm[ \t]+(?:\d+%[ \t]+)?\d+Mi")
_VERSION = re.compile(rb'^Server Version: (?:.{0,80}GitVersion:")?(v\d[\w.+-]*)', re.MULTILINE)
_FAILURE = re.compile(rb"^(?:[Ee]rror\b|The connection to|Unable to connect).*", re.MULTILINE)
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|\][^\x07\x1b\n]{0,512}(?:\x07|\x1b\\)|\(B)")
_AUTOSCALER = re.compile(r"karpenter|autoscaler")
_NOT_UTF8 = "it holds text that is not UTF-8; save it again as UTF-8"
_BY_RESOURCE = {kind.resource: kind for kind in KINDS.values() if kind.plural}


def read_file(file: File, yaml: YamlConverter) -> Findings:
    found = Findings(file.name, file.bundled)
    data = _uncoloured(in_utf8(file.data))
    if owner := layouts.log_owner(file.name):
        _read_log(data, transcript.Log(0, len(data), *owner), found)
    elif _worth_reading(file, data[:_HEAD]):
        try:
            _FileReader(data, found, yaml).read()
        except Unparsable:
            if not file.bundled or _KUBERNETES.search(data[:_HEAD]):
                raise
            return Findings(file.name)
    if layouts.one_of_all(file.name) and found.loose:
        found.listings, found.loose = [*found.listings, Listing(found.loose)], []
    return found


def in_utf8(data: Data) -> Data:
    encoding = json.detect_encoding(data[:4])
    return data if encoding == "utf-8" else str(data, encoding, errors="replace").encode()


def _uncoloured(data: Data) -> Data:
    """Without a terminal's escape sequences. A file too large to hold in memory is not a paste."""
    return _ESCAPE.sub(b"", data) if isinstance(data, bytes) and b"\x1b" in data else data


def _worth_reading(file: File, head: bytes) -> bool:
    """Deep in a bundle, gigabytes of other programs' logs are passed over on their first lines."""
    if b"\0" in head:
        return False
    if file.name.count("/") <= 2 or _AUTOSCALER.search(file.name) or head.startswith(b"===="):
        return True
    return any(
        form.search(head) for form in (_YAML, _DESCRIPTION, _EVENT, _TOP, _VERSION, _KUBERNETES, _JSON)
    )


def _read_log(data: Data, log: transcript.Log, found: Findings) -> None:
    """An application can log the same errors as an autoscaler, so only an autoscaler's log is read."""
    if _AUTOSCALER.search(log.pod + log.container):
        found.loose += recognise(data[log.start : log.end].decode(errors="replace"), log.pod)


class _FileReader:
    def __init__(self, data: Data, found: Findings, yaml: YamlConverter) -> None:
        self._data, self._found, self._yaml = data, found, yaml
        self._asked: Kind | None = None

    def read(self) -> None:
        if not _JSON.match(self._data):
            self._read_parts()
            return
        try:
            self._read_json(0, len(self._data))
        except Unparsable as error:
            if "trailing characters" not in str(error):
                raise
            self._read_parts()
        else:
            if not self._found and len(self._data) < _HEAD:  # a log of one line is also a JSON document
                self._found.loose += recognise(str(self._data, errors="replace"))

    def _read_parts(self) -> None:
        for part in transcript.parts(self._data):
            match part:
                case transcript.Asked(resource):
                    self._asked = _BY_RESOURCE.get(resource)
                    self._declare(Coverage.UNSEEN)
                case transcript.JsonDocument(start, end):
                    self._read_json(start, end)
                    self._declare(Coverage.COLLECTED)
                case transcript.Log():
                    _read_log(self._data, part, self._found)
                case transcript.Text(start, end) if end - start > 2:
                    self._read_text(self._data[start:end])

    def _declare(self, coverage: Coverage) -> None:
        if self._asked:
            self._found.declared[self._asked.name] = coverage

    def _read_json(self, start: int, end: int) -> None:
        try:
            read_document(memoryview(self._data)[start:end], self._found)
        except msgspec.DecodeError as error:
            raise Unparsable(self._syntax_error(str(error), start)) from error
        except UnicodeDecodeError as error:
            raise Unparsable(_NOT_UTF8) from error

    def _syntax_error(self, complaint: str, start: int) -> str:
        place = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", complaint)
        if not place:
            return _NOT_UTF8 if "UTF-8" in complaint else "it is cut short: the JSON stops before its end"
        end = start + int(place[2])
        lines = sum(self._data[at : min(at + 2**24, end)].count(b"\n") for at in range(0, end, 2**24))
        return f"it is not valid JSON: {place[1]}, at line {lines + 1:,}"

    def _read_text(self, text: bytes) -> None:
        head = text[:_HEAD]
        if self._asked and (failure := _FAILURE.search(head)):
            # kubectl prints an empty list as well as the error, in either order.
            self._declare(_refusal(failure[0], self._asked))
            self._asked = None
        elif (key := _YAML.search(head)) and not any(
            form.search(head, 0, key.start()) for form in (_DESCRIPTION, _EVENT)
        ):
            for document in self._yaml.documents(text):
                read_document(document, self._found)
        else:
            self._read_prose(text)

    def _read_prose(self, text: bytes) -> None:
        prose = text.decode(errors="replace")
        if version := _VERSION.search(text):
            self._found.server_version = version[1].decode()
        if _TOP.search(text):
            self._found.described += read_top(prose.splitlines())
        if _DESCRIPTION.search(text) or _EVENT.search(text):
            read_text(prose, self._found)
        else:
            self._found.loose += recognise(prose)


def _refusal(error: bytes, kind: Kind) -> Coverage:
    if b"(Forbidden)" in error:
        return Coverage.FORBIDDEN
    unserved = b"doesn't have a resource type" in error and kind.group
    return Coverage.ABSENT if unserved else Coverage.UNSEEN
