"""Kamdar and Joshi's similarity between pages, from their places in the URL tree."""

import numpy as np

from ..arrays import Floats, Ints, Sparse, bounds_of, spans, sparse_matrix
from .url_tree import ROOT, UrlTree


class PathSimilarity:
    """Su(i, j) = min(1, |pi ∩ pj| / max(1, max(|pi|, |pj|) − 1)), with Su(i, i) = 1.

    Su is never formed. It factors as L·Rᵀ over features (ancestor, depth of page i), since the
    denominator depends only on the two depths.
    """

    def __init__(self, tree: UrlTree) -> None:
        # The root page gets a step of its own, so that it is similar to itself alone.
        at_root = np.flatnonzero(tree.node == ROOT)
        own_step = (np.ones(len(at_root), np.float32), (at_root, np.full_like(at_root, ROOT)))
        self._steps = tree.ancestors + sparse_matrix(own_step, tree.ancestors.shape)
        self._node = tree.node
        self._depth = tree.depth
        self._depths, rank = np.unique(tree.depth, return_inverse=True)
        features = self._steps.indices * np.int64(len(self._depths))
        features += np.repeat(rank, np.diff(self._steps.indptr))
        self._features, columns = np.unique(features, return_inverse=True)
        self._left = sparse_matrix(
            (self._steps.data, columns, self._steps.indptr), (len(tree.node), len(self._features))
        )
        self._first_feature = np.searchsorted(
            self._features, np.arange(len(tree.parent) + 1) * len(self._depths)
        )

    def factors(self, pages: Ints, others: Ints, sets: Sparse) -> tuple[Sparse, Floats]:
        right = (sets @ self._right(others)).T.tocsr()
        left = self._left[pages]
        used = np.flatnonzero(np.diff(right.indptr))
        return left[:, used], right[used].toarray()

    def _right(self, pages: Ints) -> Sparse:
        steps = self._steps[pages]
        first = self._first_feature[steps.indices]
        widths = self._first_feature[steps.indices + 1] - first
        features = spans(first, widths)
        bounds = bounds_of(widths)[steps.indptr]
        page = np.repeat(pages, np.diff(bounds))
        ancestor, rank = np.divmod(self._features[features], len(self._depths))
        own_depth, other_depth = self._depth[page], self._depths[rank]
        values = 1 / np.maximum(1, np.maximum(own_depth, other_depth) - 1, dtype=np.float32)
        # Pages with the same segments would sum to d / (d − 1); dropping the last step gives 1.
        values[(ancestor == self._node[page]) & (own_depth == other_depth) & (own_depth > 1)] = 0
        return sparse_matrix((values, features, bounds), (len(pages), len(self._features)))
