"""Numbers for page names, so that sessions and counts can be arrays."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Ints

# Up to three page numbers are packed into one 64-bit key.
PAGE_BITS = 21
PAGE_MASK = (1 << PAGE_BITS) - 1
# The highest number stands for the pages before a visit's first, so no page may have it.
NO_PAGE = PAGE_MASK


class Vocabulary:
    """Page names, numbered from 0. It never changes."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = tuple(names)
        self._numbers = dict(zip(self.names, range(len(self.names)), strict=True))

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: str) -> bool:
        return name in self._numbers

    def __getitem__(self, name: str) -> int:
        return self._numbers[name]

    def numbers_of(self, names: Sequence[str]) -> Ints:
        return np.fromiter(map(self._numbers.__getitem__, names), np.int32, len(names))

    def extended(self, names: Iterable[str]) -> "Vocabulary":
        """With the names that it lacks added at the end, in their order."""
        added = dict.fromkeys(name for name in names if name not in self._numbers)
        if not added:
            return self
        return Vocabulary([*self.names, *added])


class PageNumbering(dict[str, int]):
    """Gives each name the next number when it is first looked up."""

    def __missing__(self, name: str) -> int:
        number = self[name] = len(self)
        return number
