"""Cluster Autoscaler's status ConfigMap: text through 1.29, YAML from 1.30."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from vacancy.cluster.autoscaling import ConfigMap
from vacancy.cluster.snapshot import Snapshot

# Both forms are a list of named blocks of `key: value` or `key=value`, so one reader serves both, and
# copes with the abridged copies that people paste.
_GROUP = re.compile(r"^[ \t]{0,20}(?:- \w+|Name):", re.MULTILINE)
_NAME = re.compile(r"^[ \t-]{0,20}[Nn]ame:[ \t]*[\"']?([^\s\"']+)", re.MULTILINE)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)? ?(Z|[+-]\d\d:?\d\d)")
_SIGNATURE = re.compile(r"autoscalerStatus\"?:|clusterWide\"?:|Cluster-autoscaler status at|Cluster-wide:")
_FLOW = re.compile(r'nodeGroups"?:\s{0,99}\[\s{0,99}\{')
_LONGEST_FLOW = 2**18  # about 700 groups, which take a second to parse
_SOME_GROUPS = re.compile(r'[nN]odeGroups"?:\s*+(?!\[\s*+\]|null|\Z)')
_ERROR = re.compile(r"^( {0,20})errorMessage: *(?:[|>][-+]?)?(.*(?:\n\1 .*)*)", re.MULTILINE)


@dataclass(frozen=True)
class GroupStatus:
    id: str
    source: ConfigMap | None = None
    healthy: bool = True
    scale_up: str = ""  # InProgress, Unhealthy, Backoff or NoActivity
    ready: int = 0
    starting: int = 0
    registered: int | None = None
    never_joined: int = 0
    target: int | None = None
    minimum: int | None = None
    maximum: int | None = None
    error: str = ""

    def awaited(self, seen: int) -> int:
        """The nodes that were asked for and may yet register. `seen` stands in for a count that it omits."""
        registered = seen if self.registered is None else self.registered
        return max(0, (self.target or 0) - registered - self.never_joined)


@dataclass(frozen=True)
class Status:
    source: ConfigMap
    time: datetime | None
    initialising: bool
    healthy: bool
    groups: tuple[GroupStatus, ...]
    unread_groups: bool  # it lists some in a form that could not be read


def statuses(snapshot: Snapshot) -> list[Status]:
    maps = snapshot.all(ConfigMap)
    return [read_status(item) for item in maps if _is_status(item)]


def _is_status(item: ConfigMap) -> bool:
    return bool(_SIGNATURE.search(item.data.status)) or item.data.status.strip() == "Initializing"


def read_status(source: ConfigMap) -> Status:
    text = _in_block_style(source.data.status.replace("\r\n", "\n"))
    edges = [*(start.start() for start in _GROUP.finditer(text)), len(text)]
    head = text[: edges[0]]
    blocks = (text[start:end] for start, end in pairwise(edges))
    groups = tuple(_group(name[1], block, source) for block in blocks if (name := _NAME.search(block)))
    return Status(
        source,
        time=_time(source.metadata.annotations.last_updated or "") or _time(head),
        initialising="Initializing" in head,
        healthy=_condition("health", head) != "Unhealthy",
        groups=groups,
        unread_groups=not groups and bool(_SOME_GROUPS.search(text)),
    )


def _in_block_style(text: str) -> str:
    """YAML's flow style, and so JSON, as the autoscaler itself would write it. Its groups go unread if it
    cannot be parsed."""
    if not _FLOW.search(text) or len(text) > _LONGEST_FLOW or "<<" in text:  # merges can expand without end
        return text
    import yaml  # too slow to load for a form so rare

    try:
        return yaml.safe_dump(yaml.safe_load(text), sort_keys=False, allow_unicode=True, width=_LONGEST_FLOW)
    except (yaml.YAMLError, ValueError, RecursionError):
        return text


def _group(name: str, block: str, source: ConfigMap) -> GroupStatus:
    error, block = _error(block), _ERROR.sub("", block)  # a cloud's message can hold any of the keys
    registered = _number("registered", block)
    # The YAML form leaves out a count of zero.
    zero = 0 if block.lstrip().startswith("-") else None
    return GroupStatus(
        name,
        source,
        healthy=_condition("health", block) != "Unhealthy",
        scale_up=_condition("scaleUp", block),
        ready=_number("ready", block) or 0,
        starting=_number("notStarted", block) or 0,
        registered=_number("total", block, zero) if registered is None else registered,
        never_joined=_number("longUnregistered", block) or 0,
        target=_number("cloudProviderTarget", block, zero),
        minimum=_number("minSize", block, zero),
        maximum=_number("maxSize", block),
        error=error,
    )


def _condition(name: str, block: str) -> str:
    as_text = re.search(rf"\b{name[0].upper()}{name[1:]}: +(\w+)", block)
    found = as_text or re.search(r"(?:\n +|\{|, )status: (\w+)", block.partition(f"{name}:")[2])
    return found[1] if found else ""


def _number(key: str, block: str, default: int | None = None) -> int | None:
    found = re.search(rf"\b{key}(?:=|: )(\d{{1,9}})\b", block)
    return int(found[1]) if found else default


def _error(block: str) -> str:
    code = re.search(r"errorCode: *[\"']?([\w.-]+)", block)
    message = _ERROR.search(block)
    parts = (code and code[1], message and " ".join(message[2].split()).strip("\"'"))
    return ": ".join(filter(None, parts))[:600]


def _time(text: str) -> datetime | None:
    found = _TIME.search(text)
    try:
        return datetime.fromisoformat("{}T{}{}".format(*found.groups())) if found else None
    except ValueError:
        return None
