"""The crawler: a stage of its own, from the store and the site to the site snapshot.

It works in short steps. Each takes in the news, fetches what is due, and publishes if need be.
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
from ..snapshots.visibility import CLOSED
from ..store import Store
from ..store.database import is_damage
from ..system.clock import Moment, read_clock
from ..system.disk import has_room
from ..system.files import locked
from ..units import MINUTE
from .anonymous_client import CanaryResult
from .catalogue import Catalogue
from .catalogue_file import open_catalogue, rebuild_catalogue
from .fetch_loop import FetchLoop
from .log_hints import bookmark_of, read_log_hints, recent_views, well_visited
from .priority_checks import queue_log_hints, queue_named, queue_shown, queue_unfetched
from .publishing import DISK_IS_FULL, Publisher
from .rate_limit import RateLimiter, WorkKind
from .shown_pages import ShownPages
from .timer import Timer

T = TypeVar("T")

STEP_SECONDS = 5
_LOCK_FILE = "crawl.lock"

_FIRST_RETRY, _LAST_RETRY = 5, MINUTE
# A site that the canary shows to be closed or misconfigured is asked less often.
_LAST_CANARY_RETRY = 5 * MINUTE
FALLEN_BEHIND = (
    "pages that were just shown wait over a minute to be checked; raise crawl.share, or lower "
    "any Crawl-delay in robots.txt"
)

log = logging.getLogger(__name__)


class CrawlOutcome(Enum):
    """How a crawl by hand has ended."""

    DONE = auto()
    OUT_OF_TIME = auto()
    BLOCKED = auto()  # The site is down, or the crawl cannot pass for a stranger.


@dataclass(frozen=True)
class CrawlRequest:
    """A crawl by hand, of every page unless it says otherwise.

    names: only these pages, and those that their changes lead to.
    only_due: only the pages whose turn has come.
    full: read each page again, even if the site says that it has not changed.
    """

    seconds: float
    names: Collection[str] = ()
    only_due: bool = False
    full: bool = False


class Crawler:
    """One site's, under one version of the settings. It keeps the catalogue in memory."""

    _catalogue: Catalogue
    _fetch_loop: FetchLoop
    _publisher: Publisher
    _clock: Moment
    _counted: Cursor | None

    def __init__(self, settings: Settings, site: Site, is_service: bool) -> None:
        self._settings, self._site = settings, site
        self._folder = settings.site_dir(site.name)
        self._snapshots, self._shown = SiteSnapshots(self._folder), ShownPages(self._folder)
        self._limiter = RateLimiter(site.crawl if is_service else None)
        self._is_open, self._bookmark = False, ""
        self._retry = self._retry_at = 0.0
        self._reading_hints, self._counting = Timer(1, rest=20), Timer(5, rest=200)
        self._planning = Timer(min(MINUTE, site.crawl.recheck / 2), rest=100)
        self._publishing, self._checking = Timer(STEP_SECONDS, rest=10), Timer(30, rest=200)

    def has_new_work(self, cursor: Cursor | None) -> bool:
        is_unread = cursor is not None and bookmark_of(cursor) != self._bookmark
        return (is_unread and self._reading_hints.is_due()) or self._shown.are_waiting()

    def step(self, store: Store, cursor: Cursor | None) -> float:
        """For the service. Returns the seconds until there is more to do, barring news.

        Without a cursor, the store is not read. Raises BlockingIOError during a crawl by hand.
        """
        with locked(self._folder / _LOCK_FILE, wait=False):
            return self._repairing(lambda: self._service_step(store, cursor))

    def run(self, store: Store, task: CrawlRequest) -> CrawlOutcome:
        with locked(self._folder / _LOCK_FILE):
            return self._repairing(lambda: self._run(store, task))

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._catalogue.close()

    def _service_step(self, store: Store, cursor: Cursor | None) -> float:
        self._prepare(store, cursor)
        self._fetch(set(WorkKind), STEP_SECONDS)
        waits = [self._planning.seconds_left(), self._checking.seconds_left()]
        if self._has_unpublished_changes():
            waits.append(self._publishing.seconds_left())
        return min(*waits, self._seconds_until_fetch(set(WorkKind)))

    def _run(self, store: Store, task: CrawlRequest) -> CrawlOutcome:
        deadline = time.monotonic() + task.seconds
        kinds = {WorkKind.PRIORITY} if task.names else set(WorkKind)
        self._prepare(store, store.revisions().get(self._site.name, {}))
        if task.full:
            self._catalogue.read_all_again()
        if not task.only_due:
            self._fetch_loop.stale_before = self._fetch_loop.now()
            self._plan()
        queue_named(self._fetch_loop, self._catalogue, task.names)
        while True:
            self._fetch(kinds, min(STEP_SECONDS, deadline - time.monotonic()))
            queue_unfetched(self._fetch_loop, self._catalogue, task.names)
            has_work = not (
                self._is_blocked() or self._fetch_loop.seconds_until_work(self._only(kinds))
            )
            pause = self._limiter.seconds_of_pause()
            if not has_work or time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
            self._prepare(store, store.revisions().get(self._site.name, {}))
        if self._fetch_loop.has_fetched or self._has_unpublished_changes():
            self._publish()
        if self._is_blocked() and self._catalogue.facts.get("problem") != CLOSED:
            return CrawlOutcome.BLOCKED
        return CrawlOutcome.OUT_OF_TIME if has_work else CrawlOutcome.DONE

    def _prepare(self, store: Store, cursor: Cursor | None) -> None:
        self._open()
        self._clock = read_clock()
        was_set_back = self._catalogue.follow_clock(self._clock)
        self._fetch_loop.set_clock(self._clock.wall)
        if self._checking.is_due():
            with self._checking.running():
                self._catalogue.check()
                self._publisher.check()
        has_new_roots = False
        is_due = self._counted is None or self._counting.is_due()
        # Leases must be renewed whatever happens to the store, whose faults `status` reports.
        if cursor is not None and cursor != self._counted and is_due:
            with self._counting.running(), suppress(StoreError):
                has_new_roots = self._count_views(store, cursor)
        if (
            self._planning.is_due()
            or was_set_back
            or has_new_roots
            or not self._fetch_loop.is_planned
        ):
            self._plan()
        if cursor is not None and bookmark_of(cursor) != self._bookmark:
            with self._reading_hints.running(), suppress(StoreError):
                self._read_log_hints(store, cursor)
        queue_shown(self._fetch_loop, self._catalogue, self._shown.take())
        self._catalogue.commit()

    def _open(self) -> None:
        """Another process may have crawled meanwhile, here or elsewhere in a farm."""
        if self._is_open and not self._catalogue.is_stale():
            newest = self._snapshots.latest_manifest()
            if newest is None or newest.id == self._catalogue.facts.get("snapshot"):
                return
        self.close()
        site, self._publisher = self._site, Publisher(self._snapshots, self._site)
        catalogue = self._catalogue = open_catalogue(self._folder, site, self._publisher.latest)
        self._is_open = True
        naming = repr((site.pages, self._settings.mount, sorted(site.host_names)))
        if catalogue.facts.get("settings") != (settings := f"{naming} {site.crawl.max_pages}"):
            catalogue.read_all_again()
            catalogue.set_fact("settings", settings)
        self._fetch_loop = FetchLoop(self._settings, site, catalogue, self._limiter)
        self._bookmark, self._counted = catalogue.facts.get("bookmark", ""), None

    def _count_views(self, store: Store, cursor: Cursor) -> bool:
        """Returns whether the unlinked pages have changed."""
        fetch_loop, before = self._fetch_loop, self._fetch_loop.unlinked
        fetch_loop.views, self._counted = recent_views(store, self._site, cursor), cursor
        if self._site.pages.unlinked:
            fetch_loop.unlinked = well_visited(store, self._settings, self._site, cursor)
        return set(fetch_loop.unlinked) != set(before)

    def _read_log_hints(self, store: Store, cursor: Cursor) -> None:
        """To a new catalogue, nothing in the store is news."""
        if self._bookmark:
            hints = read_log_hints(store, self._site, self._bookmark, cursor)
            queue_log_hints(self._fetch_loop, self._catalogue, hints)
        self._bookmark = bookmark_of(cursor)
        self._catalogue.set_fact("bookmark", self._bookmark)

    def _plan(self) -> None:
        with self._planning.running():
            self._fetch_loop.plan()

    def _fetch(self, kinds: set[WorkKind], seconds: float) -> None:
        if not self._seconds_until_fetch(kinds):
            try:
                self._fetch_loop.run(self._only(kinds), seconds)
                self._catalogue.set_fact("failure", "")
            except FetchError as error:
                self._catalogue.set_fact("failure", f"the site cannot be crawled: {error}")
            self._schedule_retry()
        if self._catalogue.facts.get("failure"):
            self._fetch_loop.withdraw_doubted()
        self._catalogue.commit()
        if self._fetch_loop.has_withdrawn or (
            self._publishing.is_due() and self._has_unpublished_changes()
        ):
            self._publish()

    def _only(self, kinds: set[WorkKind]) -> set[WorkKind]:
        return kinds if has_room(self._folder) else {WorkKind.PRIORITY}

    def _is_blocked(self) -> bool:
        facts = self._catalogue.facts
        return (
            bool(facts.get("failure"))
            or facts.get("proof", CanaryResult.FAILED) == CanaryResult.FAILED
        )

    def _seconds_until_fetch(self, kinds: set[WorkKind]) -> float:
        until_retry = max(0, self._retry_at - time.monotonic())
        if self._is_blocked():
            return until_retry
        until_work = self._fetch_loop.seconds_until_work(self._only(kinds))
        until_work = max(until_work, self._limiter.seconds_of_pause())
        is_proven = self._catalogue.facts["proof"] == CanaryResult.ANONYMOUS
        return until_work if is_proven else min(until_work, until_retry)

    def _schedule_retry(self) -> None:
        facts = self._catalogue.facts
        if facts["failure"] or facts["proof"] != CanaryResult.ANONYMOUS:
            last = _LAST_RETRY if facts["failure"] else _LAST_CANARY_RETRY
            self._retry = min(max(_FIRST_RETRY, 2 * self._retry), last)
        else:
            self._retry = 0
        self._retry_at = time.monotonic() + self._retry

    def _problem(self) -> str | None:
        if not has_room(self._folder):
            return DISK_IS_FULL
        is_behind = self._fetch_loop.schedule.seconds_behind(self._fetch_loop.now()) > MINUTE
        return FALLEN_BEHIND if is_behind else None

    def _has_unpublished_changes(self) -> bool:
        is_behind = self._publisher.is_behind(self._catalogue, self._problem())
        return is_behind or self._fetch_loop.has_renewed

    def _publish(self) -> None:
        fetch_loop = self._fetch_loop
        with self._publishing.running():
            self._plan()  # Pages may have come into reach, or gone out of it.
            clicks = fetch_loop.schedule.clicks
            self._publisher.publish(self._catalogue, clicks, self._clock, self._problem())
        fetch_loop.has_withdrawn = fetch_loop.has_renewed = fetch_loop.has_fetched = False

    def _repairing(self, work: Callable[[], T]) -> T:
        """A damaged catalogue is made again from the snapshot, and failing that from nothing."""
        for use_snapshot in (True, False):
            try:
                return self._guarded(work)
            except sqlite3.DatabaseError as error:
                log.warning("%s: the catalogue is made again: %s", self._site.name, error)
                latest = Publisher(self._snapshots, self._site).latest
                rebuild_catalogue(self._folder, latest, use_snapshot)
        return self._guarded(work)

    def _guarded(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except BaseException as error:
            self.close()  # What is in memory may be ahead of the file.
            if isinstance(error, sqlite3.Error) and not is_damage(error):
                raise StoreError(f"{self._folder}: {error}") from None
            raise
