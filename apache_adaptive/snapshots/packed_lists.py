"""Short lists of (page, value), packed so that gathering a few of them is nearly free."""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Floats, Ints, Sparse, bounds_of

_ENTRY = np.dtype([("page", "<i4"), ("value", "<f4")])
_pack = struct.Struct("<if").pack


class PackedLists:
    """entries: page and value in 8 bytes each. List i spans bounds[i]:bounds[i + 1].

    A value is stored negative if too few visitors are behind it for a reason to speak of them.
    """

    def __init__(self, bounds: Ints, entries: Ints) -> None:
        self.bounds, self.entries = bounds, entries
        # Slicing a memoryview is much cheaper than slicing an array.
        self._bounds, self._entries = bounds.data, entries.data

    @classmethod
    def stacked(cls, matrices: Sequence[Sparse]) -> "PackedLists":
        lengths = np.concatenate([np.diff(matrix.indptr) for matrix in matrices])
        entries = np.empty(lengths.sum(), _ENTRY)
        np.concatenate([matrix.indices for matrix in matrices], out=entries["page"])
        np.concatenate([matrix.data for matrix in matrices], out=entries["value"])
        return cls(bounds_of(lengths), entries.view(np.int64))

    def gather(
        self, lists: Sequence[int], extra: Sequence[Mapping[int, float]]
    ) -> tuple[Ints, Floats, list[int]]:
        """The pages and values of these lists and of `extra`, end to end, and each one's length."""
        bounds, entries = self._bounds, self._entries
        parts = [entries[bounds[number] : bounds[number + 1]] for number in lists]
        lengths = [*map(len, parts), *map(len, extra)]
        packed = [_pack(page, value) for values in extra for page, value in values.items()]
        gathered = np.frombuffer(b"".join([*parts, *packed]), _ENTRY)
        return gathered["page"].astype(np.intp), gathered["value"], lengths
