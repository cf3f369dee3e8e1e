"""How many browsers have read each page, and each pair of pages.

Each browser counts once for a page or a pair of pages, so neither repeated requests nor fresh
cookies push anything up. Being sums, the counts can be updated by taking one browser's share out
and putting it back.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Sparse, run_starts, sparse_matrix
from ..sessions import Sessions
from ..sessions.vocabulary import NO_PAGE, PAGE_BITS, PAGE_MASK
from ..units import DAY, HOUR, SECOND_US

# What is being read is counted at each of these half-lives, as well as at the site's own.
TREND_HALF_LIVES = (2 * HOUR, 8 * HOUR, DAY, 5 * DAY)

# "Soon after" a page means within this many new pages.
_WINDOW = 4
# Bounds the memory that counting takes.
_SESSIONS_AT_ONCE = 200_000
# Fading stops after this many half-lives, before a weight would become zero or infinite.
_MOST_HALF_LIVES = 120
_LEAST_WEIGHT = 2.0**-_MOST_HALF_LIVES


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
        places = np.searchsorted(self.keys, change.keys)
        is_known = places < len(self.keys)
        is_known[is_known] = self.keys[places[is_known]] == change.keys[is_known]
        is_new = ~is_known

        keys = np.insert(self.keys, places[is_new], change.keys[is_new])
        values = np.insert(self.values, places[is_new], change.values[is_new])
        support = np.insert(self.support, places[is_new], change.support[is_new])

        changed = (places + np.cumsum(is_new))[is_known]  # The insertions have shifted them.
        # Rounding must not take a very old remainder below zero.
        values[changed] = np.maximum(values[changed] + change.values[is_known], _LEAST_WEIGHT)
        support[changed] += change.support[is_known]
        updated = CountTable(keys, values, support)
        if support[changed].all():
            return updated
        return updated.shared_by(1)

    def dense(self, page_count: int) -> Floats:
        return np.bincount(self.keys, self.values, page_count).astype(np.float64)

    def matrix(self, page_count: int) -> Sparse:
        bounds = np.searchsorted(self.keys, np.arange(page_count + 1) << PAGE_BITS)
        targets = (self.keys & PAGE_MASK).astype(np.int32)
        return sparse_matrix((self.values, targets, bounds), (page_count, page_count))


@dataclass(frozen=True)
class UsageCounts:
    """The values fade with age, and weigh 1 at the time `epoch`.

    popular: for each page. trends: the same, for each of TREND_HALF_LIVES.
    times: for each page, the sum of when its visitors last read it. This one does not fade.
    next: (page, the next page not yet seen in the session); next_two: after two given pages.
    later: (page, a page first seen a few pages later), weighted by 1 / distance.
    """

    epoch: int
    half_life: int
    popular: CountTable
    next: CountTable
    next_two: CountTable
    later: CountTable
    times: CountTable
    trends: Sequence[CountTable]

    @classmethod
    def from_tables(cls, epoch: int, half_life: int, tables: Iterable[CountTable]) -> "UsageCounts":
        """They are in the order of `tables`."""
        popular, next_page, next_two, later, times, *trends = tables
        return cls(epoch, half_life, popular, next_page, next_two, later, times, trends)

    @classmethod
    def of(cls, sessions: Sessions, epoch: int, half_life: int) -> "UsageCounts":
        """`sessions` must hold all the sessions of each of its browsers."""
        parts = [_count(part, epoch, half_life) for part in _whole_browsers(sessions)]
        return cls.from_tables(epoch, half_life, map(CountTable.joined, zip(*parts, strict=True)))

    def visitors(self, page_count: int) -> Ints:
        """How many different ones each page has had."""
        counts = np.zeros(page_count, np.int32)
        counts[self.popular.keys] = self.popular.support
        return counts

    def covisits(self, page_count: int) -> Sparse:
        """(pages, pages): how often one is read soon after another."""
        return self.later.matrix(page_count)

    def trend(self, half_life: int, now: int, page_count: int) -> Floats:
        """Each page's visitors, where one at the time `now` counts as 1."""
        faded = self.trends[TREND_HALF_LIVES.index(half_life)].dense(page_count)
        return faded / _faded(np.array((self.epoch - now) / SECOND_US), half_life)

    def tables(self) -> tuple[CountTable, ...]:
        return self.popular, self.next, self.next_two, self.later, self.times, *self.trends

    def replacing(self, old: Sessions, new: Sessions) -> "UsageCounts":
        """The counts after some browsers' sessions have changed from `old` to `new`."""
        removed = UsageCounts.of(old, self.epoch, self.half_life).tables()
        added = UsageCounts.of(new, self.epoch, self.half_life).tables()
        tables = map(CountTable.replacing, self.tables(), removed, added)
        return UsageCounts.from_tables(self.epoch, self.half_life, tables)


def _faded(age: Floats, half_life: int) -> Floats:
    return np.exp2((-age / half_life).clip(-_MOST_HALF_LIVES, _MOST_HALF_LIVES))


def _whole_browsers(sessions: Sessions) -> Iterator[Sessions]:
    """In parts of about equal size, with all of a browser's sessions in one part."""
    order = np.argsort(sessions.browser, kind="stable")
    browser_starts = np.flatnonzero(run_starts(sessions.browser[order]))
    part_starts = browser_starts[run_starts(browser_starts // _SESSIONS_AT_ONCE)]
    for rows in np.split(order, part_starts[1:]):
        yield sessions[rows]


def _count(sessions: Sessions, epoch: int, half_life: int) -> tuple[CountTable, ...]:
    """The tables, in the order of `UsageCounts.tables`."""
    sessions = sessions.without_reloads()
    # Each of these has an entry for every view.
    session = sessions.session_of_view
    page = sessions.pages.astype(np.int64)
    browser = sessions.browser[session]
    session_start = sessions.bounds[session]
    seconds = (sessions.start / SECOND_US)[session]
    weight = _faded(epoch / SECOND_US - sessions.start / SECOND_US, half_life)[session]

    def once_per_browser(views: Ints, keys: Ints, values: Floats) -> tuple[Ints, Floats, Ints]:
        """Sorted keys, each browser's largest value for each, and a support of 1."""
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(run_starts(keys, browser[views[order]]))
        largest = np.maximum.reduceat(values[order], starts)
        return keys[starts], largest, np.ones(len(starts), np.int32)

    def table(views: Ints, keys: Ints, values: Floats) -> CountTable:
        return CountTable.summed(*once_per_browser(views, keys, values))

    def page_before(views: Ints, steps: int) -> Ints:
        earlier = views - steps
        return np.where(earlier >= session_start[views], page[earlier.clip(0)], NO_PAGE)

    new = sessions.first_views()
    read_pages, latest, ones = once_per_browser(new, page[new], seconds[new])
    times = CountTable.summed(read_pages, latest, ones)
    popular, *trends = (
        CountTable.summed(read_pages, _faded(epoch / SECOND_US - latest, each), ones)
        for each in (half_life, *TREND_HALF_LIVES)
    )

    steps = new[new > session_start[new]]
    next_page = table(steps, page[steps - 1] << PAGE_BITS | page[steps], weight[steps])

    pairs = page_before(new, 2) << PAGE_BITS | page_before(new, 1)
    next_after_pair = table(new, pairs << PAGE_BITS | page[new], weight[new])

    positions, lags = np.nonzero(session[new][:, None] == _preceding(session[new]))
    distances = lags + 1
    sources, targets = new[positions - distances], new[positions]
    later = table(targets, page[sources] << PAGE_BITS | page[targets], weight[targets] / distances)
    return popular, next_page, next_after_pair, later, times, *trends


def _preceding(values: Ints) -> Ints:
    """(n, window): the values 1, 2, … places earlier, or −1."""
    padded = np.concatenate([np.full(_WINDOW, -1), values])
    return np.stack([padded[_WINDOW - lag : -lag] for lag in range(1, _WINDOW + 1)], axis=1)
