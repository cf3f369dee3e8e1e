"""The service: mine when the store changes, and keep house when it does not."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from ..config import LiveSettings, Settings, Site
from ..errors import AdaptiveError
from ..logs.vitals import expire_vitals
from ..sessions import Cursor
from ..store import DAY, SECOND, Store, now, open_store
from .miner import Outcome, Plan
from .posts import Post, open_post

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pace:
    """
    gather: after a change, how long to let more changes gather.
    rest: a site is left alone for this many times as long as its last run took.
    housekeeping: the timer for expiry, for rechecking pages, and for a missed change.
    """

    gather: float = 1.0
    rest: float = 4.0
    least_rest: float = 2.0
    housekeeping: float = 300.0
    retry: float = 10.0
    crawl_slice: float = 10.0
    expire: bool = True


@dataclass
class _Progress:
    cursor: Cursor | None = None
    site: Site | None = None
    rested_at: float = 0.0
    due_at: float = 0.0
    crawl_allowance: float = 0.0
    renewed_at: float = float("-inf")
    retry: float = 0.0


def sites_to_mine(settings: Settings, store: Store) -> list[Site]:
    names = settings.sites or store.revisions()
    return [site for site in map(settings.site, sorted(names)) if site.enabled]


class Watcher:
    def __init__(
        self, settings: LiveSettings, pace: Pace, report: Callable[[Outcome], None]
    ) -> None:
        self._settings, self._pace, self._report = settings, pace, report
        self._changed = threading.Event()
        self._progress: dict[str, _Progress] = {}
        self._expire_at = 0.0

    def run(self) -> None:
        """Runs until the process is interrupted."""
        while True:
            settings = self._settings.get()
            with (
                closing(open_store(settings)) as store,
                store.watching(self._changed.set),
                open_post(settings, self._changed.set) as post,
            ):
                while self._settings.get() is settings:
                    self._changed.clear()
                    until = (
                        self._pass(settings, store, post) if post.leads else self._idle(settings)
                    )
                    self._wait(until, settings)

    def _wait(self, until: float, settings: Settings) -> None:
        while time.monotonic() < until and self._settings.get() is settings:
            if self._changed.wait(min(2, until - time.monotonic())):
                time.sleep(self._pace.gather)
                return

    def _idle(self, settings: Settings) -> float:
        """A standby's post does its work. On taking over, every site is due."""
        self._progress.clear()
        self._expire_vitals(settings)
        return time.monotonic() + self._pace.housekeeping

    def _pass(self, settings: Settings, store: Store, post: Post) -> float:
        """Mines the sites that are due. Returns when to look again."""
        try:
            self._expire(settings, store)
            cursors = store.revisions()
            looks = [
                self._attend(post, site, store, cursors.get(site.name, {}))
                for site in sites_to_mine(settings, store)
            ]
        except AdaptiveError as error:
            log.error("%s", error)
            return time.monotonic() + self._pace.retry
        return min([*looks, self._expire_at])

    def _attend(self, post: Post, site: Site, store: Store, cursor: Cursor) -> float:
        pace, progress = self._pace, self._progress.setdefault(site.name, _Progress())
        if (cursor, site) != (progress.cursor, progress.site):
            progress.due_at = min(progress.due_at, progress.rested_at)
        if (started := time.monotonic()) < progress.due_at:
            return progress.due_at
        if started >= progress.renewed_at + site.crawl.recheck:
            progress.crawl_allowance, progress.renewed_at = site.crawl.budget, started
        worked = time.process_time()
        try:
            plan = Plan(max(0, min(pace.crawl_slice, progress.crawl_allowance)), routine=True)
            outcome = post.mine(site, store, cursor, plan)
        except Exception as error:  # One site's trouble must not stop the others.
            log.error(
                "%s: %s", site.name, error, exc_info=not isinstance(error, AdaptiveError | OSError)
            )
            progress.due_at = progress.rested_at = time.monotonic() + 3 * pace.retry
            return progress.due_at
        if outcome.published:
            self._report(outcome)
        # With many sites, each rests longer, so that together they stay within the same share.
        busy = sum(other.rested_at > started for other in self._progress.values()) + 1
        rest = max(pace.least_rest, (time.process_time() - worked) * pace.rest * busy)
        progress.retry = max(pace.retry, 2 * progress.retry) if outcome.manifest.problem else 0
        idle = min(progress.retry or pace.housekeeping, pace.housekeeping, site.crawl.recheck)
        progress.retry = min(progress.retry, pace.housekeeping)
        progress.crawl_allowance -= outcome.crawl_seconds
        goes_on = outcome.crawl_unfinished and progress.crawl_allowance > 0
        progress.cursor, progress.site = cursor, site
        progress.rested_at = time.monotonic() + rest
        progress.due_at = progress.rested_at + (0 if goes_on else idle)
        return progress.due_at

    def _expire(self, settings: Settings, store: Store) -> None:
        if time.monotonic() >= self._expire_at:
            self._expire_at = time.monotonic() + self._pace.housekeeping
            if self._pace.expire:
                store.expire((now() - settings.sessions.retention * SECOND) // DAY)
            self._expire_vitals(settings)

    def _expire_vitals(self, settings: Settings) -> None:
        if self._pace.expire:
            expire_vitals(settings.state_dir, time.time() - settings.sessions.retention)
