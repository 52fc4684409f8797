"""Nodes as columns. A table never changes, so whatever is computed from it can be kept."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, cast

import numpy as np

from vacancy.cluster.memo import Memo
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.node import Node
from vacancy.cluster.quantity import amount
from vacancy.cluster.selectors import NodeSelector, NodeSelectorTerm, Requirement, Taint
from vacancy.fit.arrays import Ints, Key, Mask, ints, padded


@dataclass(frozen=True)
class Column(Generic[Key]):
    """One value per node, coded as a position in `values`, or -1 for none."""

    codes: Ints
    code_of: dict[Key, int]

    @cached_property
    def values(self) -> list[Key]:
        return list(self.code_of)

    @cached_property
    def present(self) -> Mask:
        return self.codes >= 0

    @cached_property
    def has_gaps(self) -> bool:
        return not self.present.all()

    @cached_property
    def unique(self) -> bool:
        """Whether no two nodes share a value, as with a hostname."""
        return len(self.code_of) == int(np.count_nonzero(self.present))

    def at(self, row: int) -> Key | None:
        return self.values[self.codes[row]] if self.codes[row] >= 0 else None

    def meeting(self, requirement: Requirement) -> Mask:
        named = self.values if requirement.operator in ("Gt", "Lt") else requirement.values
        accepted = np.full(len(self.code_of) + 1, requirement.operator in ("NotIn", "Exists"))
        accepted[-1] = requirement.accepts(None)
        for value in cast(Iterable[Any], named):
            if value in self.code_of:
                accepted[self.code_of[value]] = requirement.accepts(value)
        return accepted[self.codes]


class Nodes(Memo):
    """What it remembers must not depend on which nodes are present; `of_present` holds what does."""

    def __init__(self, items: Sequence[Node]) -> None:
        super().__init__()
        self.items = list(items)
        self.names = [node.name for node in items]
        self.row = {name: row for row, name in enumerate(self.names)}
        # A removed node keeps its row, so that rows mean the same before and after a change.
        self.present: Mask = np.ones(len(items), np.bool_)
        self.all_present = True
        self._labels = set[str]().union(*(node.metadata.labels for node in items))
        self._origin: Nodes | None = None
        self._latest: tuple[Hashable, Nodes] | None = None
        self._edited: frozenset[int] = frozenset()
        self.of_present = Memo()

    def __len__(self) -> int:
        return len(self.items)

    def with_nodes(self, nodes: Sequence[Node]) -> "Nodes":
        """Add these nodes, or replace those of the same names."""
        return self._changed(fingerprint(nodes), lambda: self._with(nodes))

    def without(self, rows: Sequence[int]) -> "Nodes":
        return self._changed(tuple(rows), lambda: self._without(rows))

    def _changed(self, change: Hashable, derive: Callable[[], "Nodes"]) -> "Nodes":
        # A proof makes the same change many times over, and can share all that is known of the result.
        if self._latest is None or self._latest[0] != change:
            table = derive()
            table.of_present, table._latest = Memo(), None
            self._latest = change, table
        return self._latest[1]

    def _with(self, nodes: Sequence[Node]) -> "Nodes":
        table = copy.copy(self)
        table.items, table.names, table.row = list(self.items), list(self.names), dict(self.row)
        for node in nodes:
            row = table.row.setdefault(node.name, len(table.items))
            table.items[row : row + 1], table.names[row : row + 1] = [node], [node.name]
        table.present = padded(self.present, len(table), True)
        table._origin = self if self._origin is None else self._origin
        table._edited = self._edited | {table.row[node.name] for node in nodes}
        table._labels = self._labels.union(*(node.metadata.labels for node in nodes))
        table._memory = {}
        return table

    def _without(self, rows: Sequence[int]) -> "Nodes":
        table = copy.copy(self)
        table.present, table.all_present = self.present.copy(), False
        table.present[list(rows)] = False
        return table

    def coded(self, name: Hashable, value: Callable[[Node], Key | None]) -> Column[Key]:
        return self.remember(("column", name), lambda: self._encode(name, value))

    def _encode(self, name: Hashable, value: Callable[[Node], Key | None]) -> Column[Key]:
        origin = Column[Key](ints([]), {}) if self._origin is None else self._origin.coded(name, value)
        rows = list(range(len(self)) if self._origin is None else self._edited)
        codes, code_of = padded(origin.codes, len(self), -1), dict(origin.code_of)
        found = (value(self.items[row]) for row in rows)
        codes[rows] = [-1 if each is None else code_of.setdefault(each, len(code_of)) for each in found]
        return Column(codes, code_of)

    def column(self, label: str) -> Column[str]:
        if label not in self._labels:  # each pod of a crowd may select a label of its own that no node has
            return self.remember("no label", lambda: Column(np.full(len(self), -1), {}))
        return self.coded(("label", label), lambda node: node.metadata.labels.get(label))

    def allocatable(self, resource: str) -> Ints:
        return self.remember(("allocatable", resource), self._allocatable, resource)

    def _allocatable(self, resource: str) -> Ints:
        column = self.coded(("offers", resource), lambda node: node.status.allocatable.get(resource, 0))
        return ints([amount(resource, each) for each in column.values])[column.codes]

    @property
    def taint_lists(self) -> Column[tuple[Taint, ...]]:
        return self.coded("taints", lambda node: node.spec.taints)

    @property
    def tainted(self) -> Mapping[Taint, Mask]:
        def by_taint() -> dict[Taint, Mask]:
            masks: dict[Taint, Mask] = {}
            for code, taints in enumerate(self.taint_lists.values):
                for taint in taints:
                    masks[taint] = masks.get(taint, False) | (self.taint_lists.codes == code)
            return masks

        return self.remember("tainted", by_taint)

    @property
    def cordoned(self) -> Mask:
        return self.coded("cordoned", lambda node: node.spec.unschedulable or None).present

    def everywhere(self, value: bool = True) -> Mask:
        return np.full(len(self), value)

    def only(self, names: Iterable[str]) -> Mask:
        mask = self.everywhere(False)
        mask[[self.row[name] for name in names if name in self.row]] = True
        return mask

    def named(self, mask: Mask) -> list[str]:
        return cast(list[str], self.remember("names", lambda: np.array(self.names, object))[mask].tolist())

    def meeting(self, requirement: Requirement) -> Mask:
        return self.remember(requirement, lambda: self.column(requirement.key).meeting(requirement))

    def meeting_all(self, requirements: Iterable[Requirement]) -> Mask:
        mask = self.everywhere()
        for requirement in requirements:
            mask &= self.meeting(requirement)
        return mask

    def meeting_field(self, requirement: Requirement) -> Mask:
        if requirement.key != "metadata.name" or len(requirement.values) != 1:
            return self.everywhere(False)
        mask = self.only(requirement.values)
        return mask if requirement.operator == "In" else ~mask

    def in_term(self, term: NodeSelectorTerm, *, fields: bool = True) -> Mask:
        mask = self.meeting_all(term.match_expressions) & bool(term.match_expressions or term.match_fields)
        for requirement in term.match_fields if fields else ():
            mask &= self.meeting_field(requirement)
        return mask

    def selected(self, selector: NodeSelector | None, *, fields: bool = True) -> Mask:
        """Volumes are matched against labels alone, with `fields` off."""

        def select() -> Mask:
            mask = self.everywhere(selector is None)
            for term in selector.node_selector_terms if selector else ():
                mask |= self.in_term(term, fields=fields)
            return mask

        return self.remember((selector, fields), select)
