"""The tables of related pages, and the values for each page, that the signals are made of.

A table is a sparse matrix with a column for each page, and in each row a few pages with their
shares. A snapshot keeps it under its function's name. A share is negative if too few visitors are
behind it for a reason to speak of them. The constants were chosen with the signals' weights.
"""

from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Flags, Floats, Sparse, bounds_of, column_sums, largest, row_sums, sparse_matrix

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
    kept = _largest_in_rows(counts, length)
    lengths = np.minimum(np.diff(counts.indptr), length)
    shares = counts.data[kept] / np.repeat(totals, lengths)
    return sparse_matrix((shares, counts.indices[kept], bounds_of(lengths)), counts.shape)


def _largest_in_rows(matrix: Sparse, count: int) -> Flags:
    """For each entry, whether it is among the `count` of its row that are furthest from 0."""
    starts = matrix.indptr[:-1]
    lengths = np.diff(matrix.indptr)
    is_long = lengths > count
    kept = np.repeat(~is_long, lengths)
    # A loop over rows would be slow, so those of about one length are padded and cut together.
    length_bits = np.log2(np.maximum(lengths, 1)).astype(np.int64) + 1
    for bits in np.unique(length_bits[is_long]):
        rows = np.flatnonzero(is_long & (length_bits == bits))
        offsets = np.arange(1 << bits)
        values = matrix.data.take(starts[rows, None] + offsets, mode="clip")
        costs = -np.abs(values, dtype=np.float32)
        costs[offsets >= lengths[rows, None]] = np.inf
        kept[starts[rows, None] + np.argpartition(costs, count, axis=1)[:, :count]] = True
    return kept
