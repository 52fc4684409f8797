"""msgspec, told that an `ObjectRef` is text. Results are encoded and decoded through here."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from vacancy.cluster.reference import ObjectRef

T = TypeVar("T")


# Called for every reference in a report, so it is no Python function. It raises TypeError for any other type.
_as_text: Callable[[Any], str] = str.__str__


def _as_reference(kind: type, value: object) -> ObjectRef:
    if kind is ObjectRef and isinstance(value, str):
        return ObjectRef(value)
    raise TypeError(f"Expected {kind.__name__}, got {type(value).__name__}")


to_json = msgspec.json.Encoder(enc_hook=_as_text).encode
to_msgpack = msgspec.msgpack.Encoder(enc_hook=_as_text).encode


def from_json(data: bytes | str, kind: type[T]) -> T:
    return msgspec.json.decode(data, type=kind, dec_hook=_as_reference)


def from_msgpack(data: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_as_reference)


def to_builtins(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=_as_text)


def convert(value: object, kind: type[T]) -> T:
    return msgspec.convert(value, kind, dec_hook=_as_reference)
