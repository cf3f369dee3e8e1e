"""The counts, profiles and site structure from which the functions in `tables.py` build."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, Sparse, column_sums, run_starts, sparse_matrix
from ..profiles.fitting import ProfileFit
from ..profiles.url_tree import UrlTree
from ..sessions.vocabulary import PAGE_BITS, PAGE_MASK
from .site_structure import SiteStructure
from .usage_counts import CountTable, UsageCounts

# What fewer browsers have done moves nothing that others see.
_LEAST_SUPPORT = 2
# The site's links count as this many visitors, and so decide what is popular in the first days.
_LINKS_AS_VISITORS = 30.0
# By the links alone, the nth page from the home page weighs 1 / (n + this).
_DEPTH_OFFSET = 10
# Keeps a page that nothing links to above zero.
_LEAST_STANDING = 1e-6
# A pair of pages needs about three recent visitors for a row of its own.
_LEAST_PAIR_WEIGHT = 2.5
_ROUNDING_ERROR = 1e-6


class Pairs(NamedTuple):
    """keys: (pairs,) sorted. next_pages: (pairs, pages) counts."""

    keys: Ints
    next_pages: Sparse


class Folders(NamedTuple):
    """of_page: (pages,) each one's row. pages: (folders, pages), weighted by popularity."""

    of_page: Ints
    pages: Sparse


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
    def is_public(self) -> Flags:
        flags = np.zeros(self.page_count, dtype=bool)
        flags[self.site.public_numbers] = True
        return flags

    @cached_property
    def is_suggestible(self) -> Flags:
        flags = np.zeros(self.page_count, dtype=bool)
        flags[self.site.public_numbers] = self.site.public.is_suggestible
        return flags

    @cached_property
    def is_page(self) -> Flags:
        """A URL that has only ever been refused or redirected is no page."""
        return self.is_public | (self.counts.visitors(self.page_count) > 0)

    @cached_property
    def popularity(self) -> Floats:
        """Each page's share of all visitors, with the site's links counted as some more."""
        numbers = self.site.public_numbers
        standing = np.zeros(self.page_count)
        by_links = 1 + np.log1p(column_sums(self.site.links))
        standing[numbers] = by_links / (_DEPTH_OFFSET + np.arange(len(numbers)))
        standing += _LEAST_STANDING
        visitors = self.counts.popular.shared_by(self.site.min_visitors).dense(self.page_count)
        weights = visitors + _LINKS_AS_VISITORS * (standing / standing.sum())
        return weights / weights.sum()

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
        is_member = self.is_suggestible if self.is_public.any() else self.is_page
        return _folders(self.site.tree, np.where(is_member, np.sqrt(self.popularity), 0))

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

    @property
    def _least_support(self) -> int:
        return min(_LEAST_SUPPORT, self.site.min_visitors)


def _folders(tree: UrlTree, weights: Floats) -> Folders:
    """An index page, such as /topic/, is in its own folder and also in the parent folder."""
    pages = np.arange(len(weights))
    indexes = np.flatnonzero((tree.folder == tree.node) & (tree.depth > 0))
    members = np.concatenate([pages, indexes])
    nodes = np.concatenate([tree.folder, tree.parent[tree.node[indexes]]])
    used_nodes, rows = np.unique(nodes, return_inverse=True)
    matrix = sparse_matrix((weights[members], (rows, members)), (len(used_nodes), len(pages)))
    matrix.eliminate_zeros()
    of_page = rows[: len(pages)].copy()
    parent_rows = rows[len(pages) :]
    # /topic/post/ has nothing under it, so its neighbours are those of /topic/.
    is_alone = np.diff(matrix.indptr)[of_page[indexes]] <= 1
    of_page[indexes[is_alone]] = parent_rows[is_alone]
    return Folders(of_page, matrix)
