"""Label selectors, node selectors, taints and tolerations."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Generic, TypeVar

from vacancy.cluster.meta import FEW, ONE_PER_NODE, Fields, Int64, Labels, Name

T = TypeVar("T")
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


class Requirement(Fields):
    key: Name = ""
    operator: str = "In"
    values: Annotated[tuple[Name, ...], ONE_PER_NODE] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value (None: no such label) meets the requirement."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if len(self.values) == 1 and value is not None:
                if _INTEGER.fullmatch(value) and _INTEGER.fullmatch(self.values[0]):
                    difference = int(value) - int(self.values[0])
                    return difference > 0 if self.operator == "Gt" else difference < 0
        return False

    def __str__(self) -> str:
        values = ", ".join(self.values)
        single = len(self.values) == 1
        return {
            "In": f"{self.key}={values}" if single else f"{self.key} in ({values})",
            "NotIn": f"{self.key}!={values}" if single else f"{self.key} notin ({values})",
            "Exists": self.key,
            "DoesNotExist": f"!{self.key}",
            "Gt": f"{self.key}>{values}",
            "Lt": f"{self.key}<{values}",
        }.get(self.operator, f"{self.key} {self.operator} ({values})")


def equalities(labels: Mapping[str, str]) -> tuple[Requirement, ...]:
    return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())


class LabelSelector(Fields):
    """Empty, it matches everything. An absent selector, None, matches nothing."""

    match_labels: Labels = {}
    match_expressions: Annotated[tuple[Requirement, ...], FEW] = ()

    @property
    def empty(self) -> bool:
        return not (self.match_labels or self.match_expressions)

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return equalities(self.match_labels) + self.match_expressions

    @property
    def choices(self) -> list[tuple[str, Collection[str]]]:
        """Each label that a pod must have, with the values that it may take."""
        found: list[tuple[str, Collection[str]]] = [
            (key, (value,)) for key, value in self.match_labels.items()
        ]
        for each in self.match_expressions:
            found += [(each.key, dict.fromkeys(each.values))] if each.operator == "In" else []
        return found

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and (
            not self.match_expressions
            or all(each.accepts(labels.get(each.key)) for each in self.match_expressions)
        )

    def narrowed(self, keys: Iterable[str], labels: Labels, operator: str = "In") -> "LabelSelector":
        """Add a pod's own values for `keys`, as matchLabelKeys does."""
        added = tuple(Requirement(key, operator, (labels[key],)) for key in keys if key in labels)
        return LabelSelector(self.match_labels, tuple(dict.fromkeys(self.match_expressions + added)))

    def __str__(self) -> str:
        return ", ".join(map(str, self.requirements)) or "any labels"


class SelectorIndex(Generic[T]):
    """Things that have selectors, each filed under a label that a pod must have to match it."""

    def __init__(self) -> None:
        self._filed: dict[tuple[str, str] | None, list[T]] = {}

    def add(self, selector: LabelSelector | None, thing: T) -> None:
        if selector is None:
            return
        choices = [[(key, value) for value in values] for key, values in selector.choices]
        rarest = min(
            choices, key=lambda each: sum(len(self._filed.get(one, ())) for one in each), default=None
        )
        for label in [None] if rarest is None else rarest:
            self._filed.setdefault(label, []).append(thing)

    def candidates(self, labels: Labels) -> list[T]:
        """Every one that matches these labels, and perhaps some that do not."""
        filed = self._filed
        return [each for label in (None, *labels.items()) for each in filed.get(label, ())] if filed else []


class NodeSelectorTerm(Fields):
    match_expressions: Annotated[tuple[Requirement, ...], FEW] = ()
    match_fields: Annotated[tuple[Requirement, ...], FEW] = ()

    def __str__(self) -> str:
        return ", ".join(map(str, self.match_expressions + self.match_fields)) or "an empty term"


class NodeSelector(Fields):
    node_selector_terms: Annotated[tuple[NodeSelectorTerm, ...], ONE_PER_NODE] = ()

    def __str__(self) -> str:
        return " or ".join(map(str, self.node_selector_terms)) or "no terms"


def terms_of(required: NodeSelector | None) -> tuple[NodeSelectorTerm, ...]:
    return required.node_selector_terms if required else ()


class Taint(Fields):
    key: Name = ""
    value: Name = ""
    effect: str = ""

    @property
    def blocks(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")

    @property
    def marks_failure(self) -> bool:
        """Set by Kubernetes on a node that is not ready, unreachable or under pressure."""
        return self.key in _FAILURE_TAINTS

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_FAILURE_TAINTS = frozenset(
    {
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
        "node.kubernetes.io/memory-pressure",
        "node.kubernetes.io/disk-pressure",
        "node.kubernetes.io/pid-pressure",
        "node.kubernetes.io/network-unavailable",
        "node.kubernetes.io/out-of-service",
        "node.cloudprovider.kubernetes.io/shutdown",
    }
)


class Toleration(Fields):
    key: Name = ""
    operator: str = ""
    value: Name = ""
    effect: str = ""
    toleration_seconds: Int64 | None = None

    def __str__(self) -> str:
        return str(Taint(self.key, self.value, self.effect)).removesuffix(":")

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value))
        )
