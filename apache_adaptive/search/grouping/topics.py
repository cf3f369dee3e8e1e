"""The `auto` method: results belong together when they have the same neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from ...arrays import Floats, Ints
from .tokens import Tokens, numbered
from .vectors import cosines, normalised, term_matrix

MOST_GROUPS = 10
SMALLEST_GROUP = 3
_TITLE_WEIGHT = 1.5
_HUB_DISCOUNT = 0.25


@dataclass(frozen=True)
class Tuning:
    """The constants that the benchmark cross-validates.

    rarity: the power of IDF. At 1 it would silence the words of the largest topic.
    neighbours: how many describe a result. own_weight: its own weight, theirs adding up to 1.
    caution: between 0 and 1; the higher, the smaller the groups.
    """

    rarity: float = 0.5
    neighbours: int = 25
    own_weight: float = 0.15
    caution: float = 0.1


def stem_similarity(tokens: Tokens, tuning: Tuning) -> Floats:
    """(n, n) cosines. A short and a long prefix of each word stand in for any language's stems."""
    kept = tokens.topical[tokens.spelling]
    spelling, result = tokens.spelling[kept], tokens.result[kept]
    weights = np.where(tokens.in_title[kept], _TITLE_WEIGHT, 1.0)
    # A Hangul syllable holds two or three letters.
    short = numbered([word[:2] if "가" <= word <= "힤" else word[:5] for word in tokens.words])
    long = numbered([word[:7] for word in tokens.words]) + len(short)
    stems = np.concatenate([short[spelling], long[spelling]])
    counts = term_matrix(np.tile(result, 2), stems, np.tile(weights, 2), tokens.result_count)
    return cosines(counts, tuning.rarity)


def find_topics(similarity: Floats, tuning: Tuning) -> Ints:
    """Each result's cluster, from an (n, n) similarity."""
    affinity = squareform(_affinity(similarity, tuning), checks=False)
    if not affinity.any():
        return np.arange(len(similarity))
    tree = linkage(1 - affinity / affinity.max(), "average")
    return _clusters_after(tree, _best_merge_count(tree, tuning.caution))


def _affinity(similarity: Floats, tuning: Tuning) -> Floats:
    """Snippets on one topic often share no word, but they do share neighbours."""
    count = len(similarity)
    links = similarity * (1 - np.eye(count))
    degrees = links.sum(axis=1)
    centrality = degrees / max(degrees.mean(), 1e-12) + 0.1
    # A result that is like everything says little about those it is near.
    links /= centrality**_HUB_DISCOUNT
    rank = min(tuning.neighbours, count)
    links *= links >= np.partition(links, -rank, axis=1)[:, [-rank]] - 1e-12
    links /= np.maximum(links.sum(axis=1, keepdims=True), 1e-12)
    np.fill_diagonal(links, tuning.own_weight)
    # Two central results are likely to share the main topic; two outliers are likely to differ.
    prior = np.sqrt(centrality)
    return normalised(links @ links.T) * np.outer(prior, prior)


def _best_merge_count(tree: Floats, caution: float) -> int:
    """Where to stop merging: at the best adjusted Rand index against the affinities themselves.

    With A the affinity of all pairs, a that of the share s of them inside clusters and p the
    number of those, it maximises (a − sA) / ((1 − caution)·A + caution·p − sA). Unlike a fixed
    height, this carries over between languages and snippet lengths.
    """
    sizes = np.concatenate([np.ones(len(tree) + 1), tree[:, 3]])
    joined = sizes[tree[:, :2].astype(int)].prod(axis=1)
    pairs, inside = joined.cumsum(), (joined * (1 - tree[:, 2])).cumsum()
    by_chance = inside[-1] * pairs / pairs[-1]
    at_best = (1 - caution) * inside[-1] + caution * pairs
    return int(np.argmax((inside - by_chance) / np.maximum(at_best - by_chance, 1e-9))) + 1


def _clusters_after(tree: Floats, merges: int) -> Ints:
    count = len(tree) + 1
    roots = list(range(count + merges))
    children = tree[:merges, :2].astype(int).tolist()
    for merge in reversed(range(merges)):
        left, right = children[merge]
        roots[left] = roots[right] = roots[count + merge]
    return np.array(roots[:count])
