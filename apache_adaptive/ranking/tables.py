"""The tables of related pages, and the values for each page, that the signals are made of.

A table is a sparse matrix with a column for each page, and in each row a few pages with their
shares. A snapshot keeps it under its function's name. A share is negative if too few visitors are
behind it for a reason to speak of them. The constants were chosen with the signals' weights.
"""

from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import (
    Floats,
    Sparse,
    bounds_of,
    column_sums,
    largest,
    largest_in_rows,
    row_sums,
    sparse_matrix,
)

if TYPE_CHECKING:
    from .model_inputs import ModelInputs

_ROW_LENGTH = 24
_PROFILE_ROW_LENGTH = 30
_FEW_POPULAR = 30
_MANY_POPULAR = 300
# Shares are n / (total + this), so that one visitor's path is not taken for everyone's.
_SMOOTHING = 2.0
_PAIR_SMOOTHING = 20.0
# Overall popularity counts as this many recent visitors, and so decides on a quiet day.
_POPULARITY_AS_RECENT_VISITORS = 100
# On a tiny site, a link that is on this many pages need not be in a menu.
_FEWEST_MENU_PAGES = 4


class PopularRow(IntEnum):
    """The rows of `popular_pages`."""

    FEW = 0
    MANY = 1
    FEW_PUBLIC = 2
    MANY_PUBLIC = 3


def next_pages(inputs: "ModelInputs") -> Sparse:
    """For each page, the new pages that were opened straight after it."""
    return _top_shares(inputs.supported(inputs.counts.next).matrix(inputs.page_count))


def later_pages(inputs: "ModelInputs") -> Sparse:
    """For each page, those that were opened a few steps after it."""
    return _top_shares(inputs.later)


def earlier_pages(inputs: "ModelInputs") -> Sparse:
    """For each page, those that were opened a few steps before it."""
    return _top_shares(inputs.later.T.tocsr())


def pages_after_pair(inputs: "ModelInputs") -> Sparse:
    """For each common pair of pages, the new pages that were opened straight after the two."""
    return _top_shares(inputs.pairs.next_pages, _PAIR_SMOOTHING)


def pair_backoff(inputs: "ModelInputs") -> Floats:
    """For each row of `pages_after_pair`, the share that smoothing has held back."""
    return _PAIR_SMOOTHING / (row_sums(abs(inputs.pairs.next_pages)) + _PAIR_SMOOTHING)


def profile_pages(inputs: "ModelInputs") -> Sparse:
    """For each profile, the pages that its visitors read."""
    return _top_shares(inputs.profiles.visitors, length=_PROFILE_ROW_LENGTH)


def folder_pages(inputs: "ModelInputs") -> Sparse:
    """For each folder, its most popular pages."""
    return _top_shares(inputs.folders.pages, smoothing=0)


def linked_pages(inputs: "ModelInputs") -> Sparse:
    """For each page, those that it links to. The rarer a link is, the more it counts."""
    links = inputs.site.links
    incoming = column_sums(links)[links.indices]
    # A link that is on most pages is in a menu, and says nothing about this one.
    pages_with_links = np.count_nonzero(np.diff(links.indptr))
    is_in_menu = incoming > max(_FEWEST_MENU_PAGES, pages_with_links / 2)
    weights = np.where(is_in_menu, 0, 1 / incoming)
    telling = sparse_matrix((weights, links.indices, links.indptr), links.shape, copy=True)
    telling.eliminate_zeros()
    # Cut before renumbering, or ties would depend on who has visited what.
    kept = _top_shares(telling, smoothing=0).tocoo()
    numbers = inputs.site.public_numbers
    shape = (inputs.page_count, inputs.page_count)
    return sparse_matrix((kept.data, (numbers[kept.row], numbers[kept.col])), shape)


def popular_pages(inputs: "ModelInputs") -> Sparse:
    """The candidates that every visit has. PopularRow names the rows."""
    scores = popularity(inputs) + recent_popularity(inputs)
    rows = []
    for is_eligible in (inputs.is_page, inputs.is_suggestible):
        pages = np.flatnonzero(is_eligible)
        ranked = pages[largest(scores[pages], _MANY_POPULAR)]
        rows += [ranked[:_FEW_POPULAR], ranked]
    columns = np.concatenate(rows)
    bounds = bounds_of(np.array([len(row) for row in rows]))
    return sparse_matrix((np.ones(len(columns)), columns, bounds), (len(rows), inputs.page_count))


def popularity(inputs: "ModelInputs") -> Floats:
    """Each page's share of all visitors."""
    return inputs.popularity


def recent_popularity(inputs: "ModelInputs") -> Floats:
    """Each page's share of recent visitors."""
    least = inputs.site.min_visitors
    visitors = inputs.counts.recent.shared_by(least).dense(inputs.page_count)
    if least > 1:  # On a quiet day, the latest visitor would be all that is recent.
        visitors = np.maximum(0, visitors - inputs.counts.recent_weight(inputs.newest_start))
    smoothed = visitors + _POPULARITY_AS_RECENT_VISITORS * inputs.popularity
    return smoothed / (visitors.sum() + _POPULARITY_AS_RECENT_VISITORS)


def _top_shares(counts: Sparse, smoothing: float = _SMOOTHING, length: int = _ROW_LENGTH) -> Sparse:
    """Each row's largest entries, as shares of the whole row. Signs are kept, but do not count."""
    totals = row_sums(abs(counts)) + smoothing
    kept = largest_in_rows(counts, length)
    kept.data = kept.data / np.repeat(totals, np.diff(kept.indptr))
    return kept
