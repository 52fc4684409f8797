"""Kueue's quota arithmetic: what a ClusterQueue has, uses and can borrow within its tree of cohorts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from vacancy.cluster.kueue import ClusterQueue, Cohort, KueueWorkload, QuotaLimits
from vacancy.cluster.meta import Metadata
from vacancy.cluster.quantity import Quantity, amount, amounts
from vacancy.cluster.snapshot import Snapshot

FlavorResource = tuple[str, str]
_DEEPEST = 64  # a longer chain of cohorts is taken for a cycle


@dataclass(frozen=True)
class FlavorQuota:
    """None stands for a figure that the snapshot cannot give."""

    flavor: str
    resource: str
    nominal: int
    used: int | None
    available: int | None  # now, with borrowing
    ceiling: int | None  # with borrowing, if nothing else ran

    @property
    def borrowed(self) -> int | None:
        return None if self.used is None else max(0, self.used - self.nominal)


@dataclass
class _Account:
    """One resource of one flavor, in a queue or in a cohort with all that is under it."""

    quota: int = 0
    used: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None

    @property
    def kept(self) -> int:
        """What it never lends."""
        return 0 if self.lending_limit is None else max(0, self.quota - self.lending_limit)

    def with_borrowing(self, from_parent: int, used: int) -> int:
        if self.borrowing_limit is not None:
            lent = self.quota - self.kept
            from_parent = min(from_parent, lent - max(0, used - self.kept) + self.borrowing_limit)
        return max(0, self.kept - used) + from_parent


class QuotaTree:
    def __init__(self, snapshot: Snapshot, holders: dict[str, list[KueueWorkload]]) -> None:
        """`holders` has the Workloads that reserve quota in each ClusterQueue."""
        self._snapshot, queues = snapshot, snapshot.all(ClusterQueue)
        self._usage = {each.name: _usage(each, holders.get(each.name, [])) for each in queues}
        self._paths = {each.name: self._path(each) for each in queues}
        self._limits = {each.ref: _limits(each) for path in self._paths.values() for each in path}
        self._accounts: dict[FlavorResource, dict[str, _Account]] = {}
        self._unmeasured = {path[-1].ref for name, path in self._paths.items() if path and self._blind(name)}

    def root(self, queue: ClusterQueue) -> str:
        """Equal for queues that can borrow from each other."""
        return (self._paths[queue.name] or [queue])[-1].ref

    def quotas(self, queue: ClusterQueue) -> Iterator[FlavorQuota]:
        path, usage = self._paths[queue.name], self._usage[queue.name]
        knows = self._snapshot.knows
        whole = path and (not queue.parent or (knows(ClusterQueue) and knows(Cohort)))
        for key, limits in _limits(queue).items():
            available, ceiling = self._reach(path, key) if whole else (None, None)
            yield FlavorQuota(
                *key,
                amount(key[1], limits.nominal_quota),
                None if usage is None else usage[key],
                None if self.root(queue) in self._unmeasured else available,
                ceiling,
            )

    def _blind(self, queue: str) -> bool:
        return self._usage[queue] is None

    def _path(self, queue: ClusterQueue) -> list[ClusterQueue | Cohort]:
        """From the queue to its topmost cohort. Empty if the cohorts form a cycle."""
        path: list[ClusterQueue | Cohort] = [queue]
        while (name := path[-1].parent) and len(path) < _DEEPEST:
            path.append(self._snapshot.get(Cohort, name) or Cohort(metadata=Metadata(name)))
        return [] if name else path

    def _reach(self, path: list[ClusterQueue | Cohort], key: FlavorResource) -> tuple[int, int]:
        if key not in self._accounts:
            self._accounts[key] = self._added_up(key)
        top, *below = (self._accounts[key][each.ref] for each in reversed(path))
        available, ceiling = top.quota - top.used, top.quota
        for account in below:
            available = account.with_borrowing(available, account.used)
            ceiling = account.with_borrowing(ceiling, 0)
        return max(0, available), ceiling

    def _added_up(self, key: FlavorResource) -> dict[str, _Account]:
        links = {
            each.ref: (len(path) - at, path[at + 1].ref if each.parent else "")
            for path in self._paths.values()
            for at, each in enumerate(path)
        }
        accounts: dict[str, _Account] = {ref: _account(self._limits[ref].get(key)) for ref in links}
        for name, path in self._paths.items():
            if path and (usage := self._usage[name]):
                accounts[path[0].ref].used = usage[key]
        for ref, (_, parent) in sorted(links.items(), key=lambda link: link[1], reverse=True):
            if parent:
                child = accounts[ref]
                accounts[parent].quota += child.quota - child.kept
                accounts[parent].used += max(0, child.used - child.kept)
        return accounts


def reserved_by(workload: KueueWorkload) -> Counter[FlavorResource]:
    total, admission = Counter[FlavorResource](), workload.status.admission
    for each in admission.pod_set_assignments if admission else ():
        used = amounts(each.resource_usage).items()
        total.update({(each.flavors.get(name, ""), name): value for name, value in used})
    return total


def _usage(queue: ClusterQueue, holders: list[KueueWorkload]) -> Counter[FlavorResource] | None:
    """The queue's own count comes first, since it covers Workloads that were not collected."""
    if flavors := queue.status.flavors_reservation or queue.status.flavors_usage:
        return Counter({(f.name, r.name): amount(r.name, r.total) for f in flavors for r in f.resources})
    return sum(map(reserved_by, holders), Counter()) if holders else None


def _limits(item: ClusterQueue | Cohort) -> dict[FlavorResource, QuotaLimits]:
    flavors = (flavor for group in item.spec.resource_groups for flavor in group.flavors)
    return {(flavor.name, each.name): each for flavor in flavors for each in flavor.resources}


def _account(limits: QuotaLimits | None) -> _Account:
    if limits is None:
        return _Account()

    def optional(quantity: Quantity | None) -> int | None:
        return None if quantity is None else amount(limits.name, quantity)

    nominal = amount(limits.name, limits.nominal_quota)
    return _Account(nominal, 0, optional(limits.borrowing_limit), optional(limits.lending_limit))
