"""The counts, profiles and site structure from which the functions in `usage_tables.py` build."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, Sparse, run_starts, sparse_matrix
from ..profiles.fitting import ProfileFit
from ..sessions.vocabulary import PAGE_BITS, PAGE_MASK
from .sections import Folders, find_folders
from .site_structure import SiteStructure
from .usage_counts import CountTable, UsageCounts

# What fewer browsers have done moves nothing that others see.
_LEAST_SUPPORT = 2
# A pair of pages needs about three recent visitors for a row of its own.
_LEAST_PAIR_WEIGHT = 2.5
# How much a page's prominence counts in its folder, beside its visitors.
_PROMINENCE_IN_FOLDER = 0.1
_ROUNDING_ERROR = 1e-6


class Pairs(NamedTuple):
    """keys: (pairs,) sorted. next_pages: (pairs, pages) counts."""

    keys: Ints
    next_pages: Sparse


class SharedProfiles(NamedTuple):
    """The profiles with a page that several browsers have read.

    positions: (k,) their places in the fit. visitors: (k, pages) counts.
    """

    positions: Ints
    visitors: Sparse


@dataclass(frozen=True)
class ModelInputs:
    """
    set_weights: how much each distinct session adds to its profile's pages. All of one browser's
        sessions together add at most 1.
    newest_start: when the latest session began.
    """

    counts: UsageCounts
    fit: ProfileFit
    set_weights: Floats
    site: SiteStructure
    newest_start: int

    @property
    def page_count(self) -> int:
        return len(self.site.pages)

    def supported(self, table: CountTable) -> CountTable:
        """Without what one browser alone has done. Negative where too few did it to be cited."""
        shared = table.shared_by(self._least_support)
        is_citable = shared.support >= self.site.min_visitors
        return replace(shared, values=np.where(is_citable, shared.values, -shared.values))

    @cached_property
    def is_page(self) -> Flags:
        """A URL that has only ever been refused or redirected is no page."""
        return self.site.is_public | (self._visitors > 0)

    @cached_property
    def popularity(self) -> Floats:
        """Each page's visitors, where it has had enough."""
        return self.counts.popular.shared_by(self.site.min_visitors).dense(self.page_count)

    def trend(self, half_life: int) -> Floats:
        """Each page's recent visitors, where it has had enough in all."""
        visitors = self.counts.trend(half_life, self.newest_start, self.page_count)
        if self.site.min_visitors > 1:  # On a quiet day, one visitor would be all that is recent.
            visitors = np.maximum(0, visitors - 1)
        return np.where(self._visitors >= self.site.min_visitors, visitors, 0)

    @cached_property
    def next(self) -> Sparse:
        """(pages, pages): how often one was opened straight after another."""
        return self.supported(self.counts.next).matrix(self.page_count)

    @cached_property
    def later(self) -> Sparse:
        """(pages, pages): how often one was opened a few steps after another."""
        return self.supported(self.counts.later).matrix(self.page_count)

    @cached_property
    def pairs(self) -> Pairs:
        table = self.supported(self.counts.next_two)
        pair_keys = table.keys >> PAGE_BITS
        targets = (table.keys & PAGE_MASK).astype(np.int32)
        starts = np.flatnonzero(run_starts(pair_keys))
        bounds = np.append(starts, len(pair_keys))
        matrix = sparse_matrix((table.values, targets, bounds), (len(starts), self.page_count))
        is_common = np.add.reduceat(np.abs(table.values), starts) > _LEAST_PAIR_WEIGHT
        return Pairs(pair_keys[starts[is_common]], matrix[is_common])

    @cached_property
    def folders(self) -> Folders:
        # Without a crawl, the visited URLs are all there is to offer.
        is_member = self.site.is_suggestible if self.site.is_crawled else self.is_page
        # The links break ties, which would otherwise depend on who has visited what.
        weights = np.sqrt(self.popularity + 1) + _PROMINENCE_IN_FOLDER * self.site.prominence
        return find_folders(self.site, is_member * weights)

    @cached_property
    def profiles(self) -> SharedProfiles:
        """With the same signs as `supported` gives."""
        visitors = self.fit.page_counts(self.set_weights)
        # A browser adds at most 1, so a sum above n has more than n browsers behind it.
        support = np.maximum(1, np.ceil(visitors.data - _ROUNDING_ERROR))
        visitors.data[support < self.site.min_visitors] *= -1
        visitors.data[support < self._least_support] = 0
        visitors.eliminate_zeros()
        positions = np.flatnonzero(np.diff(visitors.indptr))
        return SharedProfiles(positions, visitors[positions])

    @cached_property
    def _visitors(self) -> Ints:
        return self.counts.visitors(self.page_count)

    @property
    def _least_support(self) -> int:
        return min(_LEAST_SUPPORT, self.site.min_visitors)
