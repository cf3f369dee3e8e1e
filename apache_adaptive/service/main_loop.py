"""The service's main loop: it starts the crawlers, and mines when the store or a site changes."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from ..backend import Coordinator, backend_of
from ..config import LiveSettings, Settings, Site
from ..errors import AdaptiveError, is_a_bug
from ..mining.miner import MiningOptions, MiningResult, mine
from ..pipe.status import resume_stopped_consumers
from ..snapshots.site import SiteSnapshots
from ..snapshots.storage import Stage
from ..store import Store
from ..units import MINUTE
from .crawl_threads import CrawlThreads
from .housekeeping import do_housekeeping

# After a change, more changes may gather for this long.
_GATHER_SECONDS = 1
# A site is left alone for this many times as long as its last run took, and at least this long.
_REST_FACTOR = 4
_LEAST_REST_SECONDS = 2
# The timer for expiry, and for a change that was missed.
_HOUSEKEEPING_SECONDS = 5 * MINUTE
_STORE_RETRY_SECONDS = 10
_SITE_RETRY_SECONDS = 30
_SETTINGS_POLL_SECONDS = 2

log = logging.getLogger(__name__)


@dataclass
class _SiteState:
    """
    inputs: what the last run saw. due_at: when the next is due if they stay the same.
    not_before: when it is due if they change.
    """

    inputs: object = None
    due_at: float = 0.0
    not_before: float = 0.0


class Service:
    def __init__(
        self, settings: LiveSettings, on_publish: Callable[[MiningResult], None], keep_expired: bool
    ) -> None:
        self._settings = settings
        self._on_publish = on_publish
        self._keep_expired = keep_expired
        self._changed = threading.Event()
        self._states: dict[str, _SiteState] = {}
        self._housekeeping_at = 0.0

    def run(self) -> None:
        """Runs until the process is interrupted."""
        state_dir = self._settings.get().state_dir
        threading.Thread(target=resume_stopped_consumers, args=[state_dir], daemon=True).start()
        while True:
            settings = self._settings.get()
            backend = backend_of(settings)
            with (
                closing(backend.open_store()) as store,
                backend.open_coordinator(on_lead_change=self._changed.set) as coordinator,
            ):
                self._serve(settings, store, coordinator)

    def _serve(self, settings: Settings, store: Store, coordinator: Coordinator) -> None:
        """Until the settings change."""
        crawlers = CrawlThreads(settings, coordinator, on_publish=self._changed.set)

        def store_changed() -> None:
            crawlers.store_changed()
            self._changed.set()

        with store.watching(store_changed), crawlers.running():
            while self._settings.get() is settings:
                self._changed.clear()
                if coordinator.is_leader:
                    wake_at = self._lead(settings, store, coordinator)
                else:
                    wake_at = self._stand_by(settings, store)
                self._wait_for_change(wake_at, settings)

    def _wait_for_change(self, until: float, settings: Settings) -> None:
        while time.monotonic() < until and self._settings.get() is settings:
            if self._changed.wait(min(_SETTINGS_POLL_SECONDS, until - time.monotonic())):
                time.sleep(_GATHER_SECONDS)
                return

    def _stand_by(self, settings: Settings, store: Store) -> float:
        """The coordinator fetches the leader's snapshots. Returns when to wake."""
        with suppress(AdaptiveError):  # The coordinator reports a database that is away.
            self._do_housekeeping(settings, store, is_leader=False)
        # If this server comes to lead, everything is due at once.
        self._states.clear()
        self._housekeeping_at = 0
        return time.monotonic() + _HOUSEKEEPING_SECONDS

    def _lead(self, settings: Settings, store: Store, coordinator: Coordinator) -> float:
        """Mines the sites that are due. Returns when to wake."""
        try:
            self._do_housekeeping(settings, store, is_leader=True)
            cursors = store.revisions()
        except AdaptiveError as error:
            log.error("%s", error)
            return time.monotonic() + _STORE_RETRY_SECONDS
        wake_at = self._housekeeping_at
        for site in settings.sites_in_use(cursors):
            state = self._states.setdefault(site.name, _SiteState())
            site_stamp = SiteSnapshots(settings.site_dir(site.name)).stamp()
            if state.inputs != (cursors.get(site.name, {}), site_stamp, site):
                state.due_at = min(state.due_at, state.not_before)
            if time.monotonic() >= state.due_at:
                result = self._mine(settings, site, store, coordinator)
                if result:
                    state.inputs = (result.cursor, site_stamp, site)
            wake_at = min(wake_at, state.due_at)
        return wake_at

    def _mine(
        self, settings: Settings, site: Site, store: Store, coordinator: Coordinator
    ) -> MiningResult | None:
        """Also sets when the site is next due. Returns None after a failure."""
        state = self._states[site.name]
        started = time.monotonic()
        cpu_before = time.thread_time()
        try:
            with coordinator.turn(site, Stage.MINER):
                result = mine(settings, site, store, MiningOptions(only_if_changed=True))
        except Exception as error:  # One site's trouble must not stop the others.
            log.error("%s: %s", site.name, error, exc_info=is_a_bug(error))
            state.due_at = state.not_before = time.monotonic() + _SITE_RETRY_SECONDS
            return None
        if result.published:
            self._on_publish(result)
        # With many busy sites each rests longer, so that together they stay within one share.
        busy_sites = 1 + sum(other.not_before > started for other in self._states.values())
        rest = (time.thread_time() - cpu_before) * _REST_FACTOR * busy_sites
        state.not_before = time.monotonic() + max(_LEAST_REST_SECONDS, rest)
        state.due_at = state.not_before + _HOUSEKEEPING_SECONDS
        return result

    def _do_housekeeping(self, settings: Settings, store: Store, is_leader: bool) -> None:
        if time.monotonic() >= self._housekeeping_at:
            self._housekeeping_at = time.monotonic() + _HOUSEKEEPING_SECONDS
            do_housekeeping(settings, store, is_leader, self._keep_expired)
