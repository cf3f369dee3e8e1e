"""Similarity between pages from co-visits and content, for sites whose URL tree says nothing."""

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, Ints, Sparse, largest_in_rows, row_sums

# More than a site has profiles.
_DIMENSIONS = 40
_ITERATIONS = 5
_STEPS_PER_ITERATION = 3
# Added to the eigenvalues, so that the most positive ones lead and the negative ones do not.
_SHIFT = 0.3
# A share of the median degree. It keeps a few stray pages from claiming a dimension of their own.
_DEGREE_PADDING = 0.3
_EIGENVALUE_POWER = 3
# A page's nearest related pages count like this many visits that went on from it.
_RELATED_AS_VISITS = 10.0
_RELATED_PAGES = 8


class UsageSimilarity:
    """Su is the cosine between the pages' spectral coordinates in a graph of what goes together."""

    def __init__(self, covisits: Sparse, related: Sparse) -> None:
        """Both are (pages, pages), in either direction. With many visits, `related` gives way."""
        nearest = largest_in_rows(related, _RELATED_PAGES)
        as_visits = sparse.diags(_RELATED_AS_VISITS / row_sums(nearest).clip(min=TINY))
        edges = covisits + as_visits @ nearest
        graph = (edges + edges.T).astype(np.float32)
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
