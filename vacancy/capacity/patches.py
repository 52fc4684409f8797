"""Recommendations as strategic merge patches, or as a diff where something else applies the manifest."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from vacancy.capacity.advice import RequestAdvice, Sizing
from vacancy.cluster.quantity import canonical
from vacancy.cluster.wording import listed
from vacancy.fixes.diff import edit_lines, yaml_diff
from vacancy.fixes.fix import Edit, ObjectPatch
from vacancy.fixes.patch import spec_path, strategic_patch

# A Job's template is immutable, and a custom resource takes no strategic merge patch.
_PATCHABLE = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "CronJob")


class Patch(Struct):
    workload: str
    patch: dict[str, Any]
    command: str
    edits: list[str] = []  # such as "cpu: 1 → 115m"
    managed_by: list[str] = []  # if any, they would revert the command, so make the diff in their source
    diff: str = ""  # only where it is managed

    @property
    def instruction(self) -> str:
        return f"Managed by {listed(self.managed_by)}, which would revert a patch. Make this change there:"


def patch_for(sizing: Sizing) -> Patch | None:
    ref = sizing.workload
    if ref.qualified_kind not in _PATCHABLE or not (containers := _containers(sizing)):
        return None
    body, command = strategic_patch(ref, containers)
    edited = ObjectPatch(ref, list(_edits(sizing, spec_path(ref))))
    diff = yaml_diff(edited) if sizing.managed_by else ""
    return Patch(ref, body, command, edit_lines(edited), sizing.managed_by, diff)


def script(patches: Iterable[Patch]) -> str:
    warning = (
        "# Each command restarts one workload's pods. Set VACANCY_CONTEXT to the cluster's kubectl context."
    )
    return "\n".join(
        ["#!/bin/sh", warning, "set -e", *(line for patch in patches for line in _lines(patch)), ""]
    )


def _lines(patch: Patch) -> Iterator[str]:
    remarks = [patch.instruction, patch.diff] if patch.managed_by else patch.edits
    # Names come from the cluster, so every line of them is commented out.
    yield from (f"# {line}" for remark in remarks for line in remark.splitlines())
    if not patch.managed_by:
        yield patch.command


def _containers(sizing: Sizing) -> dict[str, Any]:
    fields, spec = {advice.container: _field(advice) for advice in sizing.advice}, dict[str, Any]()
    for name, quantities in sizing.requests().items():
        spec.setdefault(fields[name], []).append({"name": name, "resources": {"requests": quantities}})
    return spec


def _edits(sizing: Sizing, path: tuple[str, ...]) -> Iterator[Edit]:
    requests = sizing.requests()
    for each in sizing.advice:
        if new := requests.get(each.container, {}).get(each.resource):
            container: tuple[str | int, ...] = (*path, _field(each), list(requests).index(each.container))
            old = canonical(each.resource, each.current) if each.current else None
            yield Edit((*container, "name"), each.container, each.container)
            yield Edit((*container, "resources", "requests", each.resource), old, new)


def _field(advice: RequestAdvice) -> str:
    return "initContainers" if advice.sidecar else "containers"
