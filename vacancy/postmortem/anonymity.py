"""Hiding the workloads and identities that are not part of an incident from whoever holds its link."""

import re
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from vacancy.cluster import serial
from vacancy.cluster.owners import short_name
from vacancy.postmortem.briefing import Briefing
from vacancy.timeline.entry import Entry

ANONYMOUS = "another workload"

_NAME = re.compile(r"(?<![\w.-])(?:[\w.-]+/)*[a-z0-9](?:[\w.-]*\w)?(?![\w/])")
_POD_SUFFIX = re.compile(r"(?:-[a-z0-9]{6,10})?(?:-[a-z0-9]{5})?$")
_ACCOUNT = re.compile(r"(?<=:)\d{12}(?=:)")
_CODES = frozenset(
    {"id", "problem", "because", "code", "basis", "kind", "lane", "mark", "key", "aim", "phase"}
)
_COMMANDS = frozenset({"commands", "undo", "verify", "check", "command"})
# A workload may be named by one of the words that reports are written in. Alone, such a word names nobody.
_VOCABULARY = frozenset(
    """
    autoscaler budget claim cluster container controller default deployment device group job limit memory node
    pod policy pool quota release request revision role scheduler service sidecar snapshot storage template
    token usage volume workload zone
    """.split()  # noqa: SIM905
)


class Veil:
    def __init__(self, strangers: Collection[str], involved: Collection[str]) -> None:
        """Both hold `ref`s."""
        self.own = set(map(short_name, involved))
        self.names = set(map(short_name, strangers))
        self.keys = {ref.partition("/")[2] for ref in strangers} - {ref.partition("/")[2] for ref in involved}
        self.numbered = {short_name(ref) for ref in strangers if ref.startswith("StatefulSet/")}

    def over(self, briefing: Briefing) -> Briefing:
        rows = [_unsigned(row) for row in briefing.rows]
        plain = serial.to_builtins(replace(briefing, rows=rows, gaps=[]))
        return serial.convert(self._hidden(plain, ""), Briefing)

    def words(self, text: str) -> str:
        return _ACCOUNT.sub(
            "…", _NAME.sub(lambda name: ANONYMOUS if self._is_strange(name[0]) else name[0], text)
        )

    def _hidden(self, value: Any, field: str) -> Any:
        if field in _CODES:
            return value
        if field in _COMMANDS:
            # Half a command must not be run.
            return value if self._hidden(value, "") == value else type(value)()
        if isinstance(value, dict):
            return {name: self._hidden(inner, name) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self._hidden(inner, "") for inner in value]
        return self.words(value) if isinstance(value, str) else value

    def _is_strange(self, token: str) -> bool:
        *path, name = token.split("/")
        stem, _, last = name.rpartition("-")
        owners = {name, _POD_SUFFIX.sub("", name, count=1), stem if len(last) == 5 else name}
        owners |= {stem} if last.isdigit() and stem in self.numbered else set()
        if path and any(f"{path[-1]}/{owner}" in self.keys for owner in owners):
            return True
        return token not in _VOCABULARY and owners.isdisjoint(self.own) and not owners.isdisjoint(self.names)


def _unsigned(row: Entry) -> Entry:
    text = f"{ANONYMOUS} {'grew' if row.growth > 0 else 'shrank'}" if row.foreign else row.text
    return replace(
        row, text=text, detail="" if row.foreign else row.detail, author="", objects=[], evidence=[]
    )
