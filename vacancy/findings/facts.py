"""Typed facts that a report stores, so that a later reader can word them for its own audience."""

from abc import ABC
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from vacancy.cluster import serial

Stored = dict[str, Any]
_TYPES: dict[str, type["Facts"]] = {}


@dataclass(frozen=True)
class Facts(ABC):  # noqa: B024
    """A subclass is stored under its name. Rename it, or add a field with no default, and reports that are
    already stored fall back to their recorded sentences."""

    def __init_subclass__(cls) -> None:
        if _TYPES.setdefault(cls.__name__, cls).__module__ != cls.__module__:
            raise TypeError(f"{cls.__name__} is also defined in {_TYPES[cls.__name__].__module__}")
        # Given none, `dataclass` derives one from the signature, which for all causes slows every start.
        cls.__doc__ = cls.__doc__ or cls.__name__

    def stored(self) -> Stored:
        return {"type": type(self).__name__, "fields": serial.to_builtins(self)}


F = TypeVar("F", bound=Facts)


def subtypes(base: type[F]) -> list[type[F]]:
    """Those that have been imported, in the order of their definition."""
    return [each for each in _TYPES.values() if issubclass(each, base)]


def restored(stored: Stored | None, base: type[F]) -> F | None:
    """None for facts that are absent, or that another release wrote and this one cannot read."""
    kind = _TYPES.get(stored.get("type", "")) if stored else None
    if stored is None or kind is None or not issubclass(kind, base):
        return None
    try:
        return serial.convert(stored.get("fields"), kind)
    except msgspec.ValidationError:
        return None
