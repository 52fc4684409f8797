"""Which claim holds which device: the part of device state that differs between forks."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vacancy.cluster.devices import ExactRequest, ResourceClaim
from vacancy.cluster.pod import Pod
from vacancy.cluster.quantity import milli
from vacancy.cluster.selectors import NodeSelector
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.arrays import Ints, ints, padded
from vacancy.fit.devices.capacity import Consumption, consumption
from vacancy.fit.devices.inventory import Inventory
from vacancy.fit.pods import Pods

OUTSIDER = -1  # a consumer that is not among the cluster's unfinished pods


class Share(NamedTuple):
    row: int
    consumed: Consumption | None  # None for the whole device


class Allocation(NamedTuple):
    shares: tuple[Share, ...]  # without those of admin access, which take nothing from others
    node_selector: NodeSelector | None
    users: frozenset[int]  # pod rows


class Holdings:
    def __init__(self, inventory: Inventory, snapshot: Snapshot, pods: Pods) -> None:
        self.inventory = inventory
        self.consumed: dict[int, Counter[str]] = {}  # of each device that is shared
        # A fork copies only what has changed since the snapshot.
        self._recorded: dict[str, Allocation] = {}
        self._changed: dict[str, Allocation | None] = {}
        self._recorded_claims: dict[int, list[str]] = {}
        self._changed_claims: dict[int, list[str]] = {}
        self._counts = np.zeros((3, 0), np.int64)
        for claim in snapshot.all(ResourceClaim):
            if recorded := claim.status.allocation:
                key, users = claim.key, frozenset(_users(claim, snapshot, pods))
                self._recorded[key] = Allocation(tuple(self._shares(claim)), recorded.node_selector, users)
                for row in users:
                    self._recorded_claims.setdefault(row, []).append(key)
        self._count([share for each in self._recorded.values() for share in each.shares], 1)

    def _shares(self, claim: ResourceClaim) -> Iterator[Share]:
        for each in claim.status.allocation.devices.results if claim.status.allocation else ():
            row = self.inventory.row.get((each.driver, each.pool, each.device))
            if row is not None and not each.admin_access:
                consumed = {name: milli(amount) for name, amount in each.consumed_capacity.items()}
                yield Share(row, consumed if each.share_id else None)

    def copy(self) -> "Holdings":
        other = copy.copy(self)
        other._changed, other._changed_claims = dict(self._changed), dict(self._changed_claims)
        other.consumed, other._counts = dict(self.consumed), self._counts.copy()
        return other

    def allocation(self, key: str) -> Allocation | None:
        return self._changed[key] if key in self._changed else self._recorded.get(key)

    def allocations(self) -> Iterator[Allocation]:
        return filter(None, (self._recorded | self._changed).values())

    def _claims_of(self, row: int) -> list[str]:
        return self._changed_claims.get(row, self._recorded_claims.get(row, []))

    def _column(self, index: int) -> Ints:
        size = len(self.inventory)
        if self._counts.shape[1] < size:
            self._counts = np.stack([padded(each, size + 256, 0) for each in self._counts])
        column: Ints = self._counts[index, :size]
        return column

    @property
    def whole(self) -> Ints:
        """For each device, the claims that hold all of it."""
        return self._column(0)

    @property
    def claims(self) -> Ints:
        """For each device, the claims that hold any of it."""
        return self._column(1)

    @property
    def digests(self) -> Ints:
        """For each device, a number that changes with what is held of it."""
        return self._column(2)

    def share(self, request: ExactRequest, row: int, picked: Sequence[Share] = ()) -> Share | None:
        """What the request would take of a device that is large enough. None if too little is left."""
        device = self.inventory.items[row].spec
        if not device.allow_multiple_allocations:
            return Share(row, None)
        wanted = consumption(request, device) or {}
        used = Counter(wanted) + self.consumed.get(row, Counter())
        for share in picked:
            used.update(share.consumed if share.row == row else None)
        fits = all(used[name] <= milli(each.value) for name, each in device.capacity.items())
        return Share(row, wanted) if fits else None

    def counters_allow(self, row: int, drawing: Sequence[int] = ()) -> bool:
        """Whether held partitions, and those `drawing` too, leave enough of this device's counters."""
        devices = self.inventory.items
        spec, pool, claims = devices[row].spec, devices[row].pool, self.claims
        if not spec.consumes_counters or (
            spec.allow_multiple_allocations and (claims[row] or row in drawing)
        ):
            return True
        rows = (
            row,
            *(each for each in drawing if devices[each].pool is pool),
            *filter(claims.item, pool.rows),
        )
        drawn: Counter[tuple[str, str]] = Counter()
        for use in (use for each in rows for use in devices[each].spec.consumes_counters):
            drawn.update({(use.counter_set, name): milli(one.value) for name, one in use.counters.items()})
        return all(amount <= pool.counters.get(name, 0) for name, amount in drawn.items())

    def add(self, key: str, allocation: Allocation) -> None:
        self._changed[key] = allocation
        self._count(allocation.shares, 1)

    def reserve(self, key: str, row: int) -> None:
        """Record that a pod uses a claim, if that is allocated."""
        if (allocation := self.allocation(key)) and row not in allocation.users:
            self._changed[key] = allocation._replace(users=allocation.users | {row})
            self._changed_claims[row] = [*self._claims_of(row), key]

    def release(self, row: int) -> None:
        """As the claim controller does when a pod goes: a claim with no user left is deallocated."""
        for key in self._claims_of(row):
            if allocation := self.allocation(key):
                users = allocation.users - {row}
                self._changed[key] = allocation._replace(users=users) if users else None
                self._count(() if users else allocation.shares, -1)
            self._changed_claims[row] = []

    def _count(self, shares: Sequence[Share], sign: int) -> None:
        rows = ints([share.row for share in shares])
        whole = ints([share.consumed is None for share in shares])
        digests = ints([hash((row, *(consumed or {}).items())) >> 12 for row, consumed in shares])
        np.add.at(self.claims, rows, sign)
        np.add.at(self.whole, rows, sign * whole)
        np.add.at(self.digests, rows, sign * digests)
        for row, consumed in shares:
            if consumed is not None:
                before = self.consumed.get(row, Counter())
                self.consumed[row] = before + Counter(consumed) if sign > 0 else before - Counter(consumed)


def _users(claim: ResourceClaim, snapshot: Snapshot, pods: Pods) -> Iterator[int]:
    for consumer in claim.status.reserved_for:
        pod = snapshot.get(Pod, consumer.name, claim.namespace) if consumer.resource == "pods" else None
        yield pods.row(pod) if pod and not pod.finished and pod.metadata.uid == consumer.uid else OUTSIDER
