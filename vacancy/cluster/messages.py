"""Recorded scheduler and autoscaler messages, split into their reasons."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from vacancy.cluster.message_patterns import PATTERNS, Form
from vacancy.cluster.selectors import CORDON, Taint

_LONGEST = 16_000
_COMBINED = "(combined from similar events): "
_SCHEDULER = re.compile(r"0/(\d{1,9}) nodes are available:?\s*(.*)")
_PREDICATES = re.compile(r"No nodes are available that match all of the (?:following )?predicates:+\s*(.*)")
_COUNT_FIRST = re.compile(r"(?P<count>\d{1,9}) (?P<words>.*)")
_COUNT_LAST = re.compile(r"(?P<words>.*) \((?P<count>\d{1,9})\)")
_AFTER_FILTERS = re.compile(
    r"(?:^|\.\s+|\s(?=preemption:))"
    r"(?:(?:no new claims to deallocate|still not schedulable|deallocation of \w+ completed)(?:, |$))?"
    r"(?:preemption: |not found$|$)"
)
_NOT_TRIGGERED = re.compile(r"pod didn't trigger scale-up(?: \([^)]*\))?:?\s*(.*)", re.IGNORECASE)
_TRIGGERED = re.compile(r"\{(\S{1,500}) (\d{1,9})->(\d{1,9}) \(max: \d+\)\}")
_KARPENTER = re.compile(r"(?:Failed to|Could not) schedule pod[,:]?\s*", re.IGNORECASE)
_POOL = re.compile(
    r'incompatible with (?:nodepool|provisioner) "([^"]*)", (?:daemonset overhead=\{[^}]*\}, )?'
    r"|.{0,60}?(?:nodepool: \"|provisioner: \"|\(NodePool=)([\w.-]+)"
)


@dataclass(frozen=True)
class Reason:
    name: str  # the same for every wording of it
    code: str  # a cause code, or "" if none applies
    text: str
    count: int | None = None  # of nodes; in Cluster Autoscaler's messages, of node groups
    subject: str = ""  # the resource, taint key, claim, label, quota or group that it names
    pool: str = ""


class Message(NamedTuple):
    text: str
    form: Form
    reasons: tuple[Reason, ...] = ()
    unparsed: tuple[str, ...] = ()
    nodes: int | None = None
    preemption: tuple[Reason, ...] = ()

    @property
    def understood(self) -> bool:
        return self.form != "other" and not self.unparsed

    @property
    def codes(self) -> set[str]:
        return {reason.code for reason in self.reasons if reason.code}


@lru_cache(maxsize=4096)
def parse(text: str) -> Message:
    """Whatever is not recognised is kept word for word in `unparsed`."""
    body = " ".join(text.split()).removeprefix(_COMBINED)
    if len(body) > _LONGEST:
        return Message(text, "other", unparsed=(text,))
    if found := _SCHEDULER.match(body):
        return _scheduler(text, int(found[1]), found[2])
    if found := _PREDICATES.match(body):
        return _message(text, "scheduler", _counted(found[1]))
    if found := _NOT_TRIGGERED.match(body):
        return _message(text, "not-triggered", _counted(found[1]))
    if groups := _TRIGGERED.findall(body):
        return _message(text, "triggered", [_growth(*group) for group in groups])
    return _prose(text, body)


def _scheduler(text: str, nodes: int, body: str) -> Message:
    filters, *rest = _AFTER_FILTERS.split(body, maxsplit=1)
    preemption = "".join(rest).rstrip(". ")
    if inner := _SCHEDULER.match(preemption):
        preemption = inner[2]
    first, second = (_message(text, "scheduler", _counted(part)) for part in (filters, preemption))
    return first._replace(nodes=nodes, preemption=second.reasons, unparsed=first.unparsed + second.unparsed)


def _counted(histogram: str) -> Iterator[Reason]:
    # A reason may hold commas, so only one beside a count separates two.
    for entry in filter(None, re.split(r", (?=\d+ )|(?<=\d\)), ", histogram.rstrip(". "))):
        found = _COUNT_FIRST.fullmatch(entry) or _COUNT_LAST.fullmatch(entry)
        yield _reason(found["words"], int(found["count"])) if found else _reason(entry)


def _growth(group: str, before: str, after: str) -> Reason:
    words = f"{group} {before}->{after}"
    return Reason("scale-up", "autoscaler-scaling-up", words, int(after) - int(before), group)


def _prose(text: str, body: str) -> Message:
    """Karpenter's list of errors, or a single sentence from anyone."""
    whole = _reason(body)
    if whole.name == "quota":
        return Message(text, "quota", (whole,))
    if whole.name == "nominated":
        return Message(text, "nominated", (whole,))
    prefix = _KARPENTER.match(body)
    reasons = [_pool_reason(part) for part in body[prefix.end() if prefix else 0 :].split("; ") if part]
    known = [reason for reason in reasons if reason.name]
    if not known:
        return Message(text, "karpenter" if prefix else "other", unparsed=(body,) if body else ())
    return _message(text, "karpenter" if prefix or known[0].pool else _author(known[0]), reasons)


def _author(reason: Reason) -> Form:
    return next((wording.form for wording in PATTERNS if wording.pattern.search(reason.text)), "other")


def _pool_reason(part: str) -> Reason:
    found = _POOL.match(part)
    reason = _reason(part[found.end() :] if found and found[1] else part)
    return replace(reason, text=part, pool=found[1] or found[2] or "") if found else reason


def _reason(text: str, count: int | None = None) -> Reason:
    for wording in PATTERNS:
        if found := wording.pattern.search(text):
            subject = next(filter(None, found.groups()), "")
            code = _taint_code(subject) if wording.name == "taint" else wording.code
            return Reason(wording.name, code, text, count, subject)
    return Reason("", "", text, count)


def _taint_code(key: str) -> str:
    if key == CORDON.key:
        return "node-cordoned"
    return "node-unhealthy" if Taint(key).marks_failure else "untolerated-taint"


def _message(text: str, form: Form, parts: Iterable[Reason]) -> Message:
    reasons = list(parts)
    unparsed = (f"{r.count} {r.text}" if r.count is not None else r.text for r in reasons if not r.name)
    return Message(text, form, tuple(reason for reason in reasons if reason.name), tuple(unparsed))
