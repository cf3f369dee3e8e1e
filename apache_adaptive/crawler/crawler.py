"""One site's crawler, which fetches its pages and publishes the site snapshot.

It works in short steps. Each reads the hints in the log, fetches what is due, and publishes if
anything has changed.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

from ..config import Settings, Site
from ..errors import FetchError, StoreError
from ..sessions import Cursor
from ..snapshots.site import SiteSnapshots
from ..snapshots.site_manifest import Problem, ProblemKind
from ..store import Store
from ..store.sqlite_connection import is_damage
from ..system.clock import Moment, read_clock
from ..system.disk_space import has_room
from ..system.files import locked
from ..units import MINUTE
from .anonymous_client import CanaryResult
from .catalogue import Catalogue, Fact
from .catalogue_opening import open_catalogue, rebuild_catalogue
from .fetch_loop import FetchLoop
from .log_hints import position_of, read_log_hints, recent_views, well_visited
from .priority_checks import queue_log_hints, queue_named, queue_shown, queue_unfetched
from .publishing import DISK_IS_FULL, Progress, Publisher
from .rate_limit import RateLimiter, Timer, WorkKind
from .recently_shown_pages import ShownPages
from .site_analysis import find_outdated, summarise_outdated

T = TypeVar("T")

STEP_SECONDS = 5
_LOCK_FILE = "crawl.lock"
# The wait after a failure doubles, from the first of these to the second.
_FIRST_RETRY = 5
_LONGEST_RETRY = MINUTE
# A site that the canary shows to be closed or misconfigured is asked less often.
_LONGEST_CANARY_RETRY = 5 * MINUTE
_FALLEN_BEHIND = Problem(
    "pages that were just shown wait over a minute to be checked; raise crawl.share, or lower "
    "any Crawl-delay in robots.txt",
    ProblemKind.FALLEN_BEHIND,
)
_ALL_WORK = frozenset(WorkKind)
_PRIORITY_WORK = frozenset({WorkKind.PRIORITY})

log = logging.getLogger(__name__)


class CrawlOutcome(Enum):
    DONE = auto()
    OUT_OF_TIME = auto()
    BLOCKED = auto()  # The site is down, or Apache does not treat the crawler as anonymous.


@dataclass(frozen=True)
class CrawlRequest:
    """A crawl that a command asks for: of every page, unless it says otherwise.

    names: only these pages, and those that their changes lead to.
    only_due: only the pages whose turn has come.
    full: read each page again, even if the site says that it has not changed.
    """

    seconds: float
    names: Collection[str] = ()
    only_due: bool = False
    full: bool = False


class Crawler:
    """It lasts for one version of the settings, and keeps the catalogue in memory."""

    # These are set when the catalogue is opened, or at the start of a step.
    _catalogue: Catalogue
    _fetch_loop: FetchLoop
    _publisher: Publisher
    _clock: Moment
    _views_counted_at: Cursor | None

    def __init__(self, settings: Settings, site: Site, is_service: bool) -> None:
        self._settings = settings
        self._site = site
        self._folder = settings.site_dir(site.name)
        self._snapshots = SiteSnapshots(self._folder)
        self._shown = ShownPages(self._folder)
        self._limiter = RateLimiter(site.crawl if is_service else None)
        self._is_open = False
        self._store_position = ""
        self._retry_delay = 0.0
        self._retry_at = 0.0
        # These jobs take longer on a larger site, and then run less often.
        self._hint_timer = Timer(least_seconds=1, most_share=1 / 20)
        self._view_count_timer = Timer(least_seconds=5, most_share=1 / 200)
        self._plan_timer = Timer(min(MINUTE, site.crawl.recheck / 2), most_share=1 / 100)
        self._publish_timer = Timer(least_seconds=STEP_SECONDS, most_share=1 / 10)
        self._damage_timer = Timer(least_seconds=30, most_share=1 / 200)

    def has_new_work(self, cursor: Cursor | None) -> bool:
        is_unread = cursor is not None and position_of(cursor) != self._store_position
        return (is_unread and self._hint_timer.is_due()) or self._shown.are_waiting()

    def step(self, store: Store, cursor: Cursor | None) -> float:
        """For the service. Returns the seconds until the next step, unless new work comes.

        Without a cursor, the store is not read. Raises BlockingIOError while a command crawls.
        """
        with locked(self._folder / _LOCK_FILE, wait=False):
            return self._repairing_damage(lambda: self._step(store, cursor))

    def run(self, store: Store, request: CrawlRequest) -> CrawlOutcome:
        with locked(self._folder / _LOCK_FILE):
            return self._repairing_damage(lambda: self._run(store, request))

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._catalogue.close()

    def _step(self, store: Store, cursor: Cursor | None) -> float:
        self._prepare(store, cursor)
        self._fetch(_ALL_WORK, STEP_SECONDS)
        waits = [self._plan_timer.seconds_left(), self._damage_timer.seconds_left()]
        waits.append(max(0, self._fetch_loop.sweeps.due - self._fetch_loop.now()))
        if self._has_unpublished_changes():
            waits.append(self._publish_timer.seconds_left())
        return min(*waits, self._seconds_until_fetch(_ALL_WORK))

    def _run(self, store: Store, request: CrawlRequest) -> CrawlOutcome:
        deadline = time.monotonic() + request.seconds
        kinds = _PRIORITY_WORK if request.names else _ALL_WORK
        self._prepare(store, store.revisions().get(self._site.name, {}))
        if request.full:
            self._catalogue.read_all_again()
            self._catalogue.set_fact(Fact.LOSSES, "")
            self._fetch_loop.learner.forget_failures()
        if not request.only_due:
            self._fetch_loop.stale_before = self._fetch_loop.now()
            self._plan()
        queue_named(self._fetch_loop, self._catalogue, request.names)
        while True:
            self._fetch(kinds, min(STEP_SECONDS, deadline - time.monotonic()))
            queue_unfetched(self._fetch_loop, self._catalogue, request.names)
            has_work = not self._is_blocked() and self._seconds_until_work(kinds) == 0
            pause = self._limiter.seconds_of_pause()
            if not has_work or time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
            self._prepare(store, store.revisions().get(self._site.name, {}))
        if self._fetch_loop.has_fetched or self._has_unpublished_changes():
            self._publish()
        if self._is_blocked() and self._catalogue.canary is not CanaryResult.CLOSED:
            return CrawlOutcome.BLOCKED
        return CrawlOutcome.OUT_OF_TIME if has_work else CrawlOutcome.DONE

    def _prepare(self, store: Store, cursor: Cursor | None) -> None:
        self._open()
        self._clock = read_clock()
        was_set_back = self._catalogue.follow_clock(self._clock)
        self._fetch_loop.set_clock(self._clock.wall)
        if self._damage_timer.is_due():
            with self._damage_timer.running():
                self._catalogue.check()
                self._publisher.check()
        has_new_unlinked = cursor is not None and self._count_views(store, cursor)
        is_plan_outdated = was_set_back or has_new_unlinked or not self._fetch_loop.is_planned
        is_sweep_due = self._fetch_loop.sweeps.start_if_due(self._fetch_loop.now())
        if is_plan_outdated or is_sweep_due or self._plan_timer.is_due():
            self._plan()
        if cursor is not None:
            self._read_log_hints(store, cursor)
        queue_shown(self._fetch_loop, self._catalogue, self._shown.take())
        self._catalogue.commit()

    def _open(self) -> None:
        if self._is_open and not self._has_another_process_crawled():
            return
        self.close()
        site = self._site
        self._publisher = Publisher(self._snapshots, site)
        catalogue = self._catalogue = open_catalogue(self._folder, site, self._publisher.latest)
        self._is_open = True
        naming = repr((site.pages, self._settings.mount, sorted(site.host_names)))
        settings = f"{naming} {site.crawl.max_pages}"
        if catalogue.fact(Fact.SETTINGS) != settings:
            catalogue.read_all_again()
            catalogue.set_fact(Fact.SETTINGS, settings)
        self._fetch_loop = FetchLoop(self._settings, site, catalogue, self._limiter)
        self._store_position = catalogue.fact(Fact.STORE_POSITION)
        self._views_counted_at = None

    def _has_another_process_crawled(self) -> bool:
        """On this server, or elsewhere in a farm."""
        if self._catalogue.is_stale():
            return True
        newest = self._snapshots.latest_manifest()
        return newest is not None and newest.id != self._catalogue.fact(Fact.SNAPSHOT_ID)

    def _count_views(self, store: Store, cursor: Cursor) -> bool:
        """If that is due. Returns whether the unlinked pages have changed."""
        is_due = self._views_counted_at is None or self._view_count_timer.is_due()
        if not is_due or cursor == self._views_counted_at:
            return False
        fetch_loop = self._fetch_loop
        unlinked_before = set(fetch_loop.unlinked)
        # Leases must be renewed whatever happens to the store, whose faults `status` reports.
        with self._view_count_timer.running(), suppress(StoreError):
            fetch_loop.views = recent_views(store, self._site, cursor)
            self._views_counted_at = cursor
            if self._site.pages.unlinked:
                fetch_loop.unlinked = well_visited(store, self._settings, self._site, cursor)
        return set(fetch_loop.unlinked) != unlinked_before

    def _read_log_hints(self, store: Store, cursor: Cursor) -> None:
        position = position_of(cursor)
        if position == self._store_position:
            return
        with self._hint_timer.running(), suppress(StoreError):
            if self._store_position:  # A new catalogue has no pages for old events to be about.
                hints = read_log_hints(store, self._site, self._store_position, cursor)
                queue_log_hints(self._fetch_loop, self._catalogue, hints)
            self._store_position = position
            self._catalogue.set_fact(Fact.STORE_POSITION, position)

    def _plan(self) -> None:
        with self._plan_timer.running():
            self._fetch_loop.plan()

    def _fetch(self, kinds: frozenset[WorkKind], seconds: float) -> None:
        if self._seconds_until_fetch(kinds) == 0:
            failure = ""
            try:
                self._fetch_loop.run(self._with_room_for(kinds), seconds)
            except FetchError as error:
                failure = f"the site cannot be crawled: {error}"
            self._catalogue.set_fact(Fact.SITE_FAILURE, failure)
            self._schedule_retry()
        if self._has_site_failed():
            self._fetch_loop.withdraw_unchecked()
        self._catalogue.commit()
        is_routine_due = self._publish_timer.is_due() and self._has_unpublished_changes()
        if self._fetch_loop.has_withdrawn or is_routine_due:
            self._publish()

    def _with_room_for(self, kinds: frozenset[WorkKind]) -> frozenset[WorkKind]:
        """On a full disk, only the checks that may withdraw a page are made."""
        return kinds if has_room(self._folder) else _PRIORITY_WORK

    def _has_site_failed(self) -> bool:
        return bool(self._catalogue.fact(Fact.SITE_FAILURE))

    def _is_blocked(self) -> bool:
        return self._has_site_failed() or not self._catalogue.may_fetch

    def _seconds_until_work(self, kinds: frozenset[WorkKind]) -> float:
        return self._fetch_loop.seconds_until_work(self._with_room_for(kinds))

    def _seconds_until_fetch(self, kinds: frozenset[WorkKind]) -> float:
        until_retry = max(0, self._retry_at - time.monotonic())
        if self._is_blocked():
            return until_retry
        until_work = max(self._seconds_until_work(kinds), self._limiter.seconds_of_pause())
        if self._catalogue.canary is CanaryResult.ANONYMOUS:
            return until_work
        return min(until_work, until_retry)  # The canary may pass by then.

    def _schedule_retry(self) -> None:
        doubled = max(_FIRST_RETRY, 2 * self._retry_delay)
        if self._has_site_failed():
            self._retry_delay = min(doubled, _LONGEST_RETRY)
        elif self._catalogue.canary is not CanaryResult.ANONYMOUS:
            self._retry_delay = min(doubled, _LONGEST_CANARY_RETRY)
        else:
            self._retry_delay = 0
        self._retry_at = time.monotonic() + self._retry_delay

    def _problem(self) -> Problem | None:
        if not has_room(self._folder):
            return DISK_IS_FULL
        if self._fetch_loop.schedule.seconds_behind(self._fetch_loop.now()) > MINUTE:
            return _FALLEN_BEHIND
        return None

    def _has_unpublished_changes(self) -> bool:
        is_behind = self._publisher.is_behind(self._catalogue, self._problem())
        return is_behind or self._fetch_loop.has_renewed

    def _publish(self) -> None:
        fetch_loop = self._fetch_loop
        with self._publish_timer.running():
            self._plan()  # Pages may have come into reach, or gone out of it.
            clicks = fetch_loop.schedule.clicks
            outdated = find_outdated(self._catalogue, clicks, fetch_loop.now())
            with self._publish_timer.paused():
                summarise_outdated(self._catalogue, outdated)
            progress = Progress(clicks, fetch_loop.rules, fetch_loop.has_trials)
            self._publisher.publish(self._catalogue, progress, self._clock, self._problem())
        fetch_loop.has_fetched = fetch_loop.has_withdrawn = fetch_loop.has_renewed = False

    def _repairing_damage(self, work: Callable[[], T]) -> T:
        """A damaged catalogue is made again from the snapshot, and failing that from nothing."""
        for use_snapshot in (True, False):
            try:
                return self._closing_on_error(work)
            except sqlite3.DatabaseError as error:
                log.warning("%s: the catalogue is made again: %s", self._site.name, error)
                latest = Publisher(self._snapshots, self._site).latest
                rebuild_catalogue(self._folder, latest, use_snapshot)
        return self._closing_on_error(work)

    def _closing_on_error(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except BaseException as error:
            self.close()  # What is in memory may be ahead of the file.
            if isinstance(error, sqlite3.Error) and not is_damage(error):
                raise StoreError(f"{self._folder}: {error}") from None
            raise
