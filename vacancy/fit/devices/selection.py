"""Which devices a request selects. Each selector runs once for each kind of device that it can tell apart."""

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from vacancy.cluster.devices import DeviceClass, ExactRequest
from vacancy.cluster.meta import fingerprint
from vacancy.fit.arrays import Ints, Mask, ints
from vacancy.fit.devices.capacity import consumption
from vacancy.fit.devices.expressions import names_read, worst_cost
from vacancy.fit.devices.inventory import Inventory, PublishedDevice

# What a selector makes of a device. Higher values stand for the errors in `Selectors.errors`.
NO, YES, UNDECIDED = 0, 1, 2
MOST_COST = 10**7  # for one evaluation, in `worst_cost` units
MOST_EVALUATIONS = 200_000  # for a snapshot; a costly one counts as several
_COST_OF_ONE = 2_000
_FEW_KINDS = 100  # with no evaluations left, looking for earlier results is worth it for only so many

Names = tuple[str, ...] | None  # of the attributes and capacities that are read; None for all
Outcome = tuple[Names, tuple[int, ...]]


class Selector(NamedTuple):
    expression: str
    position: int
    device_class: str  # empty for a request's own


class Selectors:
    """Shared by every fork of a cluster."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.errors: list[str] = ["", "", ""]
        self._readings: dict[str, tuple[Names, float]] = {}
        self._results: dict[tuple[str, Hashable], int] = {}  # by expression, and what it sees of a device
        self._combined: dict[tuple[str, ...], list[int]] = {}  # by kind of device
        self._arrays: dict[Outcome, Ints] = {}
        self._budget: float = MOST_EVALUATIONS

    def all_of(self, selectors: tuple[Selector, ...]) -> Ints:
        """For each device, the first result other than YES. Never change the array: it is shared."""
        names, by_kind = outcome = self.outcome(selectors)
        kinds = self._kinds(names)[0]
        if len(self._arrays.get(outcome, ())) != len(kinds) or not len(kinds):
            self._arrays[outcome] = ints(by_kind)[kinds]
        return self._arrays[outcome]

    def outcome(self, selectors: tuple[Selector, ...]) -> Outcome:
        """The same by kind of device. Different selectors often come to the same."""
        expressions = tuple(each.expression for each in selectors)
        read = [self._reading(each)[0] for each in expressions]
        names = None if None in read else tuple(sorted({name for each in read for name in each or ()}))
        known, samples = self._combined.setdefault(expressions, []), self._kinds(names)[1]
        if self._budget < 0 and len(samples) - len(known) > _FEW_KINDS:
            known += [UNDECIDED] * (len(samples) - len(known))
        for row in samples[len(known) :]:
            results = (self.result(expression, row) for expression in expressions)
            known.append(next((each for each in results if each != YES), YES))
        return names, tuple(known)

    def _kinds(self, names: Names) -> tuple[Ints, list[int]]:
        return self.inventory.kinds(names, partial(_visible, names))

    def _reading(self, expression: str) -> tuple[Names, float]:
        """The names that it reads, and its cost. One that is too costly to run reads none."""
        if expression not in self._readings:
            cost = worst_cost(expression)
            self._readings[expression] = names_read(expression) if cost <= MOST_COST else (), cost
        return self._readings[expression]

    def result(self, expression: str, row: int) -> int:
        (names, cost), device = self._reading(expression), self.inventory.items[row]
        if (key := (expression, _visible(names, device))) not in self._results:
            self._results[key] = self._evaluate(expression, device, cost) if cost <= MOST_COST else UNDECIDED
        return self._results[key]

    def _evaluate(self, expression: str, device: PublishedDevice, cost: float) -> int:
        from vacancy.fit.devices.cel import evaluate  # 60 MB of library, which most clusters never need

        self._budget -= 1 + cost // _COST_OF_ONE
        result = evaluate(expression, device.pool.driver, device.spec) if self._budget >= 0 else None
        if not isinstance(result, str):
            return UNDECIDED if result is None else int(result)
        if result not in self.errors:
            self.errors.append(result)
        return self.errors.index(result)

    def large_enough(self, request: ExactRequest) -> Mask:
        """The devices whose capacities could serve the request if it were their only user."""
        inventory = self.inventory
        kinds, samples = inventory.kinds("capacity", lambda device: fingerprint(device.spec.capacity))
        serves = [consumption(request, inventory.items[row].spec) is not None for row in samples]
        return np.array(serves, np.bool_)[kinds]

    def tolerated(self, request: ExactRequest) -> Mask:
        inventory = self.inventory
        kinds, samples = inventory.kinds("taints", lambda device: device.spec.taints)

        def by_device() -> Mask:
            lists = (inventory.items[row].spec.taints for row in samples)
            return np.array([not any(map(request.is_repelled_by, each)) for each in lists], np.bool_)[kinds]

        return inventory.remember((request.tolerations, len(kinds), "tolerated"), by_device)


def selectors_of(device_class: DeviceClass, request: ExactRequest | None = None) -> tuple[Selector, ...]:
    """In the order in which they run."""
    groups = ((device_class.spec.selectors, device_class.name), (request.selectors if request else (), ""))
    return tuple(
        Selector(each.cel.expression, position, owner)
        for group, owner in groups
        for position, each in enumerate(group)
    )


def _visible(names: Names, device: PublishedDevice) -> Hashable:
    spec = device.spec
    if names is None:
        return (
            device.pool.driver,
            spec.allow_multiple_allocations,
            fingerprint((spec.attributes, spec.capacity)),
        )
    seen = [
        item
        for values in (spec.attributes, spec.capacity)
        for item in (values.items() if names else ())
        if item[0].endswith(names)
    ]
    return device.pool.driver, spec.allow_multiple_allocations, *seen
