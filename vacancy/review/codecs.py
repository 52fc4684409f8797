"""Results as they are stored. Each column keeps its codec for good, as old rows must go on opening."""

import zlib
from dataclasses import dataclass
from types import ModuleType
from typing import TypeVar, cast

import msgspec

T = TypeVar("T")


@dataclass(frozen=True)
class Codec:
    format: ModuleType

    def encode(self, value: object) -> bytes:
        return zlib.compress(self.format.encode(value), 1)

    def decode(self, data: bytes | memoryview, kind: type[T]) -> T:
        return cast(T, self.format.decode(zlib.decompress(data), type=kind))


JSON, BINARY = Codec(msgspec.json), Codec(msgspec.msgpack)
