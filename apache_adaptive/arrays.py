"""Names for the array types that cross folder borders, and operations on ragged rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = Any  # scipy.sparse.csr_matrix, which ships no type information

# The least that a divisor may be, where it would otherwise be zero.
TINY = 1e-12
# Bounds the memory that `largest_in_rows` takes.
_ENTRIES_AT_ONCE = 1 << 20


def sparse_matrix(*arguments: Any, **options: Any) -> Sparse:
    """scipy's csr_matrix. The handler imports modules that call this but never builds a matrix,
    so it is spared the time and memory that scipy takes."""
    from scipy.sparse import csr_matrix

    return csr_matrix(*arguments, **options)


def row_sums(matrix: Sparse) -> Floats:
    return np.asarray(matrix.sum(axis=1)).ravel()


def column_sums(matrix: Sparse) -> Floats:
    return np.asarray(matrix.sum(axis=0)).ravel()


def bounds_of(lengths: Ints) -> Ints:
    """Row i of a ragged array spans bounds[i]:bounds[i + 1]."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spans(starts: Ints, lengths: Ints) -> Ints:
    """The concatenation of arange(start, start + length) for every pair."""
    bounds = bounds_of(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])


def run_starts(*columns: Ints) -> Flags:
    """True on each row that differs from the one before it in any column."""
    starts = np.zeros(len(columns[0]), dtype=bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def largest(values: Floats, count: int) -> Ints:
    """Positions of the `count` largest values, largest first."""
    if len(values) <= 4 * count:
        return np.argsort(-values, kind="stable")[:count]
    best = np.argpartition(-values, count)[:count]
    return best[np.argsort(-values[best], kind="stable")]


def largest_in_rows(matrix: Sparse, count: int) -> Sparse:
    """A copy in which each row has only its `count` entries that are furthest from 0."""
    starts = matrix.indptr[:-1]
    lengths = np.diff(matrix.indptr)
    is_long = lengths > count
    kept = np.repeat(~is_long, lengths)
    # A loop over rows would be slow, so those of about one length are padded and cut together.
    long_rows = np.flatnonzero(is_long)
    length_bits = np.log2(lengths[long_rows]).astype(np.int64) + 1
    for bits in np.unique(length_bits):
        alike = long_rows[length_bits == bits]
        offsets = np.arange(1 << bits)
        for rows in np.array_split(alike, 1 + len(alike) * len(offsets) // _ENTRIES_AT_ONCE):
            values = matrix.data.take(starts[rows, None] + offsets, mode="clip")
            costs = -np.abs(values, dtype=np.float32)
            costs[offsets >= lengths[rows, None]] = np.inf
            kept[starts[rows, None] + np.argpartition(costs, count, axis=1)[:, :count]] = True
    bounds = bounds_of(np.minimum(lengths, count))
    return sparse_matrix((matrix.data[kept], matrix.indices[kept], bounds), matrix.shape)
