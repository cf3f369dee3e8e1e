"""The service's crawlers. Each step runs in a thread, so that no site waits for another."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from ..backend import Coordinator, open_store
from ..config import Settings, Site
from ..crawler.crawler import STEP_SECONDS, Crawler
from ..errors import AdaptiveError, StoreError
from ..sessions import Cursor
from ..snapshots.site import SiteSnapshots
from ..snapshots.storage import Stage
from ..snapshots.visibility import CLOSED
from ..store import Store

_TICK_SECONDS = 0.25
# The store is looked at this often even if no change to it is reported.
_BACKSTOP_SECONDS = 30
_RETRY_SECONDS = 10
_STOPPING_SECONDS = 2
# The sites share one Apache, so only a few are crawled at once. Those that have stalled take
# turns among themselves.
_MOST_AT_ONCE, _MOST_STALLED_AT_ONCE = 3, 1
_STALLED_AFTER = STEP_SECONDS + 3

log = logging.getLogger(__name__)


@dataclass
class _SiteState:
    site: Site
    crawler: Crawler
    due_at: float = 0.0
    rested_at: float = 0.0
    started_at: float = 0.0
    has_stalled: bool = False
    thread: threading.Thread | None = None
    problem: str | None = None

    @property
    def is_running(self) -> bool:
        return bool(self.thread and self.thread.is_alive())

    @property
    def is_stalled(self) -> bool:
        is_overdue = self.is_running and time.monotonic() > self.started_at + _STALLED_AFTER
        return self.has_stalled or is_overdue


class CrawlThreads:
    """`published` is called, from another thread, after each new site snapshot."""

    def __init__(
        self, settings: Settings, coordinator: Coordinator, published: Callable[[], None]
    ) -> None:
        self._settings, self._coordinator, self._published = settings, coordinator, published
        self._states = [
            _SiteState(site, Crawler(settings, site, is_service=True))
            for site in settings.sites.values()
            if site.enabled and site.origin
        ]
        self._stopped = threading.Event()
        self._cursors: Mapping[str, Cursor] | None = None
        self._look_at = 0.0

    def store_changed(self) -> None:
        self._look_at = min(self._look_at, time.monotonic() + _TICK_SECONDS)

    @contextmanager
    def running(self) -> Iterator[None]:
        dispatcher = threading.Thread(target=self._dispatch, name="crawlers", daemon=True)
        dispatcher.start()
        try:
            yield
        finally:
            self._stopped.set()
            dispatcher.join(_STOPPING_SECONDS)

    def _dispatch(self) -> None:
        with closing(open_store(self._settings)) as store:
            while self._states and not self._stopped.is_set():
                try:
                    if self._coordinator.is_leader:
                        self._look_at_store(store)
                        self._start_due_steps()
                except Exception:  # Without this thread, no page would be checked again.
                    log.exception("the crawlers cannot be started")
                    self._stopped.wait(_RETRY_SECONDS)
                self._stopped.wait(_TICK_SECONDS)
        for state in self._states:
            if state.thread:
                state.thread.join()
            state.crawler.close()

    def _look_at_store(self, store: Store) -> None:
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _BACKSTOP_SECONDS
            with suppress(StoreError):  # The miner reports it.
                self._cursors = store.revisions()

    def _start_due_steps(self) -> None:
        for state in sorted(self._states, key=lambda state: state.started_at):
            cursor = None if self._cursors is None else self._cursors.get(state.site.name, {})
            now = time.monotonic()
            if state.is_running or now < state.rested_at:
                continue
            if (now >= state.due_at or state.crawler.has_new_work(cursor)) and self._has_turn(
                state
            ):
                state.started_at = now
                state.thread = threading.Thread(
                    target=self._step, args=(state, cursor), name=state.site.name, daemon=True
                )
                state.thread.start()

    def _has_turn(self, state: _SiteState) -> bool:
        alike = sum(s.is_running and s.is_stalled == state.is_stalled for s in self._states)
        return alike < (_MOST_STALLED_AT_ONCE if state.is_stalled else _MOST_AT_ONCE)

    def _step(self, state: _SiteState, cursor: Cursor | None) -> None:
        snapshots = SiteSnapshots(self._settings.site_dir(state.site.name))
        before, wait, rest = snapshots.stamp(), 0.0, 0.0
        try:
            with (
                closing(open_store(self._settings)) as store,
                self._coordinator.turn(state.site, Stage.CRAWLER, wait=False),
            ):
                wait = state.crawler.step(store, cursor)
        except BlockingIOError:  # Somebody is crawling by hand.
            rest = 1
        except Exception as error:  # One site's trouble must not stop the others.
            is_known = isinstance(error, AdaptiveError | OSError)
            log.error("%s: %s", state.site.name, error, exc_info=not is_known)
            rest = _RETRY_SECONDS
        now = time.monotonic()
        state.due_at, state.rested_at = now + wait, now + rest
        state.has_stalled = now > state.started_at + _STALLED_AFTER
        if snapshots.stamp() != before:
            self._report(state, snapshots)
            self._published()

    def _report(self, state: _SiteState, snapshots: SiteSnapshots) -> None:
        manifest = snapshots.latest_manifest()
        problem = manifest.problem if manifest else None
        if problem not in (None, CLOSED, state.problem):
            log.warning("Warning: %s: %a", state.site.name, problem)
        state.problem = problem
