"""Reads one JSON document: a list, an object, a version, an IAM role or a usage report."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, field

from vacancy.cluster.autoscaling import IamRole
from vacancy.cluster.kinds import Kind
from vacancy.cluster.managers import CustomObject
from vacancy.cluster.meta import Resource
from vacancy.intake import kubelet, layouts, objects, series, stored
from vacancy.intake.batches import LongList
from vacancy.intake.findings import Findings, Listing
from vacancy.intake.limits import MAX_OBJECT_BYTES
from vacancy.intake.objects import AnyResource, Malformed, Unparsable
from vacancy.intake.sharing import share

Buffer = bytes | memoryview | Raw


class _Outline(msgspec.Struct, rename="camel"):
    """Enough of any JSON object to tell what it is."""

    kind: Any = None
    api_version: Any = None
    metadata: Any = None
    items: list[Raw] | None = None
    vacancy: Raw = Raw()
    server_version: Any = None  # kubectl version
    info: Any = None  # a support bundle's version
    git_version: Any = None  # the /version endpoint
    node: Any = None  # a kubelet's summary
    status: Raw = Raw()
    role: Any = field(default=None, name="Role")


_PLAIN_ITEMS = msgspec.json.Decoder(list[AnyResource])
_RAW_ITEMS = msgspec.json.Decoder(list[Raw])
_ANY = msgspec.json.Decoder(_Outline | list[Raw])


def read_document(document: Buffer, found: Findings) -> None:
    try:
        if not _read_long_list(memoryview(document), found):
            _read_any(document, found)
    except msgspec.ValidationError as error:
        raise Unparsable(str(error)) from error
    except RecursionError as error:
        raise Unparsable("it is nested too deeply") from error


def _read_long_list(document: memoryview, found: Findings) -> bool:
    """False leaves it to be read whole, which also gives a syntax error its true position."""
    if not (long := LongList.of(document)):
        return False
    items: list[Resource] = []

    def read_batch(batch: bytes) -> None:
        items.extend(decoded := _decode_batch(batch, kind, found))
        share(decoded)

    try:
        kind = _kind_listed(msgspec.json.decode(long.emptied, type=_Outline), found)
        if not (rest := long.consume(read_batch)):
            return False
        outline = msgspec.json.decode(rest, type=_Outline)
    except msgspec.DecodeError:
        return False
    _read_list(outline, items, found)
    return True


def _decode_batch(batch: bytes, kind: Kind | None, found: Findings) -> list[Resource]:
    """One pass, in half the time, if the items are all sound and of known kinds."""
    with suppress(msgspec.ValidationError):
        if len(batch) <= MAX_OBJECT_BYTES and objects.need_no_care(items := _PLAIN_ITEMS.decode(batch)):
            return items
    return _decode_items(_RAW_ITEMS.decode(batch), kind, found)


def _read_any(document: Buffer, found: Findings) -> None:
    try:
        outline = _ANY.decode(document)
    except msgspec.ValidationError:  # some other program's JSON
        return
    if isinstance(outline, list):
        _read_array(outline, found)
    elif outline.items is not None or str(outline.kind).endswith("List"):
        _read_list(outline, [], found)
    elif outline.kind or isinstance(outline.metadata, dict):
        found.loose += _decode_items([Raw(bytes(document).strip())], None, found, nested=False)
    elif version := _version(outline):
        found.server_version = version
    elif isinstance(outline.role, dict):
        found.loose.append(_iam_role(outline.role))
    elif isinstance(outline.node, dict) and "nodeName" in outline.node:
        found.loose += kubelet.usage(document)
    elif bytes(outline.status) == b'"success"' and (usage := series.from_matrix(document)):
        found.listings.append(Listing(list(usage)))


def _decode_items(raws: list[Raw], kind: Kind | None, found: Findings, nested: bool = True) -> list[Resource]:
    items = []
    for raw in raws:
        if item := objects.decode(raw, kind):
            items.append(item)
        elif custom := objects.unmodelled(raw):
            found.unmodelled.append(custom)
        elif nested and b'List"' in bytes(raw):  # lists gathered into one, as by `jq -s`
            read_document(raw, found)
    return items


def _read_array(array: list[Raw], found: Findings) -> None:
    kind = layouts.unstated_kind(found.file)
    if (items := _decode_items(array, kind, found)) or (kind and not array):
        found.listings.append(Listing(items, kind.name if kind else ""))


def _kind_listed(outline: _Outline, found: Findings) -> Kind | None:
    if not outline.kind:
        return layouts.unstated_kind(found.file)
    return objects.kind_of(str(outline.kind).removesuffix("List"), str(outline.api_version or ""))


def _read_list(outline: _Outline, earlier: list[Resource], found: Findings) -> None:
    """`earlier` are the items that were cut from its start."""
    kind = _kind_listed(outline, found)
    if not kind and outline.kind not in (None, "", "List"):
        found.unmodelled += filter(None, map(objects.unmodelled, outline.items or ()))
        return
    items = earlier + _decode_items(outline.items or [], kind, found)
    if outline.kind is None and outline.api_version:
        # kubectl writes the kind after the items, and YAML that stops early is still valid YAML.
        raise Malformed("it is cut short: the list stops before its closing `kind: List`")
    if outline.vacancy:
        _read_record(outline.vacancy, found)
        found.unmodelled += [item for item in items if type(item) is CustomObject]
        items = [item for item in items if type(item) is not CustomObject]
    cut_short = isinstance(outline.metadata, dict) and bool(outline.metadata.get("continue"))
    if items or kind or outline.kind:
        found.listings.append(Listing(items, kind.name if kind else "", cut_short))


def _read_record(raw: Raw, found: Findings) -> None:
    if (number := msgspec.json.decode(raw, type=stored.Format).format) > stored.FORMAT:
        raise Malformed(f"a later release of Vacancy wrote it (format {number}); upgrade to read it")
    record = msgspec.json.decode(raw, type=stored.Record)
    found.declared |= record.coverage
    found.listed_in |= record.listed_in
    found.server_version, found.captured_at = record.server_version, record.captured_at
    found.gaps += record.gaps


def _version(outline: _Outline) -> str:
    holders = (outline.server_version, outline.info, {"gitVersion": outline.git_version})
    versions = (holder.get("gitVersion") for holder in holders if isinstance(holder, dict))
    return next((version for version in versions if isinstance(version, str)), "")


def _iam_role(role: dict[str, Any]) -> IamRole:
    policy = role.get("AssumeRolePolicyDocument")
    fields = {"metadata": {"name": role.get("RoleName")}, "arn": role.get("Arn"), "trustPolicy": policy}
    return objects.build(IamRole, fields)
