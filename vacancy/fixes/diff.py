"""A patch as people read it: a line for each field, and a YAML diff for a pull request."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Any

from msgspec import Struct

from vacancy.cluster.placement import PREFERRED, REQUIRED, PodAffinityTerm, PreferredPods, SpreadConstraint
from vacancy.cluster.policy import ContainerPolicy
from vacancy.cluster.selectors import Taint, Toleration
from vacancy.cluster.serial import to_builtins, to_json
from vacancy.fixes.fix import Edit, ObjectPatch

_PLAIN = ("spec", "requests", "hard")  # their fields need no introduction
_SHORT = {REQUIRED: "required", PREFERRED: "preferred"}


def edit_lines(patch: ObjectPatch) -> list[str]:
    """Such as `cpu: 2500m → 500m`: a line for each container, named if there are several."""
    names = {edit.path[:-1]: f"{edit.old} " for edit in patch.edits if edit.old == edit.new}
    lines: dict[tuple[str | int, ...], list[str]] = {}
    for edit in (leaf for each in patch.edits for leaf in _leaves(each) if leaf.path[-1] != "image"):
        element = next((path for path in names if edit.path[: len(path)] == path), edit.path)
        lines.setdefault(element, []).append(f"{_field(edit)}: {_values(edit)}")
    return [names.get(key, "") * (len(names) > 1) + ", ".join(parts) for key, parts in lines.items()]


def _leaves(edit: Edit) -> Iterator[Edit]:
    if isinstance(edit.old or edit.new, dict):
        old, new = edit.old or {}, edit.new or {}
        for key in old | new:
            yield from _leaves(Edit((*edit.path, key), old.get(key), new.get(key)))
    elif edit.old != edit.new:
        yield edit


def _field(edit: Edit) -> str:
    parent, name = (_SHORT.get(str(part), part) for part in edit.path[-2:])
    if isinstance(name, int):
        return str(parent)
    return f"{name}" if parent in _PLAIN or isinstance(parent, int) else f"{parent}.{name}"


def _values(edit: Edit) -> str:
    old = edit.old or ()
    if isinstance(edit.new, tuple | list) and tuple(edit.new[: len(old)]) == tuple(old):
        return f"add {_short(edit.new[len(old) :])}"
    return f"{_short(edit.old)} → {_short(edit.new)}"


def _short(value: object) -> str:
    match value:
        case None:
            return "unset"
        case tuple() | list():
            return ", ".join(map(_short, value))
        case dict():
            return " ".join(map(_short, value.values()))
        case Toleration():
            return str(Taint(value.key, value.value, value.effect)).removesuffix(":")
        case ContainerPolicy():
            caps = ", ".join(f"{name} {size}" for name, size in value.max_allowed.items())
            return f"maxAllowed {caps} for {value.container_name}"
        case PreferredPods():
            return _short(value.pod_affinity_term)
        case PodAffinityTerm() | SpreadConstraint():
            return f"{value.label_selector} by {value.topology_key}"
        case Struct() if type(value).__str__ is object.__str__:
            return to_json(value).decode()
    return str(value)


def yaml_diff(patch: ObjectPatch) -> str:
    before = _document([(edit.path, edit.old) for edit in patch.edits])
    after = _document([(edit.path, edit.new) for edit in patch.edits])
    lines = list(unified_diff(before, after, n=len(before) + len(after), lineterm=""))[3:]
    return "\n".join([f"# {patch.object.kind} {patch.object.key}", *lines])


def _document(values: Sequence[tuple[tuple[str | int, ...], object]]) -> list[str]:
    root: dict[str | int, Any] = {}
    for (*parents, name), value in values:
        node = root
        for part in parents:
            node = node.setdefault(part, {})
        if value is not None:
            node[name] = to_builtins(value)
    import ryaml  # it imports PyYAML, a twentieth of a cold start

    text: str = ryaml.dumps(_with_lists(root))
    return [line.removesuffix(" {}") for line in text.splitlines()]


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    children = {key: _with_lists(value) for key, value in node.items()}
    return list(children.values()) if any(isinstance(key, int) for key in node) else children
