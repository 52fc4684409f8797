"""JSON patches that fail if the object is no longer as it was seen."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.reference import ObjectRef
from vacancy.cluster.serial import to_json
from vacancy.cluster.snapshot import Snapshot
from vacancy.fixes.fix import Edit, Fix, ObjectPatch
from vacancy.fixes.managers import Manager, managers_of
from vacancy.simulate.changes import AnyChange
from vacancy.simulate.edits import edited_object

# A patch finds a list's element by position, so it also asserts which element that is.
_IDENTIFIERS = ("name", "topologyKey")
_OWN = "vacancy"


def edits_of(item: Resource, changes: Sequence[AnyChange]) -> list[Edit]:
    """The fields of the object that the simulator edits for these changes."""
    return edits_between(item, reduce(edited_object, changes, item))


def edits_between(before: Resource, after: Resource) -> list[Edit]:
    return list(_differences((), before, after))


def _differences(path: tuple[str | int, ...], old: object, new: object) -> Iterator[Edit]:
    if old == new:
        return
    if isinstance(old, Struct) and isinstance(new, Struct):
        for key, before, after in zip(old.__struct_encode_fields__, astuple(old), astuple(new), strict=True):
            if key in _IDENTIFIERS and isinstance(path[-1], int) and before and before == after:
                yield Edit((*path, key), before, before)
            yield from _differences((*path, key), before, after)
    elif isinstance(old, dict) and isinstance(new, dict) and old and new:
        for key in old | new:
            yield from _differences((*path, key), old.get(key), new.get(key))
    elif isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences((*path, index), *pair)
    elif (edit := Edit(path, _written(old), _written(new))).old != edit.new:
        yield edit


def _written(value: object) -> object:
    """The API server leaves out an empty string, list or map."""
    return None if value in ((), {}, "") else value


def with_changes(fix: Fix, item: Resource, snapshot: Snapshot) -> Fix:
    """The fix, with the commands that make its `changes` to this object."""
    return with_patch(fix, item, edits_of(item, fix.changes), snapshot)


def with_patch(fix: Fix, item: Resource, edits: Sequence[Edit], snapshot: Snapshot) -> Fix:
    """The fix, with the commands that make these edits and take them back, whoever manages the object."""
    managers, back = managers_of(item, snapshot), [each.reversed() for each in reversed(edits)]
    do, undo = (disowned(patch_command(item, each), item, managers) for each in (edits, back))
    fix = replace(fix, patches=[*fix.patches, ObjectPatch(item.ref, list(edits))])
    return with_commands(fix, item, do, undo, managers)


def with_commands(
    fix: Fix, item: Resource, do: list[str], undo: list[str], managers: Sequence[Manager]
) -> Fix:
    """The fix, with commands that change the object, once its managers have been paused."""
    if edit := next((manager.edit for manager in managers if manager.edit), ""):
        do, undo = [edit], []
    return replace(
        fix,
        objects=list(dict.fromkeys([*fix.objects, item.ref])),
        managers=[*fix.managers, *managers],
        commands=[*fix.commands, *filter(None, (each.pause for each in managers)), *do],
        undo=[*undo, *filter(None, (each.resume for each in reversed(managers))), *fix.undo],
        unsimulated=[*fix.unsimulated, *(manager.reverts for manager in managers[-1:])],
        temporary=fix.temporary or bool(managers),
    )


def disowned(patch: str, item: Resource, managers: Sequence[Manager]) -> list[str]:
    """A `kubectl patch` command, made so that it does not break the object's next Helm upgrade."""
    if not any(manager.helm_release for manager in managers):
        return [patch]
    # Helm 4 applies on the server, and refuses to upgrade a field that someone else has set. So the patch
    # is made under a name of its own, and a second command takes that name off the object's record.
    path = "/metadata/managedFields/{{$i}}"
    removal = [{"op": "test", "path": f"{path}/manager", "value": _OWN}, {"op": "remove", "path": path}]
    template = (
        f'[{{{{range $i, $e := .metadata.managedFields}}}}{{{{if eq $e.manager "{_OWN}"}}}}'
        f"{to_json(removal).decode()[1:-1]}{{{{end}}}}{{{{end}}}}]"
    )
    target, namespace = _target(item), item.namespace
    lookup = kubectl(
        "get", target, "--show-managed-fields", "-o", f"go-template={template}", namespace=namespace
    )
    disown = f'{kubectl("patch", target, "--type=json", "-p", namespace=namespace)} "$({lookup})"'
    return [f"{patch} --field-manager={_OWN}", disown]


def patch_command(item: Resource, edits: Sequence[Edit], *options: str) -> str:
    text = to_json([operation for edit in edits for operation in _operations(edit)]).decode()
    return kubectl("patch", _target(item), "--type=json", "-p", text, *options, namespace=item.namespace)


def spec_path(holder: ObjectRef) -> tuple[str, ...]:
    """Where an object keeps its pods' spec."""
    if holder.kind == "CronJob":
        return ("spec", "jobTemplate", "spec", "template", "spec")
    return ("spec",) if holder.kind == "Pod" else ("spec", "template", "spec")


def strategic_patch(workload: ObjectRef, pod_spec: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The patch that merges these fields into its pods' spec, and the command that applies it."""
    body = reduce(lambda inner, key: {key: inner}, reversed(spec_path(workload)), pod_spec)
    target = f"{workload.kind.lower()}/{workload.name}"
    return body, kubectl("patch", target, "-p", to_json(body).decode(), namespace=workload.namespace)


def _target(item: Resource) -> str:
    kind = KINDS[item.qualified_kind]
    # A custom resource's short name may belong to several groups.
    custom = "." in kind.group and kind.group != "storage.k8s.io"
    return f"{kind.resource if custom else kind.kind.lower()}/{item.name}"


def _operations(edit: Edit) -> Iterator[dict[str, object]]:
    path = "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in edit.path)
    # A list's next position cannot be tested.
    if edit.old is not None or not isinstance(edit.path[-1], int):
        yield {"op": "test", "path": path, "value": edit.old}
    if edit.new is None and edit.old is not None:
        yield {"op": "remove", "path": path}
    elif edit.new != edit.old:
        yield {"op": "add" if edit.old is None else "replace", "path": path, "value": edit.new}
