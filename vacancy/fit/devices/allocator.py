"""The scheduler's search for devices on one node: depth first, stepping back across requests and claims."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

from vacancy.cluster.devices import DeviceAttribute
from vacancy.fit.devices.demand import DeviceDemand, RequestOption
from vacancy.fit.devices.holdings import Holdings, Share
from vacancy.fit.devices.inventory import DevicePool, Reach
from vacancy.fit.devices.selection import UNDECIDED, YES
from vacancy.fit.release import Release

MOST_PER_CLAIM = 32  # Kubernetes' limit
_DEEPEST = 200  # devices and requests of one pod; Python's stack allows no more
FaultKind = Literal["selector", "incomplete", "invalid", "invalid-pool", "too-many", "constraint"]


class Allocatable(IntEnum):
    YES = 0
    NO = 1
    INVALID_POOL = 2  # no, and the node has an invalid pool
    ERROR = 3
    UNKNOWN = 4


class AllocationFault(NamedTuple):
    """Why the scheduler gives up on the pod, and not just on this node."""

    kind: FaultKind
    option: RequestOption
    row: int = -1
    pool: DevicePool | None = None
    number: int = 0


class _Stop(Exception):
    """Without a fault, the answer is unknown."""

    def __init__(self, fault: AllocationFault | None = None) -> None:
        self.fault = fault


class Pick(NamedTuple):
    option: RequestOption
    share: Share


class Allocator:
    def __init__(
        self, demand: DeviceDemand, holdings: Holdings, reaches: Sequence[Reach], release: Release, steps: int
    ) -> None:
        self._demand, self._holdings, self._release = demand, holdings, release
        self._devices, self._whole = holdings.inventory.items, holdings.whole
        self._pools = sorted(
            {pool for reach in reaches for pool in reach.pools}, key=lambda each: each.number
        )
        rows = sorted(row for reach in reaches for row in reach.rows if demand.relevant[row])
        self._rows = [row for row in rows if self._usable(self._devices[row].pool)]
        self._candidates: dict[int, list[int]] = {}
        self._values: defaultdict[int, list[DeviceAttribute]] = defaultdict(list)
        self._latest: defaultdict[int, dict[str, DeviceAttribute]] = defaultdict(dict)
        self._drawing: list[int] = []  # the partitions whose counters this search has drawn
        self.steps = steps  # those left
        self.picks: list[Pick] = []
        self.fault: AllocationFault | None = None

    def _usable(self, pool: DevicePool) -> bool:
        return not (pool.invalid or (pool.incomplete and self._release.skips_unusable_pools))

    def run(self) -> Allocatable:
        try:
            self._validate()
            return Allocatable.YES if self._request(0) else self._failure()
        except _Stop as stop:
            self.fault = stop.fault
            return Allocatable.ERROR if stop.fault else Allocatable.UNKNOWN

    def _failure(self) -> Allocatable:
        pool = next((each for each in self._pools if each.invalid and not each.incomplete), None)
        if pool and not self._release.skips_unusable_pools:
            raise _Stop(AllocationFault("invalid-pool", self._demand.options[0], pool=pool))
        return Allocatable.INVALID_POOL if pool else Allocatable.NO

    def _validate(self) -> None:
        least: Counter[int] = Counter()
        for options in self._demand.requests:
            for option in options:
                self._candidates[id(option)] = (
                    self._all(option) if option.spec.wants_all else self._some(option)
                )
            least[options[0].claim] += min(map(self._count, options))
        for options in self._demand.requests:
            if (number := least[options[0].claim]) > MOST_PER_CLAIM:
                raise _Stop(AllocationFault("too-many", options[0], number=number))

    def _some(self, option: RequestOption) -> list[int]:
        admin = option.spec.admin_access
        return [row for row in self._rows if option.selected[row] and (admin or not self._whole[row])]

    def _all(self, option: RequestOption) -> list[int]:
        rows = []
        for pool in self._pools:
            if pool.troubled:
                raise _Stop(
                    AllocationFault("incomplete" if pool.incomplete else "invalid", option, pool=pool)
                )
            rows += [
                row for row in self._rows if self._devices[row].pool is pool and self._selects(option, row)
            ]
        skips_full = self._release.all_skips_full_devices
        return [row for row in rows if not skips_full or self._share(option, row)]

    def _selects(self, option: RequestOption, row: int) -> bool:
        if (result := option.selected[row]) > YES:
            raise _Stop(None if result == UNDECIDED else AllocationFault("selector", option, row))
        return bool(result)

    def _count(self, option: RequestOption) -> int:
        return len(self._candidates[id(option)]) if option.spec.wants_all else option.spec.count

    def _request(self, index: int) -> bool:
        if index == len(self._demand.requests):
            return True
        for option in self._demand.requests[index]:
            count = self._count(option)
            room = MOST_PER_CLAIM - sum(pick.option.claim == option.claim for pick in self.picks)
            if 0 < count <= room and self._fill(index, option, count, 0):
                return True
        return False

    def _fill(self, index: int, option: RequestOption, count: int, start: int) -> bool:
        """Find `count` more devices for the option, from this candidate on, and then meet later requests."""
        if not count:
            return self._request(index + 1)
        candidates, demand = self._candidates[id(option)], self._demand
        # Upstream goes on where too few are left, which matters only if that leads it to an error.
        stop = len(candidates) - (0 if demand.order_matters and not option.spec.wants_all else count - 1)
        tried = set()
        for position in range(start, stop):
            row = candidates[position]
            self._step()
            if (twin := self._twin(row)) in tried or not self._take(option, row):
                continue
            if self._fill(index, option, count - 1, position + 1):
                return True
            self._give_back()
            tried.add(twin)
        return False

    def _step(self) -> None:
        self.steps -= 1
        if self.steps < 0 or len(self.picks) > _DEEPEST:
            raise _Stop

    def _twin(self, row: int) -> object:
        """Equal for devices of which the second must fail where the first did."""
        spec = self._devices[row].spec
        stateful = spec.allow_multiple_allocations or spec.consumes_counters or self._demand.sees_held
        return row if stateful else self._demand.traits_of(row)

    def _take(self, option: RequestOption, row: int) -> bool:
        if self._in_use(option, row) or not self._selects(option, row):
            return False
        if not (share := self._share(option, row)) or not self._draw_counters(row):
            return False
        # Upstream does not return a partition's counters when a taint or a constraint then refuses it.
        if not option.tolerated[row]:
            return False
        if not self._meets_constraints(option, row):
            if option.spec.wants_all:
                raise _Stop(AllocationFault("constraint", option, row))
            return False
        self.picks.append(Pick(option, share))
        return True

    def _draw_counters(self, row: int) -> bool:
        spec, allowed = self._devices[row].spec, self._holdings.counters_allow(row, self._drawing)
        in_use = spec.allow_multiple_allocations and (row in self._drawing or self._holdings.claims[row])
        if allowed and spec.consumes_counters and not in_use:
            self._drawing.append(row)
        return allowed

    def _in_use(self, option: RequestOption, row: int) -> bool:
        claims = [each.claim for each, share in self.picks if share == (row, None)]
        return option.claim in claims if option.spec.admin_access else bool(claims or self._whole[row])

    def _share(self, option: RequestOption, row: int) -> Share | None:
        return self._holdings.share(option.spec, row, [pick.share for pick in self.picks])

    def _meets_constraints(self, option: RequestOption, row: int) -> bool:
        for done, (number, constraint) in enumerate(option.constraints):
            value, values = self._devices[row].attribute(constraint.attribute), self._values[number]
            # Upstream's distinctAttribute remembers only the latest device of each request.
            latest = self._latest[number]
            if value is None or (
                values and (value != values[0] if constraint.match_attribute else value in latest.values())
            ):
                self._forget(option, done)
                return False
            values.append(value)
            latest[option.request.name] = value
        return True

    def _give_back(self) -> None:
        option, share = self.picks.pop()
        if share.consumed is None and share.row in self._drawing:
            self._drawing.remove(share.row)
        self._forget(option, len(option.constraints))

    def _forget(self, option: RequestOption, constraints: int) -> None:
        for number, _ in option.constraints[:constraints]:
            self._values[number].pop()
            self._latest[number].pop(option.request.name, None)
