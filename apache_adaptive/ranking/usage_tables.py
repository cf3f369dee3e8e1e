"""The tables of pages that follow from what visitors do.

A table is a sparse matrix with a column for each page, and in each row a few pages with their
shares. A snapshot keeps it under its function's name. A share is negative if there is too little
behind it for a reason to rest on it. The constants were chosen with the signals' weights.
"""

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import (
    Floats,
    Sparse,
    bounds_of,
    largest,
    largest_in_rows,
    row_sums,
    sparse_matrix,
)
from ..snapshots.ranking_model import NO_LANGUAGE
from . import page_values

if TYPE_CHECKING:
    from .model_inputs import ModelInputs

_ROW_LENGTH = 24
_PROFILE_ROW_LENGTH = 30
_FEW_POPULAR = 30
_MANY_POPULAR = 300
# Shares are n / (total + this), so that one visitor's path is not taken for everyone's.
_SMOOTHING = 2.0
_PAIR_SMOOTHING = 20.0
# A page's backoff is a half once this many visitors have gone on from it.
_STEPS_FOR_BACKOFF = 5.0
# That a page is in the same folder is no reason if the folder has more pages than this.
_MOST_PAGES_IN_SECTION = 60


def next_pages(inputs: "ModelInputs") -> Sparse:
    """For each page, the new pages that were opened straight after it."""
    return top_shares(inputs.next)


def later_pages(inputs: "ModelInputs") -> Sparse:
    """For each page, those that were opened a few steps after it."""
    return top_shares(inputs.later)


def earlier_pages(inputs: "ModelInputs") -> Sparse:
    """For each page, those that were opened a few steps before it."""
    return top_shares(inputs.later.T.tocsr())


def pages_after_pair(inputs: "ModelInputs") -> Sparse:
    """For each common pair of pages, the new pages that were opened straight after the two."""
    return top_shares(inputs.pairs.next_pages, _PAIR_SMOOTHING)


def pair_backoff(inputs: "ModelInputs") -> Floats:
    """For each row of `pages_after_pair`, the share that smoothing has held back."""
    return _PAIR_SMOOTHING / (row_sums(abs(inputs.pairs.next_pages)) + _PAIR_SMOOTHING)


def page_backoff(inputs: "ModelInputs") -> Floats:
    """For each page, how far its related pages and its section stand in for a lack of visitors."""
    folders = inputs.folders
    has_related = np.diff(inputs.site.related.indptr) > 0
    has_section = np.diff(folders.pages.indptr)[folders.of_page] > 1
    steps = row_sums(abs(inputs.next)).astype(np.float32)
    return (has_related | has_section) * (_STEPS_FOR_BACKOFF / (steps + _STEPS_FOR_BACKOFF))


def profile_pages(inputs: "ModelInputs") -> Sparse:
    """For each profile, the pages that its visitors read."""
    return top_shares(inputs.profiles.visitors, length=_PROFILE_ROW_LENGTH)


def folder_pages(inputs: "ModelInputs") -> Sparse:
    """For each folder that is a section, its most popular pages."""
    pages = inputs.folders.pages
    table = top_shares(pages, smoothing=0)
    is_large = np.diff(pages.indptr) > _MOST_PAGES_IN_SECTION
    table.data[is_large.repeat(np.diff(table.indptr))] *= -1
    return table


def popular_pages(inputs: "ModelInputs") -> Sparse:
    """The candidates that every visit has. `popular_row` gives the order of the rows."""
    site = inputs.site
    scores = page_values.general_interest(inputs)
    languages = range(site.languages.max(initial=0) + 1)
    in_each_language = [site.is_suggestible & (site.languages == each) for each in languages]
    rows = []
    for is_eligible in (inputs.is_page, *in_each_language):
        pages = np.flatnonzero(is_eligible)
        ranked = pages[largest(scores[pages], _MANY_POPULAR)]
        rows += [ranked[:_FEW_POPULAR], ranked]
    columns = np.concatenate(rows)
    bounds = bounds_of(np.array([len(row) for row in rows]))
    return sparse_matrix((np.ones(len(columns)), columns, bounds), (len(rows), inputs.page_count))


def popular_row(language: int, needs_many: bool) -> int:
    """There is a short and a long row for all pages, and then for each language's articles."""
    short_row = 2 * (language - NO_LANGUAGE)
    return short_row + 1 if needs_many else short_row


def top_shares(counts: Sparse, smoothing: float = _SMOOTHING, length: int = _ROW_LENGTH) -> Sparse:
    """Each row's largest entries, as shares of the whole row. Signs are kept, but do not count."""
    totals = row_sums(abs(counts)) + smoothing
    kept = largest_in_rows(counts, length)
    kept.data = kept.data / np.repeat(totals, np.diff(kept.indptr))
    return kept
