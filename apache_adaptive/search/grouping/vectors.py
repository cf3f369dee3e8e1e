"""Results as weighted term vectors, and the cosines between them."""

import numpy as np
from scipy.sparse import csr_matrix

from ...arrays import Floats, Ints, Sparse


def term_matrix(results: Ints, terms: Ints, weights: Floats, result_count: int) -> Sparse:
    """(results, terms), with the weights of repeated pairs added up."""
    shape = (result_count, terms.max(initial=0) + 1)
    return csr_matrix((weights, (results, terms)), shape=shape)


def cosines(counts: Sparse, rarity: float) -> Floats:
    """(n, n) between the rows of `counts`, with terms weighted by log((n + 1) / df) ^ rarity."""
    frequency = np.bincount(counts.indices)[counts.indices]
    vectors = counts.copy()
    vectors.data *= np.log((counts.shape[0] + 1) / frequency) ** rarity
    return normalised((vectors @ vectors.T).toarray())


def normalised(products: Floats) -> Floats:
    """Dot products as cosines. A zero vector is like nothing, not even itself."""
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    return products / np.outer(lengths, lengths)
