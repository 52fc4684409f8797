"""Reads one JSON document: a list, an object, a version, an IAM role or a Prometheus answer."""

from typing import Any

import msgspec
from msgspec import Raw, field

from vacancy.cluster.autoscaling import IamRole
from vacancy.cluster.meta import Metadata
from vacancy.intake import objects, series, stored
from vacancy.intake.findings import Findings, Listing
from vacancy.intake.objects import Malformed

Buffer = bytes | memoryview | Raw


class _Outline(msgspec.Struct, rename="camel"):
    """Enough of any JSON object to tell what it is."""

    kind: Any = None
    api_version: Any = None
    metadata: Any = None
    items: list[Raw] | dict[str, Raw] | str | None = None
    vacancy: Raw = Raw()
    server_version: Any = None
    data: Raw = Raw()
    status: Raw = Raw()
    role: Any = field(default=None, name="Role")


def read_document(document: Buffer, found: Findings) -> None:
    outline = msgspec.json.decode(document, type=_Outline | list[Raw] | str | float | bool | None)
    if isinstance(outline, list):
        _read_array(outline, found)
    elif not isinstance(outline, _Outline):
        return
    elif str(outline.kind).endswith("List") or (outline.kind is None and isinstance(outline.items, list)):
        _read_list(outline, found)
    elif outline.kind:
        found.loose += filter(None, [objects.decode(bytes(document))])
    elif isinstance(outline.server_version, dict):
        found.server_version = str(outline.server_version.get("gitVersion", ""))
    elif isinstance(outline.role, dict):
        found.loose.append(_iam_role(outline.role))
    elif bytes(outline.status) == b'"success"' and outline.data:
        found.listings.append(Listing(list(series.from_matrix(document))))


def _read_array(items: list[Raw], found: Findings) -> None:
    if decoded := [item for raw in items if (item := objects.decode(raw))]:
        found.listings.append(Listing(decoded))


def _read_list(outline: _Outline, found: Findings) -> None:
    if outline.vacancy:
        _read_record(msgspec.json.decode(outline.vacancy, type=stored.Record), found)
    kind = objects.kind_of(str(outline.kind).removesuffix("List"), str(outline.api_version or ""))
    items = [item for raw in outline.items or () if (item := objects.decode(raw, kind))]
    cut_short = isinstance(outline.metadata, dict) and bool(outline.metadata.get("continue"))
    found.listings.append(Listing(items, kind.name if kind else "", cut_short))


def _read_record(record: stored.Record, found: Findings) -> None:
    if record.format > stored.FORMAT:
        raise Malformed(f"a later release of Vacancy wrote it (format {record.format}); upgrade to read it")
    found.declared |= record.coverage
    found.listed_in |= record.listed_in
    found.server_version, found.captured_at = record.server_version, record.captured_at
    found.gaps += record.gaps


def _iam_role(role: dict[str, Any]) -> IamRole:
    name, arn = str(role.get("RoleName", "")), str(role.get("Arn", ""))
    return IamRole("vacancy/v1", Metadata(name), arn, role.get("AssumeRolePolicyDocument") or {})
