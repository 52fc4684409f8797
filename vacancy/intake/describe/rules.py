"""Tolerations and spread constraints, as describe words them."""

import re
from typing import Any

from vacancy.intake.objects import Malformed

_TOLERATION = re.compile(
    r"(?P<key>[^\s=:]*)(?:=(?P<value>[^\s:]*))?(?::(?P<effect>\w*))?"
    r"(?P<exists> op=Exists)?(?: for (?P<seconds>-?\d{1,18})s)?"
)
_SPREAD = re.compile(r"([^\s:]+):(\w+) when max skew (\d{1,9}) is exceeded(?: for selector (.*))?")
_CLAUSE = re.compile(r"(!?)([\w./-]+)(?:(!=|==?)([\w.-]*)| (in|notin) \(([^)]*)\))?")


def toleration(text: str) -> dict[str, Any]:
    parts = _TOLERATION.fullmatch(f" {text}" if text.startswith("op=Exists") else text)
    if not parts:
        raise Malformed(f"{text[:80]!r} is not a toleration as kubectl describe prints one")
    # An empty key is valid only with Exists, which older kubectl does not print.
    operator = "Exists" if parts["exists"] or not parts["key"] else "Equal"
    seconds = int(parts["seconds"]) if parts["seconds"] else None
    return {**parts.groupdict(), "operator": operator, "tolerationSeconds": seconds}


def spread(text: str) -> dict[str, Any]:
    parts = _SPREAD.fullmatch(text)
    if not parts:
        raise Malformed(f"{text[:80]!r} is not a spread constraint as kubectl describe prints one")
    key, when, skew, selector = parts.groups()
    clauses = [_clause(*each) for each in _CLAUSE.findall((selector or "").removeprefix("<none>"))]
    return {
        "topologyKey": key,
        "whenUnsatisfiable": when,
        "maxSkew": int(skew),
        "labelSelector": {"matchExpressions": clauses} if selector else None,
    }


def _clause(negated: str, key: str, sign: str, value: str, word: str, values: str) -> dict[str, Any]:
    if sign:
        return {"key": key, "operator": "NotIn" if sign == "!=" else "In", "values": [value]}
    if word:
        return {"key": key, "operator": "NotIn" if word == "notin" else "In", "values": values.split(",")}
    return {"key": key, "operator": "DoesNotExist" if negated else "Exists"}
