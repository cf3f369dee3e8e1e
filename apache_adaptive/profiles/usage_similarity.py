"""Similarity between pages from co-visits, for sites whose URL tree says nothing."""

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, Ints, Sparse, row_sums
from .url_tree import UrlTree

# More than a site has profiles.
_DIMENSIONS = 40
_ITERATIONS = 5
_STEPS_PER_ITERATION = 3
# Added to the eigenvalues, so that the most positive ones lead and the negative ones do not.
_SHIFT = 0.3
# A share of the median degree. It keeps a few stray pages from claiming a dimension of their own.
_DEGREE_PADDING = 0.3
_EIGENVALUE_POWER = 3
# The tree is trusted if pages read together are this much closer in it than random pairs are.
_LEAST_LIFT = 0.2
# Nor is it trusted if even random pairs are this close, as when all pages share one folder.
_MOST_CHANCE_CLOSENESS = 0.6
_LEAST_PAIRS = 50
_PAIRS_DRAWN = 5000


class UsageSimilarity:
    """Su is the cosine between the pages' spectral coordinates in the graph of co-visits."""

    def __init__(self, covisits: Sparse) -> None:
        """covisits: (pages, pages), in either direction."""
        graph = (covisits + covisits.T).astype(np.float32)
        degree = row_sums(graph)
        padding = _DEGREE_PADDING * np.median(degree[degree > 0]) if degree.any() else 1
        scale = sparse.diags(1 / np.sqrt(degree + padding), dtype=np.float32)
        values, vectors = _leading_eigenvectors(
            scale @ graph @ scale, degree / np.sqrt(degree + padding)
        )
        # Each dimension counts by its eigenvalue, and so by how cleanly it separates profiles.
        strengths = (values / values.max(initial=TINY)).clip(min=0)
        places = vectors * strengths**_EIGENVALUE_POWER
        places[degree == 0] = 0
        self._places = places / np.linalg.norm(places, axis=1, keepdims=True).clip(min=TINY)

    def factors(self, pages: Ints, others: Ints, sets: Sparse) -> tuple[Floats, Floats]:
        return self._places[pages], (sets @ self._places[others]).T


def _leading_eigenvectors(matrix: Sparse, common: Floats) -> tuple[Floats, Floats]:
    """Subspace iteration, which is seeded and cannot fail to converge.

    The direction `common` only says how popular each page is, and is left out.
    """
    common = common / max(float(np.linalg.norm(common)), TINY)
    shape = (matrix.shape[0], min(_DIMENSIONS, matrix.shape[0]))
    basis = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(_ITERATIONS):
        for _ in range(_STEPS_PER_ITERATION):
            basis = _SHIFT * basis + matrix @ basis
            basis -= np.outer(common, common @ basis)
        basis, _ = np.linalg.qr(basis)
    basis -= np.outer(common, common @ basis)
    values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values, basis @ rotation


def tree_predicts_usage(tree: UrlTree, covisits: Sparse) -> bool:
    """Whether pages that are read together lie closer in the URL tree than chance would have it."""
    pairs = covisits.tocoo()
    below_home = (tree.depth[pairs.row] > 0) & (tree.depth[pairs.col] > 0)
    if below_home.sum() < _LEAST_PAIRS:
        return True
    rng = np.random.default_rng(0)
    weights = np.where(below_home, pairs.data, 0).astype(np.float64)
    drawn = rng.choice(len(weights), _PAIRS_DRAWN, p=weights / weights.sum())
    first, second = pairs.row[drawn], pairs.col[drawn]

    def closeness(first: Ints, second: Ints) -> float:
        first, second = first[first != second], second[first != second]
        shared = row_sums(tree.ancestors[first].multiply(tree.ancestors[second]))
        longest = np.maximum(tree.depth[first], tree.depth[second])
        return float(np.minimum(1, shared / np.maximum(1, longest - 1)).mean())

    together = closeness(first, second)
    by_chance = closeness(first, rng.permutation(second))
    return together - by_chance >= _LEAST_LIFT and by_chance < _MOST_CHANCE_CLOSENESS
