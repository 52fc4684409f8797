"""Pods as columns. Rows are only ever added, so every fork of a cluster shares one table."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count
from typing import Any, TypeVar, cast

import numpy as np

from vacancy.cluster.memo import Memo
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import PODS, Amounts
from vacancy.cluster.requests import ResizeRules, may_be_resized, pod_requests, request_facts, spec_requests
from vacancy.cluster.selectors import LabelSelector
from vacancy.fit.arrays import Ints, Key, LazyColumn, LazyIndex, Mask, ints
from vacancy.fit.replica_runs import run_starts
from vacancy.fit.volumes import Attachable

T = TypeVar("T")
Namespaces = frozenset[str] | None  # None means all
_NO_ROWS = ints([])


class Pods(Memo):
    """What it remembers must hold in every fork, or catch up as rows are added."""

    def __init__(self, pods: Sequence[Pod], *, resizes: ResizeRules) -> None:
        super().__init__()
        self._resizes = resizes
        self.items: list[Pod] = []
        self.samples: list[Pod] = []  # the first of each run of replicas
        self.bounds = [0]  # run i has the rows from bounds[i] up to bounds[i + 1]
        self.footprints: list[Amounts] = []  # by run
        self._amounts: list[Amounts] = []  # by row
        # The claims of a simulated pod exist only in the fork that added it.
        self.simulated_volumes: dict[int, set[Attachable]] = {}
        self._lowest = (2**31, 0)
        self._rows: dict[int, int] = {}
        self._indexed = 0
        self._about: dict[tuple[int, str], tuple[Any, Pod]] = {}
        self._selections: dict[Hashable, Selection] = {}
        self._terminating = LazyColumn(
            self.items, lambda pod: pod.metadata.deletion_timestamp is not None, np.bool_
        )
        self.extend(pods)

    def __len__(self) -> int:
        return len(self.items)

    def extend(self, pods: Sequence[Pod]) -> None:
        offset, starts = len(self.items), list(run_starts(pods)) if len(pods) != 1 else [0]
        self.items += pods
        for start, end in zip(starts, [*starts[1:], len(pods)], strict=False):
            pod = pods[start]
            if not pod.spec.node_name:
                self._rows.update(zip(map(id, pods[start:end]), count(offset + start)))
            self.samples.append(pod)
            self.bounds.append(offset + end)
            self.footprints.append(amounts := self._held(pod) | {PODS: 1})
            self._amounts += [amounts] * (end - start)

    def _held(self, pod: Pod) -> Amounts:
        if not may_be_resized(pod, self._resizes):
            return self.needs(pod)
        return self.remember(fingerprint(request_facts(pod)), pod_requests, pod, self._resizes)

    def needs(self, pod: Pod) -> Amounts:
        """What the scheduler must find free for a pod, which need not be in the table."""
        spec = pod.spec
        key = fingerprint((spec.containers, spec.init_containers, spec.resources, spec.overhead))
        return self.remember(key, spec_requests, spec)

    def row(self, pod: Pod) -> int:
        """It is nearly always asked of a pod that has no node, so the others are indexed only if need be."""
        if id(pod) not in self._rows:
            done, self._indexed = self._indexed, len(self.items)
            self._rows.update(zip(map(id, self.items[done:]), count(done)))
        return self._rows[id(pod)]

    def amounts(self, row: int) -> Amounts:
        """What a pod holds on its node, including its one slot of `pods`."""
        return self._amounts[row]

    def about(self, pod: Pod, name: str, compute: Callable[[], T]) -> T:
        """Cache something about one pod, which need not be in the table."""
        if (known := self._about.get(key := (id(pod), name))) is None:
            known = self._about[key] = compute(), pod  # which keeps its id from being reused
        found: T = known[0]
        return found

    def column(self, name: Hashable, value: Callable[[Pod], object], dtype: type = np.int64) -> Any:
        return self.remember(name, lambda: LazyColumn(self.items, value, dtype))()

    def index(self, name: Hashable, keys: Callable[[Pod], Iterable[Key]]) -> LazyIndex[Pod, Key]:
        return self.remember(name, lambda: LazyIndex(self.items, keys))

    def run_column(self, name: Hashable, value: Callable[[Pod], object], dtype: type = np.int64) -> Any:
        """A `column` of something that replicas have in common, as `run_starts` defines it."""
        return self.remember(name, lambda: LazyColumn(self.samples, value, dtype, self.bounds))()

    def run_index(self, name: Hashable, keys: Callable[[Pod], Iterable[Key]]) -> LazyIndex[Pod, Key]:
        """Likewise an `index`."""
        return self.remember(name, lambda: LazyIndex(self.samples, keys, self.bounds))

    def requests(self, resource: str) -> Ints:
        def column() -> LazyColumn[Amounts]:
            return LazyColumn(self.footprints, lambda each: each.get(resource, 0), bounds=self.bounds)

        return self.remember(("requests", resource), column)()

    @property
    def priority(self) -> Ints:
        return cast(Ints, self.run_column("priority", lambda pod: pod.spec.priority or 0))

    @property
    def lowest_priority(self) -> int:
        lowest, seen = self._lowest
        if seen < len(self.items):
            self._lowest = int(self.priority[seen:].min(initial=lowest)), len(self)
        return self._lowest[0]

    @property
    def daemon(self) -> Mask:
        return cast(Mask, self.run_column("daemon", lambda pod: pod.daemon, np.bool_))

    @property
    def terminating(self) -> Mask:
        return cast(Mask, self._terminating())

    def marked(self, rows: Ints | Sequence[int]) -> Ints:
        """How many times each row appears in `rows`."""
        return np.bincount(np.asarray(rows, np.int64), minlength=len(self))

    def matching(self, selector: LabelSelector | None, namespaces: Iterable[str] | None) -> Ints:
        """Rows of the pods that the selector matches, wherever they are. None means every namespace."""
        return self.selection(selector, namespaces).rows

    def selection(self, selector: LabelSelector | None, namespaces: Iterable[str] | None) -> "Selection":
        scope = None if namespaces is None else frozenset(namespaces)
        key = (fingerprint(selector), scope)
        if key not in self._selections:
            self._selections[key] = Selection(self, selector, scope)
        return self._selections[key]

    def runs_labelled(self, key: str) -> LazyIndex[Pod, str | None]:
        return self.remember(
            ("label", key), lambda: LazyIndex(self.samples, lambda pod: (pod.metadata.labels.get(key),))
        )

    @property
    def runs_by_namespace(self) -> LazyIndex[Pod, str]:
        return self.remember(
            "namespace", lambda: LazyIndex(self.samples, lambda pod: (pod.metadata.namespace,))
        )


class Selection:
    """The pods that a selector matches, kept up to date as the table grows."""

    def __init__(self, pods: Pods, selector: LabelSelector | None, scope: Namespaces) -> None:
        self._pods, self._selector, self._scope = pods, selector, scope
        self._rows = self._staying = _NO_ROWS
        self._searched = self._sifted = self._found = 0

    @property
    def rows(self) -> Ints:
        if self._searched < len(self._pods.samples):
            if self._selector is not None and (found := self._search(self._selector)):
                self._rows = np.concatenate((self._rows, found)) if len(self._rows) else ints(found)
            self._searched = len(self._pods.samples)
        return self._rows

    @property
    def staying(self) -> Ints:
        """Those that are not being deleted."""
        if self._sifted < len(self._pods.samples):
            if len(rows := self.rows) > self._found:
                self._staying, self._found = rows[~self._pods.terminating.take(rows)], len(rows)
            self._sifted = self._searched
        return self._staying

    def _search(self, selector: LabelSelector) -> list[int]:
        pods, scope = self._pods, self._scope
        shortlists = [
            [pods.runs_labelled(key).get(value) for value in values] for key, values in selector.choices
        ] or [self._within_scope()]
        shortest = min(shortlists, key=lambda lists: sum(map(len, lists)))
        found: list[int] = []
        for runs in shortest:
            for run in runs[bisect_left(runs, self._searched) :]:
                meta = pods.samples[run].metadata
                if (scope is None or meta.namespace in scope) and selector.matches(meta.labels):
                    found += range(pods.bounds[run], pods.bounds[run + 1])
        return sorted(found)

    def _within_scope(self) -> list[Sequence[int]]:
        if self._scope is None:
            return [range(len(self._pods.samples))]
        return [self._pods.runs_by_namespace.get(namespace) for namespace in self._scope]
