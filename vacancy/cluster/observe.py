"""Evidence read from the object itself, so that an observed value cannot differ from the snapshot's."""

import re
from datetime import datetime
from functools import cache

import msgspec

from vacancy.cluster.evidence import Basis, Evidence
from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.reference import ObjectRef

Step = str | int
_PLAIN = re.compile(r"[\w-]+")


def observe(item: Resource, field: str, *further: Step) -> Evidence:
    """`field` is dotted, as in the manifest. `further` adds indexes, and keys that may hold dots."""
    steps = (*field.split("."), *further)
    value: object = item
    for step in steps:
        value = _child(value, step)
    path = "".join(map(_written, steps)).removeprefix(".")
    query = "".join(
        f"[{step}]" if isinstance(step, int) else "." + step.replace(".", r"\.") for step in steps
    )
    return Evidence(item.ref, path, _text(value), "observed", show(item.ref, "-o", f"jsonpath={{{query}}}"))


def derived(
    ref: ObjectRef, what: str, value: str, basis: Basis = "simulated", verb: str = "describe"
) -> Evidence:
    """A figure that no single field holds, such as a node's free CPU."""
    return Evidence(ref, what, value, basis, show(ref, verb=verb))


def show(ref: str, *options: str, verb: str = "get") -> str:
    """The kubectl line that prints an object, or all of a kind if `ref` is only the kind's name."""
    target = ObjectRef(ref)
    kind = KINDS.get(target.qualified_kind)
    if kind and not kind.plural:
        return ""
    resource = kind.resource if kind else target.qualified_kind.lower()
    scope = [target.name] if target.key else ["--all-namespaces"] if kind and kind.namespaced else []
    return kubectl(verb, resource, *scope, *options, namespace=target.namespace)


def _child(parent: object, step: Step) -> object:
    if isinstance(parent, msgspec.Struct):
        return getattr(parent, _attributes(type(parent))[str(step)])
    return parent[step]  # type: ignore[index]


@cache
def _attributes(struct: type[msgspec.Struct]) -> dict[str, str]:
    return dict(zip(struct.__struct_encode_fields__, struct.__struct_fields__, strict=True))


def _written(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if _PLAIN.fullmatch(step) else f'["{step}"]'


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    encoded = msgspec.json.encode(value).decode()
    return encoded.strip('"') if isinstance(value, datetime) else encoded
