"""Sessions as objects to cluster: sets of pages, with no n × n or pages × pages matrix."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Floats, Ints, Sparse, sparse_matrix
from ..sessions import Sessions

# The distance from which two sessions are unrelated: 1, but for rounding errors.
NOTHING_IN_COMMON = 1 - 1e-6
# The dense intermediates hold about this many numbers.
_BLOCK = 1 << 23
_NARROWEST_BLOCK = 16


class PageSimilarity(Protocol):
    def factors(self, pages: Ints, others: Ints, sets: Sparse) -> tuple[Sparse, Floats]:
        """Two matrices whose product is Su[pages, others] · setsᵀ. sets: (k, len(others))."""


class SessionSpace:
    """sets: (sessions, pages), 1 where the session has the page; no row is empty."""

    def __init__(self, sets: Sparse, similarity: PageSimilarity) -> None:
        self.sets = sets
        self.similarity = similarity

    def __len__(self) -> int:
        return self.sets.shape[0]

    def between(self, rows: Ints, columns: Ints) -> Floats:
        """M1 = X·Vᵀ / √(|x||v|) and M2 = X·(Su·Vᵀ) / (|x||v|)."""
        distances = np.empty((len(rows), len(columns)), dtype=np.float32)
        pages, sets = _compact(self.sets[rows])
        by_root_size, by_size = _divided(sets, 0.5), _divided(sets, 1)
        width = max(_NARROWEST_BLOCK, _BLOCK // max(len(rows), 1))
        for at in range(0, len(columns), width):
            shared, left, right = self._factors(pages, self.sets[columns[at : at + width]])
            if len(pages) > len(rows):  # A dense row for each page would hardly be reused.
                terms = (by_root_size @ shared).toarray(), (by_size @ left) @ right
            else:
                terms = by_root_size @ shared.toarray(), by_size @ (left @ right)
            distances[:, at : at + width] = session_distance(*terms)
        return distances

    def page_terms(self, pages: Ints, sets: Sparse) -> tuple[Floats, Floats]:
        """What each page adds to M1 and to M2 against each of `sets`. Both (len(pages), k)."""
        shared, left, right = self._factors(pages, sets)
        return shared.toarray(), left @ right

    def _factors(self, pages: Ints, sets: Sparse) -> tuple[Sparse, Sparse, Floats]:
        shared = _divided(sets, 0.5).T.tocsr()[pages]
        others, compact = _compact(sets)
        return shared, *self.similarity.factors(pages, others, _divided(compact, 1))


@dataclass(frozen=True)
class DistinctSets:
    """Sessions with the same pages are one object. `of_session` gives each session's row."""

    sets: Sparse
    fingerprints: Ints
    of_session: Ints

    @classmethod
    def of(cls, sessions: Sessions, page_count: int) -> "DistinctSets":
        sets = page_sets(sessions.pages, sessions.bounds, page_count)
        prints, of_session = np.unique(fingerprints(sets), return_inverse=True)
        example = np.empty(len(prints), dtype=np.int64)
        example[of_session] = np.arange(len(of_session))
        return cls(sets[example], prints, of_session)


def page_sets(pages: Ints, bounds: Ints, page_count: int) -> Sparse:
    ones = np.ones(len(pages), dtype=np.float32)
    sets = sparse_matrix((ones, pages, bounds), (len(bounds) - 1, page_count), copy=True)
    sets.sum_duplicates()
    sets.data[:] = 1
    return sets


def fingerprints(sets: Sparse) -> Ints:
    """64 bits for each row: the sum of a fixed random number for each of its pages."""
    of_page = np.random.PCG64(0).random_raw(sets.shape[1])
    return np.add.reduceat(of_page[sets.indices], sets.indptr[:-1])


def _compact(sets: Sparse) -> tuple[Ints, Sparse]:
    """The pages that occur, and the sets over those pages only."""
    occurs = np.zeros(sets.shape[1], dtype=bool)
    occurs[sets.indices] = True
    pages = np.flatnonzero(occurs)
    columns = (np.cumsum(occurs, dtype=np.int32) - 1)[sets.indices]
    return pages, sparse_matrix((sets.data, columns, sets.indptr), (sets.shape[0], len(pages)))


def _divided(sets: Sparse, power: float) -> Sparse:
    sizes = np.diff(sets.indptr)
    values = np.repeat(sizes.astype(np.float32) ** -power, sizes)
    return sparse_matrix((values, sets.indices, sets.indptr), sets.shape)


def session_distance(cosine: Floats, mean_page_similarity: Floats) -> Floats:
    """d = (1 − max(M1, M2))². Overwrites `cosine`, as these arrays are large."""
    distance = np.maximum(cosine, mean_page_similarity, out=cosine)
    np.subtract(1, distance, out=distance)
    return np.square(distance, out=distance)
