"""Tolerations, selectors and spread constraints, as describe words them."""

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
    key, when, skew, selected = parts.groups()
    return {
        "topologyKey": key,
        "whenUnsatisfiable": when,
        "maxSkew": int(skew),
        "labelSelector": selector(selected or ""),
    }


def selector(text: str) -> dict[str, Any] | None:
    clauses = _CLAUSE.findall(text.removeprefix("<none>"))
    labels = {key: value for _, key, sign, value, *_ in clauses if sign in ("=", "==")}
    others = [_clause(*clause) for clause in clauses if clause[2] not in ("=", "==")]
    return {"matchLabels": labels, "matchExpressions": others} if text else None


def pairs(text: str) -> dict[str, str]:
    """Reads `a=1,b=2`."""
    return {key: value for key, _, value in (pair.partition("=") for pair in text.split(",") if pair)}


def _clause(negated: str, key: str, sign: str, value: str, word: str, values: str) -> dict[str, Any]:
    if sign:
        return {"key": key, "operator": "NotIn", "values": [value]}
    if word:
        return {"key": key, "operator": "NotIn" if word == "notin" else "In", "values": values.split(",")}
    return {"key": key, "operator": "DoesNotExist" if negated else "Exists"}
