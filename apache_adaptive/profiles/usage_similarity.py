"""Similarity between pages from co-visits, for sites whose URL tree says nothing."""

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Sparse
from .url_tree import UrlTree

_DIMENSIONS = 40
_ITERATIONS = 5
# The tree is trusted if pages read together are this much closer in it than random pairs are.
_LEAST_LIFT = 0.2
_LEAST_PAIRS = 50


class UsageSimilarity:
    """Su is the cosine between the pages' spectral coordinates in the graph of co-visits."""

    def __init__(self, covisits: Sparse) -> None:
        """covisits: (pages, pages), in either direction."""
        graph = (covisits + covisits.T).astype(np.float32)
        degree = np.asarray(graph.sum(axis=1)).ravel()
        # Padding the degrees keeps a few stray pages from claiming a dimension of their own.
        padding = 0.3 * np.median(degree[degree > 0]) if degree.any() else 1
        scale = sparse.diags(1 / np.sqrt(degree + padding), dtype=np.float32)
        values, vectors = _leading_eigenvectors(
            scale @ graph @ scale, degree / np.sqrt(degree + padding)
        )
        # Each dimension counts by its eigenvalue, and so by how cleanly it separates audiences.
        places = vectors * (values / max(values.max(), 1e-9)).clip(min=0) ** 3
        places[degree == 0] = 0
        self._places = places / np.linalg.norm(places, axis=1, keepdims=True).clip(min=1e-12)

    def factors(self, pages: Ints, others: Ints, sets: Sparse) -> tuple[Floats, Floats]:
        return self._places[pages], (sets @ self._places[others]).T


def _leading_eigenvectors(matrix: Sparse, common: Floats) -> tuple[Floats, Floats]:
    """Subspace iteration, which is seeded and cannot fail to converge.

    The direction `common` only says how popular each page is, and is left out.
    """
    common = common / max(float(np.linalg.norm(common)), 1e-12)
    shape = (matrix.shape[0], min(_DIMENSIONS, matrix.shape[0]))
    basis = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(_ITERATIONS):
        for _ in range(3):
            basis = 0.3 * basis + matrix @ basis
            basis -= np.outer(common, common @ basis)
        basis = np.linalg.qr(basis)[0]
    basis -= np.outer(common, common @ basis)
    values, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values, basis @ rotation


def tree_is_telling(tree: UrlTree, covisits: Sparse) -> bool:
    """Whether pages that are read together lie closer in the URL tree than chance would have it."""
    pairs = covisits.tocoo()
    below_home = (tree.depth[pairs.row] > 0) & (tree.depth[pairs.col] > 0)
    if below_home.sum() < _LEAST_PAIRS:
        return True
    rng = np.random.default_rng(0)
    weights = (pairs.data * below_home).astype(np.float64)
    drawn = rng.choice(len(weights), 5000, p=weights / weights.sum())
    first, second = pairs.row[drawn], pairs.col[drawn]

    def closeness(first: Ints, second: Ints) -> float:
        first, second = first[first != second], second[first != second]
        shared = tree.ancestors[first].multiply(tree.ancestors[second]).sum(axis=1).A1
        longest = np.maximum(tree.depth[first], tree.depth[second])
        return float(np.minimum(1, shared / np.maximum(1, longest - 1)).mean())

    together, by_chance = closeness(first, second), closeness(first, rng.permutation(second))
    return together - by_chance >= _LEAST_LIFT and by_chance < 0.6
