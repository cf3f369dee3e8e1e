"""Many strings in two arrays, so that loading them does not hold up the handler's other threads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Ints, bounds_of


class PackedStrings(Sequence[str]):
    """String i is utf8[bounds[i]:bounds[i + 1]], and is decoded when it is asked for."""

    def __init__(self, bounds: Ints, utf8: Ints) -> None:
        self._bounds, self._utf8 = bounds.data, utf8.data

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, at: Any) -> Any:
        """By a position from 0; not by a slice."""
        return str(self._utf8[self._bounds[at] : self._bounds[at + 1]], "utf-8")


def packed(strings: Sequence[str]) -> tuple[Ints, Ints]:
    """The arguments for `PackedStrings`."""
    encoded = [string.encode() for string in strings]
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return bounds_of(lengths), np.frombuffer(b"".join(encoded), np.uint8)
