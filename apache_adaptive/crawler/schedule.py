"""Which URL to fetch next. Each kind of work has a queue, and none can starve another."""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import cycle, islice
from typing import NamedTuple

from ..analysis.kinds import KIND_OF, Evidence, Kind
from ..pages.cms import SITEMAP
from ..units import HOUR, MINUTE
from .catalogue import Catalogue, CatalogueEntry
from .fetch_result import PageState
from .link_reachability import UrlShape, shape_of
from .list_names import form_of
from .rate_limit import WorkKind

# This leaves a third of the lease for a backlog or an outage.
RENEW_AFTER = 24 * HOUR
# On a large site, the URL of rank n is rechecked every n times this long.
_SECONDS_PER_RANK = 2
# Some URLs wait this many times as long. Feeds and a wiki's lists are read after each edit.
_WAITS_OF_CHANGE_LISTS = 24
_WAITS_OF_MINOR_URLS = 6
# Each run of fetches also costs a request for the canary and one for robots.txt. So once any
# recheck is due, so are those that have waited this share of their interval.
_NEARLY_DUE = 0.95
_FIRST_RETRY = MINUTE
_MOST_DOUBLINGS = 20
# Priority checks get four turns for each one that the others get.
_PRIORITY_TURNS = (WorkKind.PRIORITY,) * 4
_TURNS = (
    *_PRIORITY_TURNS,
    WorkKind.RENEWAL,
    *_PRIORITY_TURNS,
    WorkKind.RECHECK,
    *_PRIORITY_TURNS,
    WorkKind.NEW,
)


def retry_delay(entry: CatalogueEntry) -> float:
    """A minute, and twice as long after each further error in a row."""
    return _FIRST_RETRY * 2 ** min(max(0, entry.failures - 1), _MOST_DOUBLINGS)


def _waits(entry: CatalogueEntry, rank: int) -> int:
    """The home page, which has rank 0, may be an archive too."""
    form = form_of(entry.name)
    if form == SITEMAP:
        return _WAITS_OF_MINOR_URLS if entry.state is PageState.REFUSED else 1
    if form:
        return _WAITS_OF_CHANGE_LISTS
    is_archive = entry.evidence is Evidence.MARKED_AS_ARCHIVE and rank > 0
    return _WAITS_OF_MINOR_URLS if is_archive or entry.state is PageState.UTILITY else 1


# The entry's id comes last. What comes before it is the order in which entries are taken.
_QueueItem = tuple[float, ...]


class StaleBefore(NamedTuple):
    """What was last fetched before these times is due, however recently that was."""

    any_url: float
    article: float

    def applies_to(self, entry: CatalogueEntry) -> bool:
        is_article = entry.state is PageState.OPEN and KIND_OF[entry.evidence] is Kind.ARTICLE
        return entry.checked < self.any_url or (is_article and entry.checked < self.article)


class Schedule:
    """`clicks` holds the URLs that may be fetched, by id, in order of importance."""

    def __init__(self, catalogue: Catalogue, recheck: float) -> None:
        self._catalogue = catalogue
        self._recheck = recheck
        self._turns: Iterator[WorkKind] = cycle(_TURNS)
        self.plan({}, {}, 0, StaleBefore(0, 0))

    def plan(
        self, clicks: dict[int, int], views: Mapping[str, int], now: float, stale: StaleBefore
    ) -> None:
        self.clicks = clicks
        self._views = views
        self._planned = now
        self._queues: dict[WorkKind, list[_QueueItem]] = {work: [] for work in WorkKind}
        self._new_of_shape: Counter[UrlShape] = Counter()
        self._fetched: set[int] = set()
        self._nearly_due: list[_QueueItem] = []
        for rank, number in enumerate(clicks):
            entry = self._catalogue.by_id[number]
            if entry.wanted:
                self._add_priority(entry)
            if entry.state is PageState.NEW:
                self.add_new(entry)
            else:
                self._add_known(entry, rank, stale.applies_to(entry))
        if rechecks := self._queues[WorkKind.RECHECK]:
            for item in self._nearly_due:
                heapq.heappush(rechecks, item)

    def check_soon(self, entry: CatalogueEntry, due: float) -> None:
        """Queues a priority check, unless an earlier one is queued or no link leads there."""
        if entry.id in self.clicks and due < (entry.wanted or math.inf):
            self._catalogue.update(entry, wanted=due)
            self._add_priority(entry)

    def _add_priority(self, entry: CatalogueEntry) -> None:
        heapq.heappush(self._queues[WorkKind.PRIORITY], (entry.wanted, entry.id))

    def add_new(self, entry: CatalogueEntry) -> None:
        """URLs of different shapes take turns, so that an endless family holds up no other."""
        shape = shape_of(entry.name)
        self._new_of_shape[shape] += 1
        order = -self._views.get(entry.name, 0), self._new_of_shape[shape], self.clicks[entry.id]
        heapq.heappush(self._queues[WorkKind.NEW], (*order, entry.id))

    def seconds_until(self, work: WorkKind, now: float) -> float:
        """Until there is work of this kind; infinite if none is in sight."""
        queue = self._queues[work]
        while queue and self._is_obsolete(work, queue[0]):
            heapq.heappop(queue)
        if not queue:
            return math.inf
        if work is WorkKind.PRIORITY:
            return max(0, self._first_priority_due() - now)
        return 0

    def take(self, ready: Collection[WorkKind]) -> tuple[WorkKind, CatalogueEntry]:
        """`ready` holds the kinds for which `seconds_until` has just given 0."""
        work = next(work for work in islice(self._turns, len(_TURNS)) if work in ready)
        *_, last = heapq.heappop(self._queues[work])
        number = int(last)
        self._fetched.add(number)
        return work, self._catalogue.by_id[number]

    def seconds_behind(self, now: float) -> float:
        """How long the first of the priority checks has been due."""
        if self.seconds_until(WorkKind.PRIORITY, now):
            return 0
        return now - self._first_priority_due()

    def _first_priority_due(self) -> float:
        due, _ = self._queues[WorkKind.PRIORITY][0]
        return due

    def _add_known(self, entry: CatalogueEntry, rank: int, is_stale: bool) -> None:
        interval = max(self._recheck * _waits(entry, rank), _SECONDS_PER_RANK * rank)
        if entry.failures:
            interval = min(self._recheck, retry_delay(entry))
        elif entry.state is not PageState.OPEN:
            # It may have been away for a moment, as in a deployment. The waits double.
            interval = min(interval, max(_FIRST_RETRY / 2, entry.checked - entry.changed))
        overdue = (self._planned - entry.checked) / interval
        if entry.failures and overdue < 1 and not is_stale:
            return
        # Pages that keep failing go last, so that they hold up no others.
        if entry.state is PageState.OPEN and entry.confirmed < self._planned - RENEW_AFTER:
            order = bool(entry.failures), -self._views.get(entry.name, 0), rank
            heapq.heappush(self._queues[WorkKind.RENEWAL], (*order, entry.id))
        elif overdue >= 1 or is_stale:
            heapq.heappush(
                self._queues[WorkKind.RECHECK], (bool(entry.failures), -overdue, entry.id)
            )
        elif overdue >= _NEARLY_DUE:
            self._nearly_due.append((False, -overdue, entry.id))

    def _is_obsolete(self, work: WorkKind, item: _QueueItem) -> bool:
        """A heap cannot drop an item from its middle, so that is passed over when it comes up."""
        *order, number = item
        entry = self._catalogue.by_id.get(int(number))
        if entry is None:
            return True
        if work is WorkKind.PRIORITY:
            return order != [entry.wanted]
        return entry.id in self._fetched
