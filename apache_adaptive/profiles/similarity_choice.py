"""Which measure of page similarity suits a site."""

from ..arrays import Sparse
from .path_similarity import PathSimilarity
from .session_distance import PageSimilarity
from .url_tree import UrlTree
from .usage_similarity import UsageSimilarity, tree_predicts_usage


def choose_similarity(setting: str, tree: UrlTree, covisits: Sparse) -> str:
    """Settles `auto`. covisits: (pages, pages), how often two pages are read together."""
    if setting != "auto":
        return setting
    return "path" if tree_predicts_usage(tree, covisits) else "usage"


def page_similarity(name: str, tree: UrlTree, covisits: Sparse) -> PageSimilarity:
    if name == "path":
        return PathSimilarity(tree)
    return UsageSimilarity(covisits)
