"""The site as a tree of URLs, and the paper's similarity between two of them."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, bounds_of, spans

_ROOT = 0


class UrlTree:
    """A trailing slash adds nothing, and a kept query belongs to the last segment.

    node, depth, folder: (pages,). A page's folder is its own node if it ends in a slash.
    prefixes, parent: (nodes,).
    ancestors: (pages, nodes), 1 along each page's path, without the root.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.prefixes, parents, own = _number_prefixes(names)
        self.parent, self.node = np.array(parents, np.int32), np.array(own, np.int32)
        is_folder = np.array([name.endswith("/") for name in names], dtype=bool)
        self.folder = np.where(is_folder, self.node, self.parent[self.node])

        pages, nodes = np.arange(len(names)), self.node
        steps = [(pages[:0], nodes[:0])]
        while (below_root := nodes != _ROOT).any():
            pages, nodes = pages[below_root], nodes[below_root]
            steps.append((pages, nodes))
            nodes = self.parent[nodes]
        pages, nodes = map(np.concatenate, zip(*steps, strict=True))
        shape = (len(names), len(self.parent))
        self.ancestors = sparse.csr_matrix((np.ones(len(pages), np.float32), (pages, nodes)), shape)
        self.depth = np.diff(self.ancestors.indptr)


def _number_prefixes(names: Sequence[str]) -> tuple[list[str], list[int], list[int]]:
    """Every prefix, the parent of each, and each page's own."""
    numbers, parents, own = {"": _ROOT}, [_ROOT], []

    def add_folder(folder: str) -> int:
        parent = _ROOT
        for prefix in accumulate(folder.split("/"), "{}/{}".format):
            if prefix not in numbers:
                numbers[prefix] = len(parents)
                parents.append(parent)
            parent = numbers[prefix]
        return parent

    for name in names:
        path, mark, query = name.partition("?")
        path = path.rstrip("/")
        folder = path.rpartition("/")[0]
        parent = numbers[folder] if folder in numbers else add_folder(folder)
        own.append(number := numbers.setdefault(path + mark + query, len(parents)))
        if number == len(parents):
            parents.append(parent)
    return list(numbers), parents, own


class PathSimilarity:
    """Su(i, j) = min(1, |pi ∩ pj| / max(1, max(|pi|, |pj|) − 1)), with Su(i, i) = 1.

    Su is never formed. It factors as L·Rᵀ over features (ancestor, depth of page i), since the
    denominator depends only on the two depths.
    """

    def __init__(self, tree: UrlTree) -> None:
        # The root page gets a step of its own, so that it is similar to itself alone.
        at_root = np.flatnonzero(tree.node == _ROOT)
        own_step = (np.ones(len(at_root), np.float32), (at_root, at_root * 0))
        self._steps = tree.ancestors + sparse.csr_matrix(own_step, tree.ancestors.shape)
        self._node, self._depth = tree.node, tree.depth
        self._depths, rank = np.unique(tree.depth, return_inverse=True)
        features = self._steps.indices * np.int64(len(self._depths))
        features += np.repeat(rank, np.diff(self._steps.indptr))
        self._features, columns = np.unique(features, return_inverse=True)
        self._left = sparse.csr_matrix(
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
        return sparse.csr_matrix((values, features, bounds), (len(pages), len(self._features)))
