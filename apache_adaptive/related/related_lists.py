"""The related pages of each article, and bringing them up to date with a new site snapshot."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Ints, Sparse, largest_in_rows, sparse_matrix
from ..snapshots.site import SiteSnapshot
from ..snapshots.storage import reading
from ..store.sqlite_connection import connect_to_copy
from .neighbours import LIST_LENGTH, nearest
from .term_vectors import PageWords, TermStatistics

# The words are counted afresh, and all lists rebuilt, once this share of the pages has changed.
_MOST_CHANGED_SHARE = 0.1
# A page's key is its id, and below that its digest.
_DIGEST_BITS = 32


@dataclass(frozen=True)
class RelatedLists:
    """A row for each of the snapshot's articles, in its order.

    keys: (articles,) from `article_keys`.
    lists: (articles, articles) how related each one's nearest others are, from 0 to about 1.
    changes: how many pages have come, gone or changed since the words were counted.
    """

    keys: Ints
    lists: Sparse
    vectors: Sparse
    statistics: TermStatistics
    changes: int


def article_keys(snapshot: SiteSnapshot) -> Ints:
    """A page gets another key when it changes."""
    pages = snapshot.pages
    return (np.array(pages.ids, np.int64) << _DIGEST_BITS | pages.digests)[pages.is_suggestible]


def update_lists(known: RelatedLists | None, snapshot: SiteSnapshot) -> RelatedLists:
    with reading(snapshot.folder), closing(connect_to_copy(snapshot.index)) as index:
        articles = _Articles(snapshot, index)
        if known:
            changed = np.setxor1d(known.keys, articles.keys) >> _DIGEST_BITS
            changes = known.changes + len(np.unique(changed))
            if changes <= _MOST_CHANGED_SHARE * known.statistics.page_count:
                return _patched(known, articles, changes)
        return _built(articles)


class _Articles:
    def __init__(self, snapshot: SiteSnapshot, index: sqlite3.Connection) -> None:
        self.keys = article_keys(snapshot)
        self._pages = snapshot.pages
        self._positions = np.flatnonzero(snapshot.pages.is_suggestible)
        self._index = index

    def words(self, rows: Ints) -> Iterator[PageWords]:
        pages = self._pages
        query = "SELECT title, body FROM words WHERE rowid = ?"
        for at in self._positions[rows].tolist():
            title, body = self._index.execute(query, (pages.ids[at],)).fetchone() or ("", "")
            categories = pages.categories[at].splitlines()
            yield PageWords(pages.languages[at], title, body, categories, pages.chapters[at])


def _built(articles: _Articles) -> RelatedLists:
    rows = np.arange(len(articles.keys))
    statistics = TermStatistics.of(articles.words(rows), len(rows))
    vectors = statistics.vectors(articles.words(rows))
    return RelatedLists(articles.keys, nearest(vectors, rows, rows), vectors, statistics, 0)


def _patched(known: RelatedLists, articles: _Articles, changes: int) -> RelatedLists:
    """Only the pages that are new or changed are read, and compared with the others."""
    rows = np.arange(len(articles.keys))
    _, kept, old_rows = np.intersect1d(articles.keys, known.keys, return_indices=True)
    fresh = np.setdiff1d(rows, kept)

    # The fresh vectors are put after the old ones, and then all into the new order.
    sources = np.empty_like(rows)
    sources[kept] = old_rows
    sources[fresh] = len(known.keys) + np.arange(len(fresh))
    fresh_vectors = known.statistics.vectors(articles.words(fresh))
    vectors = sparse.vstack([known.vectors, fresh_vectors], "csr")[sources]

    ones = np.ones(len(kept), np.float32)
    renumbering = sparse_matrix((ones, (kept, old_rows)), (len(rows), len(known.keys)))
    lists = renumbering @ known.lists @ renumbering.T
    lists += nearest(vectors, fresh, rows) + nearest(vectors, np.sort(kept), fresh)
    lists = largest_in_rows(lists, LIST_LENGTH)
    return RelatedLists(articles.keys, lists, vectors, known.statistics, changes)
