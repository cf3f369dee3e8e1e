"""Results as weighted term vectors, and the cosines between them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count

import numpy as np

from ...arrays import TINY, Floats, Ints, run_starts

# Columns in a dense block: 8 MB for a thousand results.
_BLOCK = 2048


def numbered(values: Iterable[Hashable]) -> Ints:
    """Equal values get equal numbers, from 0 in order of first appearance."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, values), np.int64)


def cosines(results: Ints, terms: Ints, weights: Floats, size: int, rarity: float) -> Floats:
    """(size, size), from one (result, term, weight) for each use of a term.

    A term's weights in a result are added up and multiplied by log((size + 1) / df) ^ rarity.
    """
    order = np.argsort(terms * size + results)
    firsts = np.flatnonzero(run_starts(terms[order], results[order]))
    results, terms = results[order[firsts]], terms[order[firsts]]
    terms = run_starts(terms).cumsum()
    frequency = np.bincount(terms)[terms]
    values = np.add.reduceat(weights[order], firsts) * np.log((size + 1) / frequency) ** rarity
    # Most terms occur in one result, and add only to its length.
    shared = frequency > 1
    columns = run_starts(terms[shared]).cumsum() - 1
    products = _dot_products(results[shared], columns, values[shared], size)
    np.fill_diagonal(products, np.bincount(results, values**2, size))
    return normalised(products)


def _dot_products(rows: Ints, columns: Ints, values: Floats, size: int) -> Floats:
    """X·Xᵀ, for sorted `columns`. At this scale dense blocks beat a sparse product."""
    products = np.zeros((size, size))
    for first in range(0, columns.max(initial=-1) + 1, _BLOCK):
        start, end = np.searchsorted(columns, [first, first + _BLOCK])
        block = np.zeros((size, columns[end - 1] + 1 - first), dtype=np.float32)
        block[rows[start:end], columns[start:end] - first] = values[start:end]
        products += block @ block.T
    return products


def normalised(products: Floats) -> Floats:
    """Dot products as cosines. A zero vector is like nothing, not even itself."""
    lengths = np.sqrt(np.maximum(products.diagonal(), TINY))
    return products / np.outer(lengths, lengths)
