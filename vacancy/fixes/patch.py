"""JSON patches that fail if the object is no longer as it was seen."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from vacancy.cluster.kinds import KINDS
from vacancy.cluster.kubectl import kubectl
from vacancy.cluster.meta import Resource
from vacancy.cluster.serial import to_json
from vacancy.cluster.snapshot import Snapshot
from vacancy.fixes.fix import Fix
from vacancy.simulate.changes import AnyChange
from vacancy.simulate.edits import edited_object

# A patch finds a list's element by position, so it also asserts which element that is.
_IDENTIFIERS = ("name", "topologyKey")


class Edit(NamedTuple):
    """None stands for an absent field. With `new` equal to `old`, it only asserts."""

    path: tuple[str | int, ...]
    old: object
    new: object

    def reversed(self) -> "Edit":
        return Edit(self.path, self.new, self.old)


def edits_of(item: Resource, changes: Sequence[AnyChange]) -> list[Edit]:
    """The fields of the object that the simulator edits for these changes."""
    return list(_differences((), item, reduce(edited_object, changes, item)))


def _differences(path: tuple[str | int, ...], old: object, new: object) -> Iterator[Edit]:
    if old == new:
        return
    if isinstance(old, Struct) and isinstance(new, Struct):
        for key, before, after in zip(old.__struct_encode_fields__, astuple(old), astuple(new), strict=True):
            if key in _IDENTIFIERS and before and before == after:
                yield Edit((*path, key), before, before)
            yield from _differences((*path, key), before, after)
    elif isinstance(old, dict) and isinstance(new, dict) and old:
        for key in old | new:
            yield from _differences((*path, key), old.get(key), new.get(key))
    elif isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences((*path, index), *pair)
    elif (edit := Edit(path, _written(old), _written(new))).old != edit.new:
        yield edit


def _written(value: object) -> object:
    """The API server leaves out an empty list or map."""
    return None if value in ((), {}) else value


def with_changes(fix: Fix, item: Resource, snapshot: Snapshot) -> Fix:
    """The fix, with the commands that make its `changes` to this object."""
    return with_patch(fix, item, edits_of(item, fix.changes), snapshot)


def with_patch(fix: Fix, item: Resource, edits: Sequence[Edit], snapshot: Snapshot) -> Fix:
    """The fix, with the commands that make these edits and take them back."""
    return replace(
        fix,
        objects=[*fix.objects, item.ref],
        commands=[*fix.commands, patch_command(item, edits)],
        undo=[patch_command(item, [edit.reversed() for edit in reversed(edits)]), *fix.undo],
        warning=helm_warning(item),
    )


def patch_command(item: Resource, edits: Sequence[Edit], *options: str) -> str:
    text = to_json([operation for edit in edits for operation in _operations(edit)]).decode()
    kind = KINDS[type(item).__name__]
    # A custom resource's short name may belong to several groups.
    target = f"{kind.resource if 'karpenter' in kind.group else kind.name.lower()}/{item.name}"
    return kubectl("patch", target, "--type=json", "-p", text, *options, namespace=item.namespace)


def _operations(edit: Edit) -> Iterator[dict[str, object]]:
    path = "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in edit.path)
    yield {"op": "test", "path": path, "value": edit.old}
    if edit.new is None and edit.old is not None:
        yield {"op": "remove", "path": path}
    elif edit.new != edit.old:
        yield {"op": "add" if edit.old is None else "replace", "path": path, "value": edit.new}


def helm_warning(item: Resource) -> str:
    release = item.metadata.annotations.helm_release
    if not release and item.labels.get("app.kubernetes.io/managed-by") != "Helm":
        return ""
    which = f"Helm release {release}" if release else "its Helm release"
    return f"The next upgrade of {which} reverts this unless its values change too."
