"""Counting things together with the number of different visitors behind them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Ints, run_starts


@dataclass(frozen=True)
class KeyCounts:
    """For each different key, in order: how often it occurs, and for how many visitors."""

    keys: Ints
    counts: Ints
    visitors: Ints

    @classmethod
    def of(cls, keys: Ints, visitor: Ints) -> "KeyCounts":
        """A visitor's entries must be next to each other, as they are in `Sessions`."""
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        first = np.flatnonzero(run_starts(keys))
        is_new = run_starts(keys, visitor[order]).astype(np.int64)
        return cls(keys[first], np.diff(first, append=len(keys)), np.add.reduceat(is_new, first))

    def __getitem__(self, rows: Ints | Flags) -> "KeyCounts":
        return KeyCounts(self.keys[rows], self.counts[rows], self.visitors[rows])

    def shared_by(self, visitors: int) -> "KeyCounts":
        return self[self.visitors >= visitors]


def count_visitors(visitor: Ints) -> int:
    """A visitor's entries must be next to each other."""
    return int(run_starts(visitor).sum())
