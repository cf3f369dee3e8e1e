"""Which URL to fetch next. Each kind of work has a queue, and none can starve another."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import cycle, islice

from ..units import HOUR, MINUTE
from .catalogue import Catalogue, Entry
from .page_checker import State
from .rate_limit import Work
from .reachability import shape_of

# This leaves a third of the lease for a backlog or an outage.
RENEW_AFTER = 24 * HOUR
# On a large site, the URL of rank n is rechecked every n times this long.
_SECONDS_PER_RANK = 2
_FIRST_RETRY = MINUTE
_PROMPT_TURNS = (Work.PROMPT,) * 4
_TURNS = (*_PROMPT_TURNS, Work.RENEWAL, *_PROMPT_TURNS, Work.RECHECK, *_PROMPT_TURNS, Work.NEW)


def retry_delay(entry: Entry) -> float:
    """A minute, and twice as long after each further error in a row."""
    return _FIRST_RETRY * 2 ** min(max(0, entry.failures - 1), 20)


class Schedule:
    """`clicks` holds the URLs that may be fetched, by id, in order of importance."""

    def __init__(self, catalogue: Catalogue, recheck: float) -> None:
        self._catalogue, self._recheck = catalogue, recheck
        self._turns: Iterator[Work] = cycle(_TURNS)
        self.plan({}, {}, 0, 0)

    def plan(
        self, clicks: dict[int, int], views: Mapping[str, int], now: float, stale_before: float
    ) -> None:
        """Whatever was last fetched before `stale_before` is due, however recently."""
        self.clicks, self._views, self._planned = clicks, views, now
        self._queues: dict[Work, list[tuple[float, ...]]] = {work: [] for work in Work}
        self._new_of_shape: Counter[object] = Counter()
        self._fetched: set[int] = set()
        for rank, number in enumerate(clicks):
            entry = self._catalogue.by_id[number]
            if entry.wanted:
                self.hurry(entry)
            if entry.state is State.NEW:
                self.add_new(entry)
            else:
                self._add_known(entry, rank, is_stale=entry.checked < stale_before)

    def hurry(self, entry: Entry) -> None:
        heapq.heappush(self._queues[Work.PROMPT], (entry.wanted, entry.id))

    def add_new(self, entry: Entry) -> None:
        """URLs of different shapes take turns, so that an endless family holds up no other."""
        self._new_of_shape[shape := shape_of(entry.name)] += 1
        order = -self._views.get(entry.name, 0), self._new_of_shape[shape], self.clicks[entry.id]
        heapq.heappush(self._queues[Work.NEW], (*order, entry.id))

    def seconds_until(self, work: Work, now: float) -> float:
        """Until there is work of this kind; infinite if none is in sight."""
        queue = self._queues[work]
        while queue and self._is_obsolete(work, queue[0]):
            heapq.heappop(queue)
        if not queue:
            return math.inf
        return max(0, queue[0][0] - now) if work is Work.PROMPT else 0

    def take(self, ready: Collection[Work]) -> tuple[Work, Entry]:
        """`ready` holds the kinds for which `seconds_until` has just given 0."""
        work = next(work for work in islice(self._turns, len(_TURNS)) if work in ready)
        number = int(heapq.heappop(self._queues[work])[-1])
        self._fetched.add(number)
        return work, self._catalogue.by_id[number]

    def seconds_behind(self, now: float) -> float:
        """How long the first of the prompt checks has been due."""
        if self.seconds_until(Work.PROMPT, now):
            return 0
        return now - self._queues[Work.PROMPT][0][0]

    def _add_known(self, entry: Entry, rank: int, is_stale: bool) -> None:
        interval = max(self._recheck, _SECONDS_PER_RANK * rank)
        if entry.failures:
            interval = min(self._recheck, retry_delay(entry))
        elif entry.state is not State.OPEN:
            # It may have been away for a moment, as in a deployment. The waits double.
            interval = min(interval, max(_FIRST_RETRY / 2, entry.checked - entry.changed))
        overdue = (self._planned - entry.checked) / interval
        if entry.failures and overdue < 1 and not is_stale:
            return
        # Pages that keep failing go last, so that they hold up no others.
        if entry.state is State.OPEN and entry.confirmed < self._planned - RENEW_AFTER:
            order = bool(entry.failures), -self._views.get(entry.name, 0), rank
            heapq.heappush(self._queues[Work.RENEWAL], (*order, entry.id))
        elif overdue >= 1 or is_stale:
            heapq.heappush(self._queues[Work.RECHECK], (bool(entry.failures), -overdue, entry.id))

    def _is_obsolete(self, work: Work, item: tuple[float, ...]) -> bool:
        entry = self._catalogue.by_id.get(int(item[-1]))
        if entry is None:
            return True
        return entry.wanted != item[0] if work is Work.PROMPT else entry.id in self._fetched
