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
from ..errors import StoreError, is_a_bug
from ..sessions import Cursor
from ..snapshots.site import SiteSnapshots
from ..snapshots.site_manifest import Problem, ProblemKind, SiteManifest
from ..snapshots.storage import Stage
from ..store import Store

_TICK_SECONDS = 0.25
# The store is read this often even if no change to it is reported.
_STORE_POLL_SECONDS = 30
_RETRY_SECONDS = 10
_BUSY_RETRY_SECONDS = 1
_STOPPING_SECONDS = 2
# The sites share one Apache, so only a few are crawled at once. Those that have stalled take
# turns among themselves.
_MOST_AT_ONCE = 3
_MOST_STALLED_AT_ONCE = 1
_STALLED_AFTER = STEP_SECONDS + 3

log = logging.getLogger(__name__)


@dataclass
class _SiteState:
    """due_at: when the next step is due. not_before: when new work may bring it forward."""

    site: Site
    crawler: Crawler
    due_at: float = 0.0
    not_before: float = 0.0
    started_at: float = 0.0
    last_step_stalled: bool = False
    thread: threading.Thread | None = None
    logged_problem: Problem | None = None

    @property
    def is_running(self) -> bool:
        return self.thread is not None and self.thread.is_alive()

    @property
    def is_stalled(self) -> bool:
        is_overdue = self.is_running and time.monotonic() > self.started_at + _STALLED_AFTER
        return self.last_step_stalled or is_overdue


class CrawlThreads:
    """`on_publish` is called, from another thread, after each new site snapshot."""

    def __init__(
        self, settings: Settings, coordinator: Coordinator, on_publish: Callable[[], None]
    ) -> None:
        self._settings = settings
        self._coordinator = coordinator
        self._on_publish = on_publish
        self._states = [
            _SiteState(site, Crawler(settings, site, is_service=True))
            for site in settings.enabled_sites()
            if site.origin
        ]
        self._stopped = threading.Event()
        self._cursors: Mapping[str, Cursor] | None = None
        self._read_store_at = 0.0

    def store_changed(self) -> None:
        self._read_store_at = min(self._read_store_at, time.monotonic() + _TICK_SECONDS)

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
                        self._read_cursors(store)
                        self._start_due_steps()
                except Exception:  # Without this thread, no page would be checked again.
                    log.exception("the crawlers cannot be started")
                    self._stopped.wait(_RETRY_SECONDS)
                self._stopped.wait(_TICK_SECONDS)
        for state in self._states:
            if state.thread:
                state.thread.join()
            state.crawler.close()

    def _read_cursors(self, store: Store) -> None:
        if time.monotonic() >= self._read_store_at:
            self._read_store_at = time.monotonic() + _STORE_POLL_SECONDS
            with suppress(StoreError):  # The miner reports it.
                self._cursors = store.revisions()

    def _start_due_steps(self) -> None:
        for state in sorted(self._states, key=lambda state: state.started_at):
            now = time.monotonic()
            if state.is_running or now < state.not_before:
                continue
            cursor = None
            if self._cursors is not None:
                cursor = self._cursors.get(state.site.name, {})
            is_due = now >= state.due_at or state.crawler.has_new_work(cursor)
            if is_due and self._has_free_slot(state):
                state.started_at = now
                state.thread = threading.Thread(
                    target=self._step, args=(state, cursor), name=state.site.name, daemon=True
                )
                state.thread.start()

    def _has_free_slot(self, state: _SiteState) -> bool:
        running = [other for other in self._states if other.is_running]
        stalled = sum(other.is_stalled for other in running)
        if state.is_stalled:
            return stalled < _MOST_STALLED_AT_ONCE
        return len(running) - stalled < _MOST_AT_ONCE

    def _step(self, state: _SiteState, cursor: Cursor | None) -> None:
        snapshots = SiteSnapshots(self._settings.site_dir(state.site.name))
        stamp_before = snapshots.stamp()
        until_due = until_retry = 0.0
        try:
            with (
                closing(open_store(self._settings)) as store,
                self._coordinator.turn(state.site, Stage.CRAWLER, wait=False),
            ):
                until_due = state.crawler.step(store, cursor)
        except BlockingIOError:  # A command is crawling this site.
            until_retry = _BUSY_RETRY_SECONDS
        except Exception as error:  # One site's trouble must not stop the others.
            log.error("%s: %s", state.site.name, error, exc_info=is_a_bug(error))
            until_retry = _RETRY_SECONDS
        now = time.monotonic()
        state.due_at = now + until_due
        state.not_before = now + until_retry
        state.last_step_stalled = now > state.started_at + _STALLED_AFTER
        if snapshots.stamp() != stamp_before:
            _log_new_problem(state, snapshots.latest_manifest())
            self._on_publish()


def _log_new_problem(state: _SiteState, manifest: SiteManifest | None) -> None:
    problem = manifest.problem if manifest else None
    if problem and problem.kind is not ProblemKind.CLOSED and problem != state.logged_problem:
        log.warning("Warning: %s: %a", state.site.name, problem.text)
    state.logged_problem = problem
