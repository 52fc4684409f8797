"""Consumable capacity: how much of a device one request takes. Amounts are in thousandths."""

from vacancy.cluster.devices import Device, DeviceCapacity, ExactRequest
from vacancy.cluster.quantity import Quantity, milli

Consumption = dict[str, int]


def consumption(request: ExactRequest, device: Device) -> Consumption | None:
    """None if the device could not serve the request even with no other user."""
    wanted = request.capacity.requests
    if not wanted.keys() <= device.capacity.keys():
        return None
    taken = {name: _rounded(wanted.get(name), capacity) for name, capacity in device.capacity.items()}
    return taken if all(_allowed(taken[name], each) for name, each in device.capacity.items()) else None


def _rounded(wanted: Quantity | None, capacity: DeviceCapacity) -> int:
    policy = capacity.request_policy
    if wanted is None:
        return milli(policy.default if policy and policy.default is not None else capacity.value)
    amount = milli(wanted)
    if policy and (valid := policy.valid_range):
        least, step = milli(valid.min), milli(valid.step or "1m") or 1
        return least - (least - max(amount, least)) // step * step
    values = map(milli, policy.valid_values if policy else ())
    return next((value for value in values if value >= amount), amount)


def _allowed(amount: int, capacity: DeviceCapacity) -> bool:
    if amount > milli(capacity.value):
        return False
    if (policy := capacity.request_policy) is None:
        return True
    if valid := policy.valid_range:
        return valid.max is None or amount <= milli(valid.max)
    return not policy.valid_values or amount in map(milli, policy.valid_values)
