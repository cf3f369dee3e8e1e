"""What visitors did, as sums over browsers.

Each browser counts once for a page or a pair of pages, so neither repeated requests nor fresh
cookies push anything up. Being sums, the counts can be updated by taking one browser's share out
and putting it back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Sparse, run_starts, sparse_matrix
from ..sessions import Sessions
from ..units import SECOND_US
from .features import MOST_PAGES, OUTSIDE, PAGE_BITS

_WINDOW = 4
_RECENT_HALF_LIFE = 43_200
_SESSIONS_AT_ONCE = 200_000
_LEAST_WEIGHT = 2.0**-60


@dataclass(frozen=True)
class CountTable:
    """A sparse table. Keys are sorted, and pack one, two or three page numbers, the target last.

    support: how many browsers each value comes from.
    """

    keys: Ints
    values: Floats
    support: Ints

    @classmethod
    def summed(cls, keys: Ints, values: Floats, support: Ints) -> "CountTable":
        """`keys` must be sorted."""
        first = np.flatnonzero(run_starts(keys))
        support = np.add.reduceat(support, first, dtype=np.int32)
        return cls(keys[first], np.add.reduceat(values, first), support)

    @classmethod
    def joined(cls, parts: Sequence["CountTable"]) -> "CountTable":
        columns = zip(*(part.columns() for part in parts), strict=True)
        keys, values, support = map(np.concatenate, columns)
        order = np.argsort(keys, kind="stable")
        return cls.summed(keys[order], values[order], support[order])

    def columns(self) -> tuple[Ints, Floats, Ints]:
        return self.keys, self.values, self.support

    def shared_by(self, least: int) -> "CountTable":
        """Only what this many browsers have in common."""
        rows = np.flatnonzero(self.support >= least)
        return CountTable(self.keys[rows], self.values[rows], self.support[rows])

    def replacing(self, old: "CountTable", new: "CountTable") -> "CountTable":
        """self − old + new, in time linear in self. `old` must be part of self."""
        change = CountTable.joined([new, CountTable(old.keys, -old.values, -old.support)])
        at = np.searchsorted(self.keys, change.keys)
        known = at < len(self.keys)
        known[known] = self.keys[at[known]] == change.keys[known]
        fresh = ~known
        keys = np.insert(self.keys, at[fresh], change.keys[fresh])
        values = np.insert(self.values, at[fresh], change.values[fresh])
        support = np.insert(self.support, at[fresh], change.support[fresh])
        at = (at + np.cumsum(fresh))[known]
        # Rounding must not take a very old remainder below zero.
        values[at] = np.maximum(values[at] + change.values[known], _LEAST_WEIGHT)
        support[at] += change.support[known]
        updated = CountTable(keys, values, support)
        return updated if support[at].all() else updated.shared_by(1)

    def dense(self, page_count: int) -> Floats:
        return np.bincount(self.keys, self.values, page_count).astype(np.float64)

    def matrix(self, page_count: int) -> Sparse:
        bounds = np.searchsorted(self.keys, np.arange(page_count + 1) << PAGE_BITS)
        targets = (self.keys & (MOST_PAGES - 1)).astype(np.int32)
        return sparse_matrix((self.values, targets, bounds), (page_count, page_count))


@dataclass(frozen=True)
class UsageCounts:
    """The values fade with age, and weigh 1 at the time `epoch`.

    popular, recent: for each page; `recent` fades within days.
    next: (page, the next page not yet seen in the session); next_two: after two given pages.
    later: (page, a page first seen a few pages later), weighted by 1 / distance.
    """

    epoch: int
    half_life: int
    popular: CountTable
    recent: CountTable
    next: CountTable
    next_two: CountTable
    later: CountTable

    @classmethod
    def of(cls, sessions: Sessions, epoch: int, half_life: int) -> "UsageCounts":
        """`sessions` must hold all the sessions of each of its browsers."""
        parts = [_count(part, epoch, half_life) for part in _whole_browsers(sessions)]
        return cls(epoch, half_life, *map(CountTable.joined, zip(*parts, strict=True)))

    def visitors(self, page_count: int) -> Ints:
        """How many different ones each page has had."""
        counts = np.zeros(page_count, np.int32)
        counts[self.popular.keys] = self.popular.support
        return counts

    def recent_weight(self, time: int) -> float:
        """What one view at this time adds to `recent`."""
        return float(_recent_weight(np.array((self.epoch - time) / SECOND_US)))

    def tables(self) -> tuple[CountTable, ...]:
        return self.popular, self.recent, self.next, self.next_two, self.later

    def replacing(self, old: Sessions, new: Sessions) -> "UsageCounts":
        """The evidence after some browsers' sessions have changed from `old` to `new`."""
        shares = (UsageCounts.of(part, self.epoch, self.half_life).tables() for part in (old, new))
        return UsageCounts(
            self.epoch, self.half_life, *map(CountTable.replacing, self.tables(), *shares)
        )


def _recent_weight(age: Floats) -> Floats:
    return np.exp2((-age / _RECENT_HALF_LIFE).clip(-60, 60))


def _whole_browsers(sessions: Sessions) -> Iterator[Sessions]:
    order = np.argsort(sessions.browser, kind="stable")
    firsts = np.flatnonzero(run_starts(sessions.browser[order]))
    cuts = firsts[run_starts(firsts // _SESSIONS_AT_ONCE)][1:]
    return (sessions[rows] for rows in np.split(order, cuts))


def _count(sessions: Sessions, epoch: int, half_life: int) -> tuple[CountTable, ...]:
    reloads = ~run_starts(sessions.session_of_view, sessions.pages)
    sessions = sessions.keeping(~reloads)
    session, page = sessions.session_of_view, sessions.pages.astype(np.int64)
    browser = sessions.browser[session]
    age = ((epoch - sessions.start) / SECOND_US)[session]
    weight = np.maximum(np.exp2(-age / half_life), _LEAST_WEIGHT)

    def once_each(views: Ints, keys: Ints, values: Floats) -> CountTable:
        order = np.argsort(keys, kind="stable")
        keys, first = keys[order], np.flatnonzero(run_starts(keys[order], browser[views[order]]))
        values = np.maximum.reduceat(values[order], first)
        return CountTable.summed(keys[first], values, np.ones(len(first), np.int32))

    new = np.sort(np.unique(session << PAGE_BITS | page, return_index=True)[1])
    pages = [once_each(new, page[new], values[new]) for values in (weight, _recent_weight(age))]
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
