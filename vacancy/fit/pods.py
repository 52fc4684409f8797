"""Pods as columns. Rows are only ever added, so every fork of a cluster shares one table."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, TypeVar, cast

import numpy as np

from vacancy.cluster.meta import fingerprint
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, Amounts
from vacancy.cluster.requests import ResizeRules, pod_requests, resize_infeasible, spec_requests
from vacancy.cluster.selectors import LabelSelector
from vacancy.fit.arrays import Ints, Key, LazyColumn, LazyIndex, Mask, ints
from vacancy.fit.volumes import Attachable

T = TypeVar("T")
Namespaces = frozenset[str] | None  # None means all
_NO_ROWS = ints([])


class Pods:
    def __init__(self, pods: Iterable[Pod], *, resizes: ResizeRules) -> None:
        self._resizes, self._reads_pod_status = resizes, resizes >= ResizeRules.POD_LEVEL
        self.items: list[Pod] = []
        self._amounts: list[Amounts] = []
        self.footprints: dict[bytes, Amounts] = {}
        # The claims of a simulated pod exist only in the fork that added it.
        self.simulated_volumes: dict[int, set[Attachable]] = {}
        self._lowest = (2**31, 0)
        self._rows: dict[int, int] = {}
        self._memory: dict[Hashable, Any] = {}
        self._matches: dict[Hashable, tuple[int, Ints]] = {}
        self.extend(pods)

    def __len__(self) -> int:
        return len(self.items)

    def extend(self, pods: Iterable[Pod]) -> None:
        start = len(self.items)
        self.items.extend(pods)
        earlier: object = None
        for pod in self.items[start:]:
            spec, status = pod.spec, pod.status
            facts = (
                spec.containers,
                spec.init_containers,
                spec.resources,
                spec.overhead,
                status.container_statuses,
                status.init_container_statuses,
                resize_infeasible(pod),
                (status.resources, status.allocated_resources) if self._reads_pod_status else None,
            )
            # Replicas follow one another. Comparing them is quicker than encoding, and that than adding up.
            if facts != earlier:
                earlier, amounts = facts, self._footprint(fingerprint(facts), pod)
            self._amounts.append(amounts)

    def _footprint(self, key: bytes, pod: Pod) -> Amounts:
        if (amounts := self.footprints.get(key)) is None:
            amounts = self.footprints[key] = pod_requests(pod, self._resizes) | {PODS: 1}
        return amounts

    def needs(self, pod: Pod) -> Amounts:
        """What the scheduler must find free for a pod, which need not be in the table."""
        spec = pod.spec
        key = fingerprint((spec.containers, spec.init_containers, spec.resources, spec.overhead))
        return self.remember(key, lambda: spec_requests(spec))

    def row(self, pod: Pod) -> int:
        done = len(self._rows)
        self._rows.update(zip(map(id, self.items[done:]), range(done, len(self.items)), strict=True))
        return self._rows[id(pod)]

    def amounts(self, row: int) -> Amounts:
        """What a pod holds on its node, including its one slot of `pods`."""
        return self._amounts[row]

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        return cast(T, self._memory[key])

    def column(self, name: Hashable, value: Callable[[Pod], object], dtype: type = np.int64) -> Any:
        return self.remember(name, lambda: LazyColumn(self.items, value, dtype))()

    def index(self, name: Hashable, keys: Callable[[Pod], Iterable[Key]]) -> LazyIndex[Pod, Key]:
        return self.remember(name, lambda: LazyIndex(self.items, keys))

    def requests(self, resource: str) -> Ints:
        def column() -> LazyColumn[Amounts]:
            return LazyColumn(self._amounts, lambda amounts: amounts.get(resource, 0))

        return self.remember(("requests", resource), column)()

    @property
    def priority(self) -> Ints:
        return cast(Ints, self.column("priority", lambda pod: pod.spec.priority or 0))

    @property
    def lowest_priority(self) -> int:
        lowest, seen = self._lowest
        if seen < len(self):
            self._lowest = int(self.priority[seen:].min(initial=lowest)), len(self)
        return self._lowest[0]

    @property
    def daemon(self) -> Mask:
        return cast(Mask, self.column("daemon", lambda pod: pod.daemon, np.bool_))

    @property
    def terminating(self) -> Mask:
        return cast(Mask, self.column("terminating", lambda pod: pod.terminating, np.bool_))

    def marked(self, rows: Ints | Sequence[int]) -> Ints:
        """How many times each row appears in `rows`."""
        return np.bincount(np.asarray(rows, np.int64), minlength=len(self))

    def matching(self, selector: LabelSelector | None, namespaces: Iterable[str] | None) -> Ints:
        """Rows of the pods that the selector matches, wherever they are. None means every namespace."""
        if selector is None:
            return _NO_ROWS
        scope = None if namespaces is None else frozenset(namespaces)
        key = (fingerprint(selector), scope)
        done, rows = self._matches.get(key, (0, _NO_ROWS))
        if done < len(self.items):
            if found := self._search(selector, scope, done):
                rows = np.concatenate((rows, ints(found)))
            self._matches[key] = (len(self.items), rows)
        return rows

    def _search(self, selector: LabelSelector, scope: Namespaces, start: int) -> list[int]:
        shortlists = [
            [self._labelled(requirement.key).get(value) for value in set(requirement.values)]
            for requirement in selector.requirements
            if requirement.operator == "In"
        ] or [self._within(scope)]
        shortest = min(shortlists, key=lambda lists: sum(map(len, lists)))
        return [
            row
            for row in chain.from_iterable(rows[bisect_left(rows, start) :] for rows in shortest)
            if selector.matches((meta := self.items[row].metadata).labels)
            and (scope is None or meta.namespace in scope)
        ]

    def _labelled(self, key: str) -> LazyIndex[Pod, str | None]:
        return self.index(("label", key), lambda pod: (pod.metadata.labels.get(key),))

    def _within(self, scope: Namespaces) -> list[Sequence[int]]:
        if scope is None:
            return [range(len(self.items))]
        return [self.by_namespace.get(namespace) for namespace in scope]

    @property
    def by_namespace(self) -> LazyIndex[Pod, str]:
        return self.index("namespace", lambda pod: (pod.metadata.namespace,))
