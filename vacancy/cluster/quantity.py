"""Kubernetes quantities, parsed exactly and printed for people."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from vacancy.cluster.meta import FEW

Quantity = str | int | float
ResourceList = Annotated[dict[str, Quantity], FEW]
# The scheduler's units: millicores for CPU, whole units (bytes, devices, pods) for the rest.
Amounts = dict[str, int]

CPU, MEMORY, PODS, STORAGE = "cpu", "memory", "pods", "ephemeral-storage"
DEVICES = "/devices"  # after a DRA driver's name, it names that driver's devices as a resource
MEBIBYTE = 2**20

_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_SYNTAX = re.compile(
    r"([+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30}))(?:[eE]([+-]?\d{1,2})|([KMGTPE]i|[numkMGTPE]?))", re.ASCII
)
# Far above any real node, and low enough that sums stay within numpy's 64 bits.
_CEILING = 2**56
VALID: set[Quantity] = set()  # already parsed: nearly every container repeats these


@lru_cache(maxsize=2**16)
def exact(quantity: Quantity) -> Fraction:
    parts = _SYNTAX.fullmatch(str(quantity).strip())
    if not parts:
        raise ValueError(f"{str(quantity)[:40]!r} is not a valid quantity (such as 500m, 2 or 512Mi)")
    number, exponent, suffix = parts.groups()
    if suffix in _BINARY:
        return Fraction(number) * _BINARY[suffix]
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])


@lru_cache(maxsize=2**16)
def milli(quantity: Quantity) -> int:
    """Thousandths, rounded up as the API server does."""
    return math.ceil(exact(quantity) * 1000)


def from_milli(resource: str, thousandths: int) -> int:
    return min(thousandths if resource == CPU else -(-thousandths // 1000), _CEILING)


def amount(resource: str, quantity: Quantity) -> int:
    return from_milli(resource, milli(quantity))


def amounts(resources: Mapping[str, Quantity]) -> Amounts:
    return {resource: amount(resource, quantity) for resource, quantity in resources.items()}


def validate(*lists: Mapping[str, Quantity]) -> None:
    """Raise ValueError for a bad quantity, which msgspec reports with the field's path."""
    for resources in lists:
        if resources and not VALID.issuperset(resources.values()):
            for quantity in resources.values():
                milli(quantity)
            if len(VALID) < 2**16:
                VALID.update(resources.values())


def in_bytes(resource: str) -> bool:
    return resource in (MEMORY, STORAGE, "storage") or resource.startswith("hugepages-")


def canonical(resource: str, value: int) -> str:
    """The exact quantity as the API server would print it: 3, 350m, 512Mi."""
    if resource == CPU:
        return f"{value}m" if value % 1000 else str(value // 1000)
    if value and in_bytes(resource):
        for suffix, unit in _BINARY.items():
            if value % unit == 0:
                return f"{value // unit}{suffix}"
    return str(value)


def figure(resource: str, value: float) -> str:
    """A short figure for prose: 350m, 1.9, 14.5Gi."""
    if resource == CPU:
        return f"{round(value)}m" if 0 < abs(value) < 1000 else _short(value / 1000)
    if in_bytes(resource):
        for suffix, unit in _BINARY.items():
            if abs(value) >= unit:
                return _short(value / unit) + suffix
    return _short(value)


def resource_name(resource: str) -> str:
    if resource.endswith(DEVICES):
        return f"{resource.removesuffix(DEVICES)} devices"
    return {CPU: "CPU", PODS: "pod slots", STORAGE: "ephemeral storage"}.get(resource, resource)


def describe(resource: str, value: float) -> str:
    """A figure with its resource: 3 CPU, 2Gi memory."""
    name = resource_name(resource)
    return f"{figure(resource, value)} {name[:-1] if value == 1 and resource.endswith(DEVICES) else name}"


def describe_all(requests: Amounts) -> str:
    return ", ".join(describe(*request) for request in requests.items()) or "nothing"


def _short(value: float) -> str:
    places = 2 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text
