"""A bounded cache whose hits cost one dict lookup, which matters once per log line."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    def __init__(self, compute: Callable[[K], V], capacity: int = 50_000) -> None:
        self._compute = compute
        self._capacity = capacity

    def __missing__(self, key: K) -> V:
        if len(self) >= self._capacity:
            self.clear()
        value = self[key] = self._compute(key)
        return value
