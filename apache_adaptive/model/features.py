"""What is known about each candidate page, given a visit. Serving and training share this."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..clustering.fuzzy import memberships
from .distance import session_distance
from .lists import Lists

PAGE_BITS = 21
MOST_PAGES = 1 << PAGE_BITS

_EARLIER_PAGES = 4
_HISTORY_VISITS, _HISTORY_PAGES, _HISTORY_LEADS = 12, 60, 4
_HISTORY_DECAY = 0.75
_PROFILE_PAGES = 20


class Source(IntEnum):
    """The kinds of list in a model. The first five have one list for each page."""

    NEXT = 0
    LATER = 1
    EARLIER = 2
    LINKS = 3
    FOLDER = 4
    NEXT_TWO = 5
    PROFILE = 6
    POPULAR = 7


class Feature(IntEnum):
    NEXT = 0  # opened next after this page
    NEXT_TWO = 1  # opened next after the last two
    NEXT_BEFORE = 2  # opened next after the previous page, to which people go back
    SOON = 3  # opened soon after this page
    SOON_VISIT = 4  # opened soon after the visit's other pages
    LED_HERE = 5  # opened shortly before this page
    SOON_HISTORY = 6  # opened soon after pages of earlier visits
    PROFILE = 7
    FOLDER = 8
    LINKED = 9
    HISTORY = 10
    LAST_VISIT = 11
    POPULAR = 12
    RECENT = 13


# A share counts as log(1 + share × this), so it starts to tell at about one in a hundred.
SHARPNESS = 100.0

(_NEXT, _NEXT_TWO, _NEXT_BEFORE, _SOON, _SOON_VISIT, _LED_HERE, _SOON_HISTORY) = range(7)
(_PROFILE, _FOLDER, _LINKED, _HISTORY, _LAST_VISIT, _POPULAR) = range(7, 13)


@dataclass(frozen=True)
class Visit:
    """Page numbers. `history` holds earlier visits, oldest first."""

    current: Sequence[int]
    history: Sequence[Sequence[int]] = ()


@dataclass(frozen=True)
class Model:
    """
    first_list: where each Source starts in `lists`.
    folder: (pages,) each page's list among the FOLDER lists.
    pairs: the sorted page pairs that have a NEXT_TWO list.
    priors: (2, pages) the POPULAR and RECENT features.
    profile_terms: (pages, 2, profiles) what a page adds to M1 and M2 against each medoid.
    twin: (pages,) the same number for pages that look alike to a visitor.
    """

    lists: Lists
    first_list: Sequence[int]
    folder: Ints
    pairs: Ints
    priors: Floats
    profile_terms: Floats
    public: Flags
    twin: Ints
    fuzzifier: float

    def features(self, visit: Visit, popular_list: int) -> tuple[Ints, Floats]:
        """The candidates (k,) and their features (len(Feature), k). Seen pages are left out."""
        own = _own_pages(visit.history)
        wanted = [(self.first_list[Source.POPULAR] + popular_list, _POPULAR, 0.0)]
        wanted += self._leads(visit.current, own)
        wanted += self._profile_leads(visit.current, own)
        numbers, columns, weights = zip(*wanted, strict=True)
        pages, values, lengths = self.lists.gather(numbers)
        if own:
            last = set(visit.history[-1][-_HISTORY_PAGES:])
            pages = np.concatenate([pages, [*own, *last]])
            values = np.concatenate([values, [*own.values(), *[1.0] * len(last)]])
            columns, weights = (*columns, _HISTORY, _LAST_VISIT), (*weights, 1.0, 1.0)
            lengths += len(own), len(last)

        # Numbers the distinct pages without sorting, and without touching the rest of `slot`.
        pages = pages.astype(np.intp)
        slot, order = np.empty(len(self.folder), np.intp), np.arange(len(pages))
        seen = np.array(visit.current, np.intp)
        slot[pages] = order
        slot[seen] = -1
        candidates = pages[slot[pages] == order]
        count = len(candidates)
        slot[candidates], slot[seen] = order[:count], count
        cells = (np.array(columns) * (count + 1)).repeat(lengths) + slot[pages]
        scaled = (np.array(weights) * SHARPNESS).repeat(lengths) * values
        sums = np.bincount(cells, scaled, len(Feature) * (count + 1)).astype(np.float32)
        sums += 1
        features = np.log(sums, out=sums).reshape(-1, count + 1)[:, :count]
        features[_POPULAR:] = self.priors.take(candidates, axis=1)
        return candidates, features

    def nearest_profiles(self, pages: Sequence[int]) -> list[tuple[int, float]]:
        """The two nearest profiles, each with its membership among the two."""
        shared, related = self.profile_terms.take(pages, axis=0).sum(axis=0)
        distances = session_distance(shared / len(pages) ** 0.5, related / len(pages))
        nearest = [at for at in distances.argsort()[:2].tolist() if distances[at] < 0.999]
        if len(nearest) < 2:
            return [(at, 1.0) for at in nearest]
        shares = memberships(distances[nearest], self.fuzzifier).tolist()
        return list(zip(nearest, shares, strict=True))

    def _leads(self, current: Sequence[int], own: dict[int, float]) -> list[tuple[int, int, float]]:
        """The lists to read, as (list, feature, weight)."""
        follows, later, earlier, links, folders, follows_two = self.first_list[:6]
        returning = sorted(own, key=own.__getitem__, reverse=True)[:_HISTORY_LEADS]
        leads = [(later + page, _SOON_HISTORY, own[page]) for page in returning]
        if not current:
            return leads + [(folders + self.folder[page], _FOLDER, own[page]) for page in returning]
        here, *before = list(dict.fromkeys(current[::-1]))[: _EARLIER_PAGES + 1]
        leads += [
            (follows + here, _NEXT, 1.0),
            (later + here, _SOON, 1.0),
            (earlier + here, _LED_HERE, 1.0),
            (links + here, _LINKED, 1.0),
            (folders + self.folder[here], _FOLDER, 1.0),
            *((later + page, _SOON_VISIT, 1 / step) for step, page in enumerate(before, 1)),
        ]
        if before:
            leads.append((follows + before[0], _NEXT_BEFORE, 1.0))
            leads.append((folders + self.folder[before[0]], _FOLDER, 0.3))
            pair, pairs = before[0] << PAGE_BITS | here, self.pairs.data
            if (at := bisect_left(pairs, pair)) < len(pairs) and pairs[at] == pair:
                leads.append((follows_two + at, _NEXT_TWO, 1.0))
        return leads

    def _profile_leads(
        self, current: Sequence[int], own: dict[int, float]
    ) -> list[tuple[int, int, float]]:
        pages = list(dict.fromkeys(current[::-1]) or own)[:_PROFILE_PAGES]
        first = self.first_list[Source.PROFILE]
        nearest = self.nearest_profiles(pages) if pages else []
        return [(first + profile, _PROFILE, share) for profile, share in nearest if share > 0.05]


def _own_pages(history: Sequence[Sequence[int]]) -> dict[int, float]:
    """For each page, the share of earlier visits that had it, recent ones counting most."""
    own: dict[int, float] = {}
    visits = history[-_HISTORY_VISITS:]
    weight = (1 - _HISTORY_DECAY) / (1.25 - _HISTORY_DECAY ** len(visits))
    for pages in reversed(visits):
        for rank, page in enumerate(dict.fromkeys(pages[:_HISTORY_PAGES])):
            if page in own or len(own) < _HISTORY_PAGES:
                own[page] = own.get(page, 0) + weight / (1 + 0.3 * rank)
        weight *= _HISTORY_DECAY
    return own
