"""The `auto` method: results belong together when they have the same neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from ...arrays import TINY, Floats, Ints
from .tokens import Tokens
from .vectors import cosines, normalised

MOST_GROUPS = 10
SMALLEST_GROUP = 3
# These and the two tunings below were chosen on the labelled sets of docs/grouping.md.
_HUB_DISCOUNT = 0.25
_LEAST_CENTRALITY = 0.1
_NEAR_THE_BEST = 0.7
_SHORT_PREFIX = 5
_LONG_PREFIX = 7
_HANGUL_PREFIX = 2  # A syllable holds two or three letters.
_TIE = 1e-6
# Small enough that a hash times the number of results fits 63 bits.
_LETTER_FACTORS = np.random.default_rng(0).integers(1 << 28, 1 << 29, size=_LONG_PREFIX)


@dataclass(frozen=True)
class Tuning:
    """
    title_weight: of a word in a title, against one in a snippet.
    rarity: the power of IDF. At 1 it would silence the words of the largest topic.
    neighbours: how many describe a result, or what percentage if that is more.
    own_weight: a result's own weight, its neighbours' adding up to 1.
    main_topic: how far central results are presumed to share one topic.
    caution: between 0 and 1; the higher, the smaller the groups.
    """

    title_weight: float
    rarity: float
    neighbours: int
    own_weight: float
    main_topic: float
    caution: float


MANY_SITES = Tuning(
    title_weight=1.5, rarity=0.5, neighbours=25, own_weight=0.15, main_topic=0.5, caution=0.1
)
# Within a site, the common words are its own vocabulary and not a topic, and titles are reliable.
ONE_SITE = Tuning(
    title_weight=6, rarity=0.75, neighbours=8, own_weight=0.4, main_topic=0.25, caution=0.15
)


def stem_similarity(tokens: Tokens, tuning: Tuning) -> Floats:
    """(n, n) cosines. A short and a long prefix of each word stand in for any language's stems."""
    kept = np.flatnonzero(tokens.topical[tokens.spelling])
    words = list(map(_without_namespace, tokens.words)) if tokens.one_site else tokens.words
    stems = _prefix_hashes(words)[tokens.spelling[kept]].ravel()
    kept = kept.repeat(2)
    weights = np.where(tokens.in_title[kept], tuning.title_weight, 1.0)
    return cosines(tokens.result[kept], stems, weights, tokens.result_count, tuning.rarity)


def _without_namespace(word: str) -> str:
    """What tells mod_lua from mod_ldap comes too late for a prefix to catch."""
    return word.split("_")[1] if "_" in word[1:4] else word


def _prefix_hashes(words: list[str]) -> Ints:
    """(words, 2): a number for the short prefix of each, and another for the long one."""
    letters = np.array(words, dtype=f"U{_LONG_PREFIX}").view(np.uint32).reshape(-1, _LONG_PREFIX)
    hashes = (letters * _LETTER_FACTORS).cumsum(axis=1)
    is_hangul = (letters[:, 0] >= ord("가")) & (letters[:, 0] <= ord("힣"))
    short = np.where(is_hangul, hashes[:, _HANGUL_PREFIX - 1], hashes[:, _SHORT_PREFIX - 1])
    long = hashes[:, -1] + 1  # The two must differ for a short word too.
    return np.stack([short, long], axis=1)


def find_topics(similarity: Floats, tuning: Tuning) -> Ints:
    """Each result's cluster, from an (n, n) similarity."""
    affinity = squareform(_affinity(similarity, tuning), checks=False)
    if not affinity.any():
        return np.arange(len(similarity))
    tree = linkage(1 - affinity / affinity.max(), "average")
    return _clusters_after(tree, _best_merge_count(tree, tuning.caution))


def _affinity(similarity: Floats, tuning: Tuning) -> Floats:
    """Snippets on one topic often share no word, but they do share neighbours."""
    links = similarity.astype(np.float64)
    np.fill_diagonal(links, 0)
    degrees = links.sum(axis=1)
    centrality = degrees / max(degrees.mean(), TINY) + _LEAST_CENTRALITY
    # A result that is like everything says little about those it is near.
    links /= centrality**_HUB_DISCOUNT
    links = np.where(links >= _weakest_links(links, tuning.neighbours) - _TIE, links, 0)
    links /= np.maximum(links.sum(axis=1, keepdims=True), TINY)
    np.fill_diagonal(links, tuning.own_weight)
    # Two central results are likely to share the main topic; two outliers are likely to differ.
    prior = centrality**tuning.main_topic
    return normalised(links @ links.T) * np.outer(prior, prior)


def _weakest_links(links: Floats, neighbours: int) -> Floats:
    """(n, 1). Links near a result's best always count, or a uniform topic would be cut up."""
    rank = min(len(links), max(neighbours, neighbours * len(links) // 100))
    ranked = np.partition(links, -rank, axis=1)[:, -rank:]
    return np.minimum(ranked[:, :1], _NEAR_THE_BEST * ranked.max(axis=1, keepdims=True))


def _best_merge_count(tree: Floats, caution: float) -> int:
    """Where to stop merging: at the best adjusted Rand index against the affinities themselves.

    With A the affinity of all pairs, a that of the share s of them inside clusters and p the
    number of those, it maximises (a − sA) / ((1 − caution)·A + caution·p − sA). Unlike a fixed
    height, this carries over between languages and snippet lengths.
    """
    left, right, distances, merged_sizes = tree.T
    sizes = np.concatenate([np.ones(len(tree) + 1), merged_sizes])
    joined = sizes[left.astype(int)] * sizes[right.astype(int)]
    pairs = joined.cumsum()
    inside = (joined * (1 - distances)).cumsum()
    by_chance = inside[-1] * pairs / pairs[-1]
    at_best = (1 - caution) * inside[-1] + caution * pairs
    return int(np.argmax((inside - by_chance) / np.maximum(at_best - by_chance, TINY))) + 1


def _clusters_after(tree: Floats, merges: int) -> Ints:
    count = len(tree) + 1
    roots = list(range(count + merges))
    children = tree[:merges, :2].astype(int).tolist()
    for merge in reversed(range(merges)):
        left, right = children[merge]
        roots[left] = roots[right] = roots[count + merge]
    return np.array(roots[:count])
