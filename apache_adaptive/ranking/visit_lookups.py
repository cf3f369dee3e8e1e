"""What the signals look up for one visit: rows of the model's tables, or the visitor's own pages.

This runs for every request. The constants were chosen with the signals' weights.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..clustering.fuzzy import membership_of_nearer
from ..profiles.session_distance import session_distance
from ..sessions.vocabulary import NO_PAGE, PAGE_BITS
from ..snapshots.ranking_model import RankingModel

# Rows of a table, each with the weight of its values.
WeightedRows = Sequence[tuple[int, float]]

_PREVIOUS_PAGES = 3
_PREVIOUS_FOLDER_WEIGHT = 0.3
_FAVOURITE_PAGES = 3
# A share counts by its logarithm, so it must fall steeply for three visitors to outweigh any text.
_UNREAD_POWER = 8

# The newest earlier visit counts most.
_VISIT_WEIGHTS = [age**-0.5 for age in range(1, 31)]
# Added to the visits' total weight, so that a single visit is not taken for a habit.
_HISTORY_SMOOTHING = 3.0
# Within a visit, the nth page counts 1 / (1 + n × this).
_POSITION_DISCOUNT = 0.15
# These bound the time that a long history takes.
_PAGES_PER_VISIT = 60
_ENOUGH_PAGES_READ = 120
_HABIT_VISITS = 12
_HABIT_DECAY = 0.8

_PAGES_FOR_PROFILE = 20
# At a distance of 1, a visit has nothing in common with a profile.
_FARTHEST_PROFILE = 0.999
_LEAST_MEMBERSHIP = 0.1


class Visit(NamedTuple):
    """Page numbers. `history` holds earlier visits, oldest first."""

    current: Sequence[int]
    history: Sequence[Sequence[int]] = ()


class VisitContext:
    """What several lookups need to know of a visit.

    latest: the visit's distinct pages, newest first.
    here, before: the first two of those, or NO_PAGE.
    pair: their row in the table of pairs, if they have one.
    backoff: the model's `page_backoff` for `here`.
    read_before: for each page, the share of the earlier visits that had it.
    favourites: the few pages with the largest such share.
    """

    def __init__(self, model: RankingModel, visit: Visit) -> None:
        self.model = model
        self.history = visit.history
        self.latest = list(dict.fromkeys(reversed(visit.current)))
        self.here = self.latest[0] if self.latest else NO_PAGE
        self.before = self.latest[1] if len(self.latest) > 1 else NO_PAGE
        self.backoff = model.page_backoff.data[self.here] if self.latest else 0.0
        self.pair = _row_of_pair(model, self.before, self.here)
        self.read_before = _shares_of_visits(visit.history)
        by_share = sorted(self.read_before, key=self.read_before.__getitem__, reverse=True)
        self.favourites = by_share[:_FAVOURITE_PAGES]


def current_page(visit: VisitContext) -> WeightedRows:
    if visit.here == NO_PAGE:
        return ()
    return [(visit.here, 1.0)]


def current_page_if_unread(visit: VisitContext) -> WeightedRows:
    if visit.here == NO_PAGE:
        return ()
    return [(visit.here, visit.backoff**_UNREAD_POWER)]


def previous_pages(visit: VisitContext) -> WeightedRows:
    pages = visit.latest[1 : _PREVIOUS_PAGES + 1]
    return [(page, 1 / steps_back) for steps_back, page in enumerate(pages, 1)]


def last_pair(visit: VisitContext) -> WeightedRows:
    if visit.pair is None:
        return ()
    return [(visit.pair, 1.0)]


def current_page_as_backoff(visit: VisitContext) -> WeightedRows:
    """With the weight that the last pair leaves for lack of data."""
    if visit.pair is None or visit.here == NO_PAGE:
        return current_page(visit)
    return [(visit.here, visit.model.pair_backoff.data[visit.pair])]


def favourite_pages(visit: VisitContext) -> WeightedRows:
    return [(page, visit.read_before[page]) for page in visit.favourites]


def recent_reading(visit: VisitContext) -> WeightedRows:
    """The last few pages before this one, even if they were in an earlier visit."""
    pages = visit.latest[1 : _PREVIOUS_PAGES + 1]
    for earlier in reversed(visit.history[-_PREVIOUS_PAGES:]):
        pages += reversed(earlier[-_PREVIOUS_PAGES:])
    distinct = [page for page in dict.fromkeys(pages) if page != visit.here][:_PREVIOUS_PAGES]
    return [(page, 1 / steps_back) for steps_back, page in enumerate(distinct, 1)]


def current_folders(visit: VisitContext) -> WeightedRows:
    """Those of the last two pages or, before the first, of the visitor's favourites."""
    folder = visit.model.folder.data
    if visit.here == NO_PAGE:
        return [(folder[page], share) for page, share in favourite_pages(visit)]
    rows = [(folder[visit.here], 1.0)]
    if visit.before != NO_PAGE:
        rows.append((folder[visit.before], _PREVIOUS_FOLDER_WEIGHT))
    return rows


def nearest_profiles(visit: VisitContext) -> WeightedRows:
    """The two nearest, each weighted by the visit's fuzzy membership among the two."""
    model = visit.model
    pages = (visit.latest or list(visit.read_before))[:_PAGES_FOR_PROFILE]
    _, _, profile_count = model.profile_terms.shape
    if not pages or not profile_count:
        return ()
    shared, similar = np.add.reduce(model.profile_terms.take(pages, axis=0))
    distances = session_distance(shared * len(pages) ** -0.5, similar / len(pages)).tolist()
    distances.append(1.0)  # A stand-in for the second, where there is only one profile.
    first, second = sorted(range(len(distances)), key=distances.__getitem__)[:2]
    membership = membership_of_nearer(distances[first], distances[second], model.fuzzifier)
    return [
        (profile, weight)
        for profile, weight in ((first, membership), (second, 1 - membership))
        if distances[profile] < _FARTHEST_PROFILE and weight > _LEAST_MEMBERSHIP
    ]


def pages_read_before(visit: VisitContext) -> Mapping[int, float]:
    return visit.read_before


def pages_read_before_if_rereading(visit: VisitContext) -> Mapping[int, float]:
    return visit.read_before if visit.here in visit.read_before else {}


def pages_read_last(visit: VisitContext) -> Mapping[int, float]:
    if not visit.history:
        return {}
    pages = dict.fromkeys(reversed(visit.history[-1][-_PREVIOUS_PAGES:]))
    return {page: 1 / steps_back for steps_back, page in enumerate(pages, 1)}


def habitual_next_pages(visit: VisitContext) -> Mapping[int, float]:
    """What followed the current page in earlier visits or, on arrival, how they began."""
    here = visit.here
    shares: dict[int, float] = {}
    weight = 1 - _HABIT_DECAY
    for pages in reversed(visit.history[-_HABIT_VISITS:]):
        if here == NO_PAGE or here in pages:
            steps = pairwise((NO_PAGE, *pages[:_PAGES_PER_VISIT]))
            for page in {target for source, target in steps if source == here}:
                shares[page] = shares.get(page, 0) + weight
        weight *= _HABIT_DECAY
    return shares


def _row_of_pair(model: RankingModel, first: int, second: int) -> int | None:
    key = first << PAGE_BITS | second
    keys = model.pairs.data
    row = bisect_left(keys, key)
    if row < len(keys) and keys[row] == key:
        return row
    return None


def _shares_of_visits(history: Sequence[Sequence[int]]) -> dict[int, float]:
    shares: dict[int, float] = {}
    weights = _VISIT_WEIGHTS[: len(history)]
    total = sum(weights) + _HISTORY_SMOOTHING
    for weight, pages in zip(weights, reversed(history), strict=False):
        for position, page in enumerate(dict.fromkeys(pages[:_PAGES_PER_VISIT])):
            share = weight / total / (1 + _POSITION_DISCOUNT * position)
            shares[page] = shares.get(page, 0) + share
        if len(shares) >= _ENOUGH_PAGES_READ:
            break
    return shares
