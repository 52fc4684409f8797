"""Decodes one Kubernetes object into its struct, which keeps only the allowlisted fields."""

import gc
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Union, cast

import msgspec
from msgspec import Raw
from msgspec.structs import force_setattr

from vacancy.cluster.autoscaling import ConfigMap
from vacancy.cluster.kinds import KINDS, Kind, qualify
from vacancy.cluster.managers import BareStatus, CustomObject
from vacancy.cluster.meta import Fields, Metadata, Reference, Resource
from vacancy.cluster.snapshot import R
from vacancy.intake.limits import MAX_OBJECT_BYTES
from vacancy.intake.unstated import kind_by_shape

if TYPE_CHECKING:
    AnyResource = Resource
else:
    AnyResource = Union[tuple(kind.type for kind in KINDS.values())]  # noqa: UP007

_BY_LOWER_CASE = {name.lower(): kind for name, kind in KINDS.items()}
_BOUNDS = (
    (r"Expected `(?:object|array)` of length <= (\d+)", r"more than the limit of \1 entries"),
    (r"Expected `str` of length <= (\d+)", r"text of more than \1 characters, which the API server refuses"),
    (r"Expected `int` <= (\d+)", r"a number above \1, which the API server refuses"),
    (r"Expected `int` >= (-\d+)", r"a number below \1, which the API server refuses"),
)


class Malformed(Exception):
    """Why a file cannot be used. The reader puts the file's name in front."""


class Unparsable(Malformed):
    """A syntax error, which matters only if the file was meant to hold Kubernetes objects."""


class _Identity(msgspec.Struct, rename="camel"):
    kind: Any = None
    api_version: Any = None


class _Unmodelled(Fields):
    kind: str
    api_version: str
    metadata: Metadata
    status: Raw = Raw()


@contextmanager
def collection_paused() -> Iterator[None]:
    """The garbage collector would rescan millions of fresh objects, none of them garbage."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@cache
def kind_of(name: str, api_version: str) -> Kind | None:
    """Names are reused across API groups: Longhorn has a Node, and Knative a Service."""
    kind = KINDS.get(qualify(name, api_version))
    return None if kind and kind.group and api_version and "/" not in api_version else kind


def decode(raw: Raw | bytes, listed: Kind | None = None) -> Resource | None:
    """None for an object that snapshots do not keep. `listed` is the kind that its list declares."""
    try:
        item: Resource | None = _decoder(listed).decode(raw)
    except msgspec.ValidationError:
        item = None
    if item is None or not item.metadata.name or not _serves(type(item), item.api_version):
        item = _decode_with_care(raw, listed)
    if item and listed and not item.api_version:
        force_setattr(item, "api_version", listed.api_version)
    if item and len(raw) > MAX_OBJECT_BYTES:
        _refuse_oversize(item)
    return item if item and _kept(item) else None


def _refuse_oversize(item: Resource) -> None:
    """Indentation and dropped fields do not count, so only what is kept is measured."""
    if KINDS[item.qualified_kind].plural and len(msgspec.json.encode(item)) > MAX_OBJECT_BYTES:
        limit = f"{MAX_OBJECT_BYTES // 2**20} MiB"
        raise Malformed(f"{item.qualified_kind} {item.key} is larger than the API server's limit of {limit}")


def unmodelled(raw: Raw) -> CustomObject | None:
    """The slim record of an object that `decode` passed over, if its kind could own workloads."""
    try:
        item = msgspec.json.decode(raw, type=_Unmodelled)
    except msgspec.ValidationError:
        return None
    built_in = "." not in (group := item.api_version.rpartition("/")[0]) or group.endswith(".k8s.io")
    if not item.metadata.name or (built_in and item.kind != "ReplicationController"):
        return None
    status = BareStatus()
    with suppress(msgspec.DecodeError):  # an operator's status can have any shape
        status = msgspec.json.decode(item.status, type=BareStatus)
    return CustomObject(
        "vacancy/v1", item.metadata, Reference(item.kind, api_version=item.api_version), status
    )


def need_no_care(items: list[Resource]) -> bool:
    """Whether `decode` would have given each of these just as it is. It judges each kind once."""
    kinds = set(zip(map(type, items), map(attrgetter("api_version"), items), strict=True))
    plain = (version and struct is not ConfigMap and _serves(struct, version) for struct, version in kinds)
    return all(plain) and all(map(attrgetter("metadata.name"), items))


@cache
def _serves(struct: type[Resource], api_version: str) -> bool:
    """One pass chooses the struct by `kind` alone, so another group's namesake gets the wrong one."""
    kind = kind_of(struct.qualified_kind, api_version)
    return kind is not None and kind.type is struct


def _kept(item: Resource) -> bool:
    if not item.api_version:
        force_setattr(item, "api_version", KINDS[item.qualified_kind].api_version)
    return type(item) is not ConfigMap or bool(item.data.status)


def build(kind: type[R], fields: dict[str, Any]) -> R:
    """An object from Kubernetes-shaped fields, checked and redacted like any other."""
    fields = {"apiVersion": KINDS[kind.qualified_kind].api_version, "kind": kind.qualified_kind, **fields}
    return cast(R, decode(msgspec.json.encode(fields)))


@cache
def _decoder(kind: Kind | None) -> msgspec.json.Decoder[Resource]:
    return msgspec.json.Decoder(kind.type if kind else AnyResource)


def _decode_with_care(raw: Raw | bytes, listed: Kind | None) -> Resource | None:
    if not bytes(raw).startswith(b"{"):
        return None
    identity = msgspec.json.decode(raw, type=_Identity)
    if identity.kind:
        kind = kind_of(str(identity.kind), str(identity.api_version or ""))
    else:
        kind = listed or kind_by_shape(msgspec.json.decode(raw))
    if kind is None:
        _refuse_misspelling(identity)
        return None
    if kind.name != identity.kind:
        # Skips building every nested value, which is most of the cost for Kueue's thousands of Workloads.
        retagged = msgspec.json.decode(raw, type=dict[str, Raw]) | {"kind": kind.name}
        with suppress(msgspec.ValidationError):
            if (item := _decoder(kind).decode(msgspec.json.encode(retagged))).metadata.name:
                return item
    fields = _without_nulls(msgspec.json.decode(raw))
    label = _name(fields, kind)
    fields["kind"] = kind.name
    try:
        return _decoder(kind).decode(msgspec.json.encode(fields))
    except msgspec.ValidationError as error:
        raise Malformed(f"{label}: {_complaint(error)}") from error


def _complaint(error: msgspec.ValidationError) -> str:
    words = str(error).replace("`$.", "`").replace(" - at ", ", at ")
    for pattern, plainer in _BOUNDS:
        words = re.sub(pattern, plainer, words)
    return words


def _refuse_misspelling(identity: _Identity) -> None:
    """Skipped as an unknown kind, the object would be missing from the totals without a word."""
    word = unicodedata.normalize("NFKC", str(identity.kind)).casefold().strip(" .")
    meant = _BY_LOWER_CASE.get(word)
    if meant and identity.kind != meant.name and identity.api_version == meant.api_version:
        raise Malformed(f"kind {identity.kind!r} must be spelled {meant.name}")


def _name(fields: dict[str, Any], kind: Kind) -> str:
    """Names the object in a message. A manifest may leave its name for the server to generate."""
    metadata = fields.get("metadata")
    if not isinstance(metadata, dict) or not (name := metadata.get("name") or metadata.get("generateName")):
        raise Malformed(f"a {kind.name} has no metadata.name")
    metadata["name"] = name
    key = (str(metadata[part])[:100] for part in ("namespace", "name") if part in metadata)
    return f"{kind.name} {'/'.join(key)}"


def _without_nulls(value: Any) -> Any:
    """Kubernetes reads null as unset."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_without_nulls(each) for each in value if each is not None]
    return value
