"""What visitors did, as sums over visitors.

Each visitor counts once for a page or a pair of pages, so repeated requests push nothing up.
Being sums, the counts can be updated by taking one visitor's share out and putting it back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Sparse, run_starts
from ..sessions import Sessions
from ..store import SECOND
from .features import MOST_PAGES, OUTSIDE, PAGE_BITS

_WINDOW = 4
_RECENT_HALF_LIFE = 43_200
_SESSIONS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Counts:
    """A sparse table. Keys are sorted, and pack one, two or three page numbers, the target last."""

    keys: Ints
    values: Floats

    @classmethod
    def summed(cls, keys: Ints, values: Floats) -> "Counts":
        """`keys` must be sorted."""
        first = np.flatnonzero(run_starts(keys))
        return cls(keys[first], np.add.reduceat(values, first))

    @classmethod
    def joined(cls, parts: Sequence["Counts"]) -> "Counts":
        keys = np.concatenate([part.keys for part in parts])
        order = np.argsort(keys, kind="stable")
        return cls.summed(keys[order], np.concatenate([part.values for part in parts])[order])

    def replacing(self, old: "Counts", new: "Counts") -> "Counts":
        """self − old + new, in time linear in self. `old` must be part of self."""
        change = Counts.joined([new, Counts(old.keys, -old.values)])
        at = np.searchsorted(self.keys, change.keys)
        known = at < len(self.keys)
        known[known] = self.keys[at[known]] == change.keys[known]
        fresh = ~known & (change.values > 0)
        keys = np.insert(self.keys, at[fresh], change.keys[fresh])
        values = np.insert(self.values, at[fresh], change.values[fresh])
        at = (at + np.cumsum(fresh))[known]
        left = values[at] + change.values[known]
        gone = at[left <= 1e-9 * values[at]]
        values[at] = left
        return (
            Counts(np.delete(keys, gone), np.delete(values, gone))
            if len(gone)
            else Counts(keys, values)
        )

    def dense(self, page_count: int) -> Floats:
        return np.bincount(self.keys, self.values, page_count).astype(np.float64)

    def matrix(self, page_count: int) -> Sparse:
        bounds = np.searchsorted(self.keys, np.arange(page_count + 1) << PAGE_BITS)
        targets = (self.keys & (MOST_PAGES - 1)).astype(np.int32)
        return sparse.csr_matrix((self.values, targets, bounds), (page_count, page_count))


@dataclass(frozen=True)
class Evidence:
    """All but `visitors` fade with age, and weigh 1 at the time `epoch`.

    visitors, popular, recent: for each page; `recent` fades within days.
    next: (page, the next page not yet seen in the session); next_two: after two given pages.
    later: (page, a page first seen a few pages later), weighted by 1 / distance.
    """

    epoch: int
    half_life: int
    visitors: Counts
    popular: Counts
    recent: Counts
    next: Counts
    next_two: Counts
    later: Counts

    @classmethod
    def of(cls, sessions: Sessions, epoch: int, half_life: int) -> "Evidence":
        """`sessions` must hold all the sessions of each of its visitors."""
        parts = [_count(part, epoch, half_life) for part in _whole_visitors(sessions)]
        return cls(epoch, half_life, *map(Counts.joined, zip(*parts, strict=True)))

    def tables(self) -> tuple[Counts, ...]:
        return self.visitors, self.popular, self.recent, self.next, self.next_two, self.later

    def replacing(self, old: Sessions, new: Sessions) -> "Evidence":
        """The evidence after some visitors' sessions have changed from `old` to `new`."""
        shares = (Evidence.of(part, self.epoch, self.half_life).tables() for part in (old, new))
        return Evidence(self.epoch, self.half_life, *map(Counts.replacing, self.tables(), *shares))


def _whole_visitors(sessions: Sessions) -> Iterator[Sessions]:
    firsts = np.flatnonzero(run_starts(sessions.visitor))
    cuts = firsts[run_starts(firsts // _SESSIONS_AT_ONCE)][1:]
    return (sessions[rows] for rows in np.split(np.arange(len(sessions)), cuts))


def _count(sessions: Sessions, epoch: int, half_life: int) -> tuple[Counts, ...]:
    reloads = ~run_starts(sessions.session_of_view, sessions.pages)
    sessions = sessions.keeping(~reloads)
    session, page = sessions.session_of_view, sessions.pages.astype(np.int64)
    visitor = sessions.visitor[session]
    age = ((epoch - sessions.start) / SECOND)[session]
    weight = np.exp2(np.maximum(-age / half_life, -60))

    def once_each(views: Ints, keys: Ints, values: Floats) -> Counts:
        order = np.argsort(keys, kind="stable")
        keys, first = keys[order], np.flatnonzero(run_starts(keys[order], visitor[views[order]]))
        return Counts.summed(keys[first], np.maximum.reduceat(values[order], first))

    new = np.sort(np.unique(session << PAGE_BITS | page, return_index=True)[1])
    pages = [
        once_each(new, page[new], values[new])
        for values in (
            np.ones(len(page)),
            weight,
            np.exp2((-age / _RECENT_HALF_LIFE).clip(-60, 60)),
        )
    ]
    starts = sessions.bounds[session]
    second = new[new > starts[new]]
    follows = once_each(second, page[second - 1] << PAGE_BITS | page[second], weight[second])
    last, before = (
        np.where(new - lag >= starts[new], page[(new - lag).clip(0)], OUTSIDE) for lag in (1, 2)
    )
    follows_two = once_each(new, (before << PAGE_BITS | last) << PAGE_BITS | page[new], weight[new])

    target, step = np.nonzero(session[new][:, None] == _preceding(session[new]))
    views, sources = new[target], new[target - step - 1]
    later = once_each(views, page[sources] << PAGE_BITS | page[views], weight[views] / (step + 1))
    return *pages, follows, follows_two, later


def _preceding(values: Ints) -> Ints:
    """(n, window): the values 1, 2, … places earlier, or −1."""
    padded = np.concatenate([np.full(_WINDOW, -1), values])
    return np.stack([padded[_WINDOW - lag : -lag] for lag in range(1, _WINDOW + 1)], axis=1)
