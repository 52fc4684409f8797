"""Results as they are stored. Each column keeps its codec for good, as old rows must go on opening."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from vacancy.cluster import serial

T = TypeVar("T")


@dataclass(frozen=True)
class Codec:
    write: Callable[[object], bytes]
    read: Callable[[bytes, type[Any]], Any]

    def encode(self, value: object) -> bytes:
        return zlib.compress(self.write(value), 1)

    def decode(self, data: bytes | memoryview, kind: type[T]) -> T:
        return cast(T, self.read(zlib.decompress(data), kind))


JSON, BINARY = Codec(serial.to_json, serial.from_json), Codec(serial.to_msgpack, serial.from_msgpack)
