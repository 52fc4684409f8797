"""Working something out once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Memo:
    """A subclass says what its values may depend on, and replaces `_memory` when that changes."""

    def __init__(self) -> None:
        self._memory: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        if key not in self._memory:
            self._memory[key] = compute(*arguments)
        found: T = self._memory[key]
        return found
