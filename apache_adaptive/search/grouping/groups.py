"""From results to named groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import TINY, Flags, Floats, Ints
from ...clustering import memberships, separation
from ...config import GroupingSettings
from ..results import Result
from .labels import GroupName, name_groups
from .medoid_methods import (
    SMALLEST_SHARE,
    find_medoid_clusters,
    ngram_similarity,
    vector_similarity,
)
from .shared_neighbours import (
    MANY_SITES,
    MOST_GROUPS,
    ONE_SITE,
    SMALLEST_GROUP,
    Tuning,
    find_topics,
    stem_similarity,
)
from .tokens import Tokens, read_tokens

# A shorter list is quicker to read than its groups.
_FEWEST_RESULTS = 20
# Time and memory grow with the square of the count.
_MOST_RESULTS = 1000
# A result is listed under a further group too if it has this much membership there,
_FURTHER_MEMBERSHIP = 0.25
# and if it is at least this much as like the members as they are like one another.
_FURTHER_LIKENESS = 1 / 3


@dataclass(frozen=True)
class Group:
    """
    keywords: five, unless the group's text has fewer.
    results: the positions of the results whose strongest group this is, in rank order.
    also: those of results that belong here too, but more to another group.
    """

    label: str
    keywords: tuple[str, ...]
    results: tuple[int, ...]
    also: tuple[int, ...]


@dataclass(frozen=True)
class Grouping:
    """
    groups: largest first. other: the results in none of them.
    intra, inter: the mean distance within a group and between two, or None without such pairs.
    """

    groups: tuple[Group, ...]
    other: tuple[int, ...]
    intra: float | None
    inter: float | None


def group_results(query: str, results: Sequence[Result], settings: GroupingSettings) -> Grouping:
    """Every result ends up in exactly one group's `results`, or in `other`."""
    if len(results) < _FEWEST_RESULTS:
        return Grouping((), tuple(range(len(results))), None, None)
    leading = results[:_MOST_RESULTS]
    tokens = read_tokens(query, leading)
    if settings.method == "auto":
        similarity, groups = group_by_topic(tokens, ONE_SITE if tokens.one_site else MANY_SITES)
    else:
        similarity, groups = _group_by_medoid(tokens, leading, settings)
    groups, names = _named(tokens, groups)
    further = _further_members(similarity, groups, len(names))
    named = tuple(
        Group(name.label, name.keywords, _where(groups == group), _where(further[:, group]))
        for group, name in enumerate(names)
    )
    other = (*_where(groups < 0), *range(len(leading), len(results)))
    return Grouping(named, other, *_intra_and_inter(similarity, groups, len(names)))


def group_by_topic(tokens: Tokens, tuning: Tuning) -> tuple[Floats, Ints]:
    """The (n, n) similarity, and each result's group or −1."""
    similarity = stem_similarity(tokens, tuning)
    groups = _by_size(find_topics(similarity, tuning), SMALLEST_GROUP)
    return similarity, np.where(groups < MOST_GROUPS, groups, -1)


def _group_by_medoid(
    tokens: Tokens, results: Sequence[Result], settings: GroupingSettings
) -> tuple[Floats, Ints]:
    if settings.method == "ngram":
        similarity = ngram_similarity(results, settings)
    else:
        similarity = vector_similarity(tokens, settings.language)
    clusters = find_medoid_clusters(_distances(similarity), settings.trim)
    return similarity, _by_size(clusters, max(2, SMALLEST_SHARE * len(results)))


def _by_size(clusters: Ints, smallest: float) -> Ints:
    """Clusters renumbered from the largest. −1 for those too small, or that hold everything."""
    found, first, cluster, sizes = np.unique(
        clusters, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((first, -sizes))
    is_kept = (found >= 0) & (sizes >= smallest) & (sizes < len(clusters))
    order = order[is_kept[order]]
    numbers = np.full(len(found), -1)
    numbers[order] = np.arange(len(order))
    return numbers[cluster]


def _named(tokens: Tokens, groups: Ints) -> tuple[Ints, list[GroupName]]:
    """Dissolve the groups for which there is no name."""
    names = name_groups(tokens, groups)
    # The last entry is for the group −1.
    has_name = np.array([*(name is not None for name in names), False])
    numbers = np.where(has_name, has_name.cumsum() - 1, -1)
    return numbers[groups], [name for name in names if name]


def _further_members(similarity: Floats, groups: Ints, count: int) -> Flags:
    """(n, count): which grouped results also belong to another group."""
    members = groups[:, None] == np.arange(count)
    if count < 2:
        return np.zeros_like(members)
    own_similarity = np.where(members, similarity.diagonal()[:, None], 0)
    others = members.sum(axis=0) - members
    likeness = (similarity @ members - own_similarity) / others
    # At m = 2, membership is in proportion to likeness.
    shares = memberships(1 / np.maximum(likeness, TINY), fuzzifier=2)
    usual = likeness.mean(axis=0, where=members)
    belongs = (shares >= _FURTHER_MEMBERSHIP) & (likeness > _FURTHER_LIKENESS * usual)
    return belongs & ~members & (groups >= 0)[:, None]


def _intra_and_inter(
    similarity: Floats, groups: Ints, count: int
) -> tuple[float | None, float | None]:
    if not count:
        return None, None
    apart = separation(_distances(similarity), groups, count)
    inter = float(apart.inter.mean()) if count > 1 else None
    return float(apart.intra.mean()), inter


def _distances(similarity: Floats) -> Floats:
    distances = np.maximum(1 - similarity, 0)
    np.fill_diagonal(distances, 0)
    return distances


def _where(flags: Flags) -> tuple[int, ...]:
    return tuple(np.flatnonzero(flags).tolist())
