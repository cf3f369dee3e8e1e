"""What is known about each candidate page, given a visit. Serving and training share this."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..clustering.fuzzy import membership_of_nearer
from ..profiles.session_distance import session_distance
from ..snapshots.ranking_model import RankingModel

PAGE_BITS = 21
MOST_PAGES = 1 << PAGE_BITS
# Stands for the pages before a visit's first.
OUTSIDE = MOST_PAGES - 1

# The features, in the order of the ranker's weights.
FEATURES = range(16)
(
    NEXT,  # opened next after this page
    NEXT_TWO,  # opened next after the last two
    NEXT_BEFORE,  # opened next after the previous page, to which people go back
    SOON,  # opened soon after this page
    SOON_VISIT,  # opened soon after the visit's other pages
    LED_HERE,  # opened shortly before this page
    SOON_HISTORY,  # opened soon after pages of earlier visits
    PROFILE,  # read by the nearest profiles
    FOLDER,  # in the same folder
    LINKED,  # linked from this page
    HISTORY,  # read on earlier visits
    HABIT,  # what this visitor opened next from here, or first
    FAMILIAR,  # like HISTORY, but one reading long ago already counts
    COMMONPLACE,  # HISTORY × RECENT: to have read what everybody reads says less
    POPULAR,
    RECENT,
) = FEATURES

# A share counts as log(1 + share × this), so it starts to tell at about one in a hundred.
SHARPNESS = 100.0
_OWN_SHARPNESS = 8.0

_EARLIER_PAGES = 3
_HISTORY_PAGES, _HISTORY_LEADS, _HISTORY_DOUBT = 60, 3, 3.0
_VISIT_WEIGHTS = [age**-0.5 for age in range(1, 31)]
_HABIT_VISITS, _HABIT_DECAY = 12, 0.8
_PROFILE_PAGES = 20

Lead = tuple[int, int, float]  # A list to read, the feature that it feeds, and its weight.


class Visit(NamedTuple):
    """Page numbers. `history` holds earlier visits, oldest first."""

    current: Sequence[int]
    history: Sequence[Sequence[int]] = ()


class Candidates(NamedTuple):
    """pages: (k,). features: (16, k). citable: whether a reason may rest on each feature."""

    pages: Ints
    features: Floats
    citable: Flags


def _own_pages(history: Sequence[Sequence[int]]) -> dict[int, float]:
    """For each page, the share of earlier visits that had it. Recent visits count most, and so
    do a visit's first pages."""
    own: dict[int, float] = {}
    weights = _VISIT_WEIGHTS[: len(history)]
    total = sum(weights) + _HISTORY_DOUBT
    for weight, pages in zip(weights, reversed(history), strict=False):
        for rank, page in enumerate(dict.fromkeys(pages[:_HISTORY_PAGES])):
            own[page] = own.get(page, 0) + weight / total / (1 + 0.15 * rank)
        if len(own) >= 2 * _HISTORY_PAGES:
            break
    return own


def _habits(history: Sequence[Sequence[int]], here: int) -> dict[int, float]:
    habits: dict[int, float] = {}
    weight = 1 - _HABIT_DECAY
    for pages in reversed(history[-_HABIT_VISITS:]):
        if here == OUTSIDE or here in pages:
            for page in {b for a, b in pairwise((OUTSIDE, *pages[:_HISTORY_PAGES])) if a == here}:
                habits[page] = habits.get(page, 0) + weight
        weight *= _HABIT_DECAY
    return habits


def features_of(model: RankingModel, visit: Visit, popular_list: int) -> Candidates:
    """Pages of this visit are left out."""
    latest = list(dict.fromkeys(reversed(visit.current)))
    own = _own_pages(visit.history)
    leads = [
        (model.sources.popular + popular_list, POPULAR, 0.0),
        *_path_leads(model, latest),
        *_history_leads(model, own, has_arrived=bool(latest)),
        *_profile_leads(model, (latest or list(own))[:_PROFILE_PAGES]),
    ]
    numbers, columns, weights = zip(*leads, strict=True)
    habits = _habits(visit.history, latest[0] if latest else OUTSIDE)
    pages, values, lengths = model.lists.gather(numbers, own, habits)
    own_weights = (_OWN_SHARPNESS / SHARPNESS,) * 2
    per_entry = np.array((*columns, HISTORY, HABIT)).repeat(lengths)
    is_citable = values > 0
    values = np.array((*weights, *own_weights)).repeat(lengths) * np.abs(values)

    # Numbers the distinct pages without sorting, and without touching the rest of `slot`.
    slot, order = np.empty(len(model.folder), np.intp), np.arange(len(pages))
    seen = np.array(latest, np.intp)
    slot[pages] = order
    slot[seen] = -1
    candidates = pages[slot[pages] == order]
    count = len(candidates)
    slot[candidates], slot[seen] = order[:count], count
    cells = per_entry * (count + 1) + slot[pages]
    sums = np.bincount(cells, values, len(FEATURES) * (count + 1)).astype(np.float32)
    sums = sums.reshape(-1, count + 1)
    sums[FAMILIAR] = sums[HISTORY] * (SHARPNESS / _OWN_SHARPNESS)
    features = np.log(sums * SHARPNESS + 1)[:, :count]
    features[POPULAR:] = model.priors.take(candidates, axis=1)
    features[COMMONPLACE] = features[HISTORY] * features[RECENT]
    citable = np.zeros(sums.size, dtype=bool)
    citable[cells[is_citable]] = True
    return Candidates(candidates, features, citable.reshape(sums.shape))


def _path_leads(model: RankingModel, latest: list[int]) -> list[Lead]:
    """`latest` holds the visit's distinct pages, newest first."""
    sources, folder = model.sources, model.folder.data
    here, before, *_ = *latest[:2], OUTSIDE, OUTSIDE
    leads, doubt = [], 1.0
    pair, pairs = before << PAGE_BITS | here, model.pairs.data
    if (at := bisect_left(pairs, pair)) < len(pairs) and pairs[at] == pair:
        leads, doubt = [(sources.follows_two + at, NEXT_TWO, 1.0)], model.pair_doubt.data[at]
    if here != OUTSIDE:
        leads += [
            (sources.follows + here, NEXT, 1.0),
            (sources.follows + here, NEXT_TWO, doubt),
            (sources.later + here, SOON, 1.0),
            (sources.earlier + here, LED_HERE, 1.0),
            (sources.links + here, LINKED, 1.0),
            (sources.folders + folder[here], FOLDER, 1.0),
        ]
    if before != OUTSIDE:
        earlier = enumerate(latest[1 : _EARLIER_PAGES + 1], 1)
        leads += [(sources.later + page, SOON_VISIT, 1 / step) for step, page in earlier]
        leads.append((sources.follows + before, NEXT_BEFORE, 1.0))
        leads.append((sources.folders + folder[before], FOLDER, 0.3))
    return leads


def _history_leads(model: RankingModel, own: dict[int, float], has_arrived: bool) -> list[Lead]:
    sources, folder = model.sources, model.folder.data
    favourites = sorted(own, key=own.__getitem__, reverse=True)[:_HISTORY_LEADS]
    leads = [(sources.later + page, SOON_HISTORY, own[page]) for page in favourites]
    if not has_arrived:
        leads += [(sources.folders + folder[page], FOLDER, own[page]) for page in favourites]
    return leads


def _profile_leads(model: RankingModel, pages: list[int]) -> list[Lead]:
    """The two nearest profiles, each by its membership among the two."""
    if not pages or not model.profile_terms.shape[2]:
        return []
    terms = np.add.reduce(model.profile_terms.take(pages, axis=0))
    distances = session_distance(terms[0] * len(pages) ** -0.5, terms[1] / len(pages)).tolist()
    first, second, *_ = sorted(zip([*distances, 1.0], range(len(distances) + 1), strict=True))
    share = membership_of_nearer(first[0], second[0], model.fuzzifier)
    return [
        (model.sources.profiles + profile, PROFILE, weight)
        for (distance, profile), weight in ((first, share), (second, 1 - share))
        if distance < 0.999 and weight > 0.1
    ]
