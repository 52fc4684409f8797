"""Events as kubectl prints them. Ages are relative, so these carry no time and are listed newest first."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from vacancy.cluster.events import Event
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.meta import Metadata, Reference
from vacancy.intake.objects import build

_AGE = r"(?P<age>(?:\d{1,9}[ydhms]){1,3}|<\w+>)(?: \(x(?P<count>\d{1,9}) over \S+\))?"
_CAUSE = r"(?P<type>Normal|Warning)\s+(?P<reason>\w+)"
# Some releases leave the scheduler's From empty.
_DESCRIBED = re.compile(rf"{_CAUSE}\s+{_AGE}\s+(?:(?P<source>[a-z][\w./-]*)(?:, \S+)?\s+)?(?P<message>.*)")
# `kubectl get events` and `kubectl events`.
_LISTED = re.compile(
    rf"(?:(?P<namespace>[a-z0-9][a-z0-9-]*)\s+)?{_AGE}\s+{_CAUSE}\s+(?P<kind>\w+)/(?P<name>\S+)\s+(?P<message>.*)"
)
# `-o wide` puts a subobject and a source before the message, and an age, a count and a name after it.
_WIDE_START = re.compile(r"(?:spec\.\S+\s+)?(?:(?P<source>[a-z][\w./-]*)(?:, \S+)?\s{2,})?")
_WIDE_END = re.compile(r"\s\s\S{1,12}\s{1,20}(?P<count>\d{1,9})\s{1,20}\S{1,253}\.[0-9a-f]{16}$")

_SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_KIND_NAMES = {name.lower(): name for name in KINDS}
_REPORTED_KINDS = {
    "deployment-controller": "Deployment",
    "replicaset-controller": "ReplicaSet",
    "statefulset-controller": "StatefulSet",
    "daemonset-controller": "DaemonSet",
    "job-controller": "Job",
    "persistentvolume-controller": "PersistentVolumeClaim",
}
_ASSIGNED = re.compile(r"Successfully assigned ([a-z0-9-]+)/(\S+) to ")
_NEXT_OUTPUT = re.compile(r"\s*(?:Name|apiVersion|kind):")
_LONGEST_DENIAL = 20  # lines

UNNAMED = "unnamed"

Row = dict[str, Any]


def of_description(lines: Sequence[str], subject: Reference) -> list[Event]:
    start = next((index for index, line in enumerate(lines) if line.strip() == "Events:"), len(lines))
    return _events((row, subject) for row in _rows(lines[start:], _DESCRIBED))


def of_bare_block(lines: Sequence[str]) -> list[Event]:
    """An Events block without its description. Only its messages and reporters say what it is about."""
    rows = list(_rows(lines, _DESCRIBED))
    assigned = next(filter(None, (_ASSIGNED.match(row["message"]) for row in rows)), None)
    pod = Reference("Pod", *assigned.groups()) if assigned else Reference("Pod", name=UNNAMED)
    kinds = (_REPORTED_KINDS.get(row["source"]) for row in rows)
    return _events(zip(rows, (Reference(kind, name=UNNAMED) if kind else pod for kind in kinds), strict=True))


def of_table(lines: Sequence[str]) -> list[Event]:
    rows = map(_without_wide_columns, _rows(lines, _LISTED))
    return _events((row, _subject(row)) for row in rows)


def _rows(lines: Sequence[str], pattern: re.Pattern[str]) -> Iterator[Row]:
    for index, line in enumerate(lines):
        if found := pattern.fullmatch(line.strip()):
            row = {"source": "", **found.groupdict("")}
            if row["message"].endswith("denied the request:"):
                row["message"] += _continuation(lines[index + 1 : index + 1 + _LONGEST_DENIAL], pattern)
            yield row


def _continuation(lines: Sequence[str], pattern: re.Pattern[str]) -> str:
    """Policy engines give their reasons on lines of their own."""
    own = takewhile(lambda line: not (pattern.fullmatch(line.strip()) or _NEXT_OUTPUT.match(line)), lines)
    return "".join(f"\n{line}" for line in own)


def _without_wide_columns(row: Row) -> Row:
    message = row["message"]
    end, start = _WIDE_END.search(message, max(0, len(message) - 400)), _WIDE_START.match(message)
    if not (end and start):
        return row
    return (
        row | start.groupdict("") | end.groupdict() | {"message": message[start.end() : end.start()].strip()}
    )


def _subject(row: Row) -> Reference:
    kind: str = row["kind"]
    return Reference(_KIND_NAMES.get(kind.lower(), kind), row["namespace"], row["name"])


def _events(rows: Iterable[tuple[Row, Reference]]) -> list[Event]:
    # Of two equally old rows, kubectl prints the later one last.
    newest_first = sorted(rows, key=lambda pair: -_seconds(pair[0]["age"]))[::-1]
    return [_event(row, subject) for row, subject in newest_first]


def _seconds(age: str) -> int:
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+)([ydhms])", age))


def _event(row: Row, subject: Reference) -> Event:
    # Without -o wide a table has no source, and Karpenter shares the scheduler's reason.
    karpenter = row["reason"] == "FailedScheduling" and row["message"].startswith("Failed to schedule pod")
    fields = {key: row[key] for key in ("type", "reason", "message")} | {
        "metadata": {"name": UNNAMED},
        "involvedObject": subject,
        "count": int(row["count"] or 1),
        "source": {"component": row["source"] or ("karpenter" if karpenter else "")},
    }
    event = build(Event, fields)
    # Named by what it says, so that an event pasted twice is one.
    digest = zlib.crc32(f"{subject.kind} {event.reason} {event.message}".encode())
    return replace(event, metadata=Metadata(f"{subject.name[:253]}.{digest:08x}", subject.namespace))
