"""Structs as they are kept in a database column."""

import zlib
from typing import TypeVar

import msgspec

T = TypeVar("T")


def packed(value: object) -> bytes:
    return zlib.compress(msgspec.json.encode(value), 1)


def unpacked(data: bytes | memoryview, kind: type[T]) -> T:
    return msgspec.json.decode(zlib.decompress(data), type=kind)
