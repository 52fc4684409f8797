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


class Selector(NamedTuple):
    expression: str
    position: int
    device_class: str  # empty for a request's own


class Selectors:
    """Shared by every fork of a cluster."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.errors: list[str] = ["", "", ""]
        self._results: dict[str, list[int]] = {}
        self._budget: float = MOST_EVALUATIONS

    def results(self, expression: str) -> Ints:
        """One result for each device."""
        inventory = self.inventory
        cost = inventory.remember(("cost", expression), partial(worst_cost, expression))
        if cost > MOST_COST:
            return np.full(len(inventory), UNDECIDED)
        names = inventory.remember(("read", expression), partial(names_read, expression))
        kinds, samples = inventory.kinds(names, partial(_visible, names))
        results = self._results.setdefault(expression, [])
        results += [self._evaluate(expression, inventory.items[row], cost) for row in samples[len(results) :]]
        return ints(results)[kinds]

    def _evaluate(self, expression: str, device: PublishedDevice, cost: float) -> int:
        from vacancy.fit.devices.cel import evaluate  # 60 MB of library, which most clusters never need

        self._budget -= 1 + cost // _COST_OF_ONE
        result = evaluate(expression, device.pool.driver, device.spec) if self._budget >= 0 else None
        if not isinstance(result, str):
            return UNDECIDED if result is None else int(result)
        if result not in self.errors:
            self.errors.append(result)
        return self.errors.index(result)

    def all_of(self, selectors: tuple[Selector, ...]) -> Ints:
        """For each device, the first result other than YES."""
        combined = np.full(len(self.inventory), YES)
        for selector in selectors:
            if not (undecided := combined == YES).any():
                break
            combined = np.where(undecided, self.results(selector.expression), combined)
        return combined

    def large_enough(self, request: ExactRequest) -> Mask:
        """The devices whose capacities could serve the request if it were their only user."""
        inventory = self.inventory
        kinds, samples = inventory.kinds("capacity", lambda device: fingerprint(device.spec.capacity))
        serves = [consumption(request, inventory.items[row].spec) is not None for row in samples]
        return np.array(serves, np.bool_)[kinds]

    def tolerated(self, request: ExactRequest) -> Mask:
        inventory = self.inventory
        kinds, samples = inventory.kinds("taints", lambda device: device.spec.taints)
        tolerated = [
            all(
                any(each.tolerates(taint) for each in request.tolerations) for taint in taints if taint.blocks
            )
            for taints in (inventory.items[row].spec.taints for row in samples)
        ]
        return np.array(tolerated, np.bool_)[kinds]


def selectors_of(device_class: DeviceClass, request: ExactRequest | None = None) -> tuple[Selector, ...]:
    """In the order in which they run."""
    groups = ((device_class.spec.selectors, device_class.name), (request.selectors if request else (), ""))
    return tuple(
        Selector(each.cel.expression, position, owner)
        for group, owner in groups
        for position, each in enumerate(group)
    )


def _visible(names: tuple[str, ...] | None, device: PublishedDevice) -> Hashable:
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
