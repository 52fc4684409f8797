"""A pod's unallocated claims, with what each of their requests makes of each device."""

from collections.abc import Hashable, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from vacancy.cluster.devices import DeviceClaim, DeviceClass, DeviceConstraint, DeviceRequest, ExactRequest
from vacancy.cluster.meta import fingerprint
from vacancy.cluster.snapshot import Snapshot
from vacancy.fit.arrays import Ints, Mask
from vacancy.fit.devices.inventory import Inventory, PublishedDevice
from vacancy.fit.devices.selection import NO, YES, Selector, Selectors, selectors_of

_SCATTER = 0x5851F42D4C957F2D  # odd, so that multiplying by it in 64 bits loses nothing


class RequestOption(NamedTuple):
    """One way to meet a request."""

    claim: int
    request: DeviceRequest
    spec: ExactRequest
    constraints: tuple[tuple[int, DeviceConstraint], ...]  # those that cover it, numbered across claims
    selectors: tuple[Selector, ...]
    selected: Ints  # for each device, its selectors' result, or NO if it is too small
    tolerated: Mask

    @property
    def path(self) -> str:
        return self.request.path(self.spec)


class DeviceDemand:
    """It holds for the devices published so far, and for every fork."""

    def __init__(self, claims: Sequence[DeviceClaim], selectors: Selectors, snapshot: Snapshot) -> None:
        self.claims, self.selectors, self._snapshot = claims, selectors, snapshot
        self.size = len(selectors.inventory)
        self.constraints = [(index, each) for index, claim in enumerate(claims) for each in claim.constraints]
        self.requests = [
            [self._option(index, request, spec) for spec in request.options]
            for index, claim in enumerate(claims)
            for request in claim.requests
        ]
        self.options = [option for options in self.requests for option in options]
        # Equal for demands that every node answers alike.
        outcomes = [(selectors.outcome(each.selectors), each.spec.tolerations) for each in self.options]
        self.signature = (self.structure, *outcomes)

    def _option(self, claim: int, request: DeviceRequest, spec: ExactRequest) -> RequestOption:
        device_class = self._snapshot.get(DeviceClass, spec.device_class_name) or DeviceClass()
        selectors = selectors_of(device_class, spec)
        selected = self.selectors.all_of(selectors)
        if spec.capacity.requests:
            selected = np.where((selected == YES) > self.selectors.large_enough(spec), NO, selected)
        constraints = tuple(
            (number, each)
            for number, (owner, each) in enumerate(self.constraints)
            if owner == claim and each.covers(request, spec)
        )
        return RequestOption(
            claim, request, spec, constraints, selectors, selected, self.selectors.tolerated(spec)
        )

    @cached_property
    def structure(self) -> Hashable:
        """All that a search depends on besides `traits`. Claims that differ only in selectors share it."""
        return fingerprint(
            [
                [
                    (
                        each.claim,
                        spec.wants_all,
                        spec.count,
                        spec.admin_access,
                        spec.capacity,
                        each.constraints,
                    )
                    for each in options
                    for spec in [each.spec]
                ]
                for options in self.requests
            ]
        )

    @cached_property
    def relevant(self) -> Mask:
        return reduce(or_, (option.selected != NO for option in self.options), np.zeros(self.size, np.bool_))

    @cached_property
    def sees_held(self) -> bool:
        """Whether a held device differs from none at all."""
        return any(option.spec.wants_all or option.spec.admin_access for option in self.options)

    @cached_property
    def order_matters(self) -> bool:
        """A selector fails only if the search gets that far, and a refused partition is lost."""
        if (self.selectors.inventory.stateful[: self.size] & self.relevant).any():
            return True
        return any(each.distinct_attribute for _, each in self.constraints) or any(
            option.selected.max(initial=NO) > YES or (option.spec.wants_all and option.constraints)
            for option in self.options
        )

    @cached_property
    def _columns(self) -> list[Ints | Mask]:
        inventory = self.selectors.inventory
        columns = [each for option in self.options for each in (option.selected, option.tolerated)]
        columns += [_attribute_codes(inventory, each.attribute) for _, each in self.constraints]
        return [*columns, inventory.column("position", _position)] if self.order_matters else columns

    def traits(self, rows: Ints) -> Ints:
        """A number for each of these devices, equal where the search could not tell two apart."""
        traits = np.ones(len(rows), np.int64)
        for column in self._columns:
            traits = (traits + column[rows]) * _SCATTER
        return traits

    def traits_of(self, row: int) -> Hashable:
        return tuple(column[row] for column in self._columns)


def _position(device: PublishedDevice) -> int:
    return hash((device.pool.driver, device.position, bool(device.reach.node))) >> 2


def _attribute_codes(inventory: Inventory, name: str) -> Ints:
    """Equal on one node for equal values, and as far as possible the same from node to node."""

    def networked() -> dict[Hashable, int]:
        values = (each.attribute(name) for each in inventory.items if not each.reach.node)
        return {value: -code for code, value in enumerate(dict.fromkeys([None, *values]))}

    shared = inventory.remember(("networked values", name), networked)
    local: dict[int, dict[Hashable, int]] = {}

    def code(device: PublishedDevice) -> int:
        if (value := device.attribute(name)) in shared:
            return shared[value]
        seen = local.setdefault(device.reach.number, {})
        return seen.setdefault(value, len(seen) + 1)

    codes: Ints = inventory.column(("attribute", name), code)
    return codes
