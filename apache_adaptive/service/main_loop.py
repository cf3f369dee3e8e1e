"""The service: crawl, mine when the store or the site changes, and keep house."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from ..backend import Coordinator, backend_of, open_store
from ..config import LiveSettings, Settings, Site
from ..errors import AdaptiveError
from ..logs.opt_outs import expire_opt_outs
from ..mining.miner import MiningOptions, MiningResult, mine
from ..mining.trusted_clock import record_trusted_time
from ..pipe.status import expire_pipe_statuses, resume_stopped_consumers
from ..sessions import Cursor
from ..snapshots.site import SiteSnapshots
from ..snapshots.storage import Stage
from ..store import Store
from ..units import DAY_US, SECOND_US, now_us
from .crawl_threads import CrawlThreads

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timing:
    """
    gather: after a change, how long to let more changes gather.
    rest: a site is left alone for this many times as long as its last run took.
    housekeeping: the timer for expiry, and for a missed change.
    """

    gather: float = 1.0
    rest: float = 4.0
    least_rest: float = 2.0
    housekeeping: float = 300.0
    retry: float = 10.0
    expire: bool = True


@dataclass
class _Progress:
    inputs: object = None
    rested_at: float = 0.0
    due_at: float = 0.0


def sites_to_mine(settings: Settings, store: Store) -> list[Site]:
    names = settings.sites or store.revisions()
    return [site for site in map(settings.site, sorted(names)) if site.enabled]


class Service:
    def __init__(
        self, settings: LiveSettings, pace: Timing, report: Callable[[MiningResult], None]
    ) -> None:
        self._settings, self._pace, self._report = settings, pace, report
        self._changed = threading.Event()
        self._progress: dict[str, _Progress] = {}
        self._housekeeping_at = 0.0

    def run(self) -> None:
        """Runs until the process is interrupted."""
        state_dir = self._settings.get().state_dir
        threading.Thread(target=resume_stopped_consumers, args=[state_dir], daemon=True).start()
        while True:
            settings = self._settings.get()
            with (
                closing(open_store(settings)) as store,
                backend_of(settings).open_coordinator(self._changed.set) as coordinator,
            ):
                self._serve(settings, store, coordinator)

    def _serve(self, settings: Settings, store: Store, coordinator: Coordinator) -> None:
        """Until the settings change."""
        crawlers = CrawlThreads(settings, coordinator, self._changed.set)

        def store_changed() -> None:
            crawlers.store_changed()
            self._changed.set()

        with store.watching(store_changed), crawlers.running():
            while self._settings.get() is settings:
                self._changed.clear()
                until = (
                    self._pass(settings, store, coordinator)
                    if coordinator.is_leader
                    else self._idle(settings, store)
                )
                self._wait(until, settings)

    def _wait(self, until: float, settings: Settings) -> None:
        while time.monotonic() < until and self._settings.get() is settings:
            if self._changed.wait(min(2, until - time.monotonic())):
                time.sleep(self._pace.gather)
                return

    def _idle(self, settings: Settings, store: Store) -> float:
        """A standby's post does its work. On taking over, every site is due."""
        self._progress.clear()
        with suppress(AdaptiveError):  # The post reports a database that is away.
            self._do_housekeeping(settings, store, leads=False)
        self._housekeeping_at = 0
        return time.monotonic() + self._pace.housekeeping

    def _pass(self, settings: Settings, store: Store, coordinator: Coordinator) -> float:
        """Mines the sites that are due. Returns when to look again."""
        try:
            self._do_housekeeping(settings, store, leads=True)
            cursors = store.revisions()
            looks = [
                self._attend(settings, coordinator, site, store, cursors.get(site.name, {}))
                for site in sites_to_mine(settings, store)
            ]
        except AdaptiveError as error:
            log.error("%s", error)
            return time.monotonic() + self._pace.retry
        return min([*looks, self._housekeeping_at])

    def _attend(
        self, settings: Settings, coordinator: Coordinator, site: Site, store: Store, cursor: Cursor
    ) -> float:
        pace, progress = self._pace, self._progress.setdefault(site.name, _Progress())
        crawled = SiteSnapshots(settings.site_dir(site.name)).stamp()
        if (cursor, crawled, site) != progress.inputs:
            progress.due_at = min(progress.due_at, progress.rested_at)
        if (started := time.monotonic()) < progress.due_at:
            return progress.due_at
        worked = time.thread_time()
        try:
            with coordinator.turn(site, Stage.MINER):
                outcome = mine(settings, site, store, MiningOptions(only_if_changed=True))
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
        rest = max(pace.least_rest, (time.thread_time() - worked) * pace.rest * busy)
        progress.inputs = outcome.cursor, crawled, site
        progress.rested_at = time.monotonic() + rest
        progress.due_at = progress.rested_at + pace.housekeeping
        return progress.due_at

    def _do_housekeeping(self, settings: Settings, store: Store, leads: bool) -> None:
        if time.monotonic() < self._housekeeping_at:
            return
        self._housekeeping_at = time.monotonic() + self._pace.housekeeping
        doubted_seconds = max(0, time.time() - record_trusted_time(settings.state_dir, store))
        kept_seconds = settings.sessions.retention + doubted_seconds
        if self._pace.expire:
            before = int(now_us() - kept_seconds * SECOND_US) // DAY_US
            expire_pipe_statuses(settings.state_dir, time.time() - kept_seconds)
            if leads:
                store.expire(before)
            expire_opt_outs(settings.state_dir, before)
        store.check()  # After expiry, which must free a full disk even if this fails.
