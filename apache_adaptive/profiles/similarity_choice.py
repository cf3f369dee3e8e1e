"""Which measure of page similarity suits a site."""

import numpy as np

from ..arrays import Ints, Sparse, row_sums
from .path_similarity import PathSimilarity
from .session_distance import PageSimilarity
from .url_tree import UrlTree
from .usage_similarity import UsageSimilarity

# The tree is trusted if pages that go together are this much closer in it than random pairs are.
_LEAST_LIFT = 0.2
# Nor is it trusted if even random pairs are this close, as when all pages share one folder.
_MOST_CHANCE_CLOSENESS = 0.6
_LEAST_PAIRS = 50
_PAIRS_DRAWN = 5000


def choose_similarity(setting: str, tree: UrlTree, covisits: Sparse, related: Sparse) -> str:
    """Settles `auto`. Both matrices are (pages, pages): how often two pages are read together,
    and how related they are."""
    if setting != "auto":
        return setting
    # Posts of one year are read together, but that makes the year no interest.
    has_related = np.diff(related.indptr) > 0
    is_under_a_date = tree.ancestors @ tree.is_date > 0
    if (is_under_a_date & has_related).sum() > has_related.sum() / 2:
        return "usage"
    for pairs in (covisits.tocoo(), related.tocoo()):
        is_below_home = (tree.depth[pairs.row] > 0) & (tree.depth[pairs.col] > 0)
        if is_below_home.sum() >= _LEAST_PAIRS:
            pairs.data = np.where(is_below_home, pairs.data, 0)
            return "path" if _tree_predicts(tree, pairs) else "usage"
    return "path"


def page_similarity(name: str, tree: UrlTree, covisits: Sparse, related: Sparse) -> PageSimilarity:
    if name == "path":
        return PathSimilarity(tree)
    return UsageSimilarity(covisits, related)


def _tree_predicts(tree: UrlTree, pairs: Sparse) -> bool:
    """Whether these weighted pairs lie closer in the URL tree than chance would have it."""
    rng = np.random.default_rng(0)
    weights = pairs.data.astype(np.float64)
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
