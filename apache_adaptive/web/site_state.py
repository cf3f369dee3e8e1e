"""What the handler holds for one site, and how it follows new snapshots."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from ..config import Settings, Site
from ..crawler.recently_shown_pages import ShownPages
from ..errors import SnapshotError
from ..ranking.recommender import Recommender
from ..snapshots.site import SiteSnapshots
from ..snapshots.storage import SnapshotStorage
from ..snapshots.usage import UsageSnapshots
from ..snapshots.visibility import LEASE_HOURS, Visibility
from .history import VisitorHistories
from .theme import Theme

if TYPE_CHECKING:
    from ..search.external_engine import ExternalEngine
    from ..search.searcher import Searcher

T = TypeVar("T")

# Templates and leases are looked at this often. A new snapshot is noticed by the next request.
_POLL_SECONDS = 0.05
# From this size, loading a snapshot takes long enough to be worth a thread.
_MANY_PAGES = 10_000
# What was up to date this recently may still be served while a new snapshot loads.
_FRESH_SECONDS = 1
_ALL_LAPSED = (
    f"no page has been confirmed public in the last {LEASE_HOURS} hours, so none is shown; "
    "see `apache-adaptive status`"
)

log = logging.getLogger(__name__)


class _Latest(Generic[T]):
    """One kind of snapshot, which is read again only when there is a new one."""

    def __init__(self, storage: SnapshotStorage, read: Callable[[], T]) -> None:
        self.stamp = storage.stamp
        self._storage = storage
        self._read = read
        self._loaded: object = object()  # Unlike any folder, and unlike there being none.
        self._snapshot: T | None = None

    def get(self) -> T | None:
        folder = self._storage.newest_folder()
        newest = (folder, folder.stat().st_mtime_ns) if folder else None
        if newest != self._loaded:
            try:
                self._snapshot = self._read()
            except SnapshotError as error:
                self._snapshot = None
                if folder:
                    log.error("%s", error)
            self._loaded = newest
        return self._snapshot


class ServedSite:
    """`recommender` is None until some page may be shown, and the miner knows of the crawl."""

    def __init__(self, settings: Settings, site: Site, histories: VisitorHistories) -> None:
        self.settings = settings
        self.site = site
        self.histories = histories
        self.theme = Theme(settings, site)
        self.visibility = Visibility(None, site, settings.mount)
        self.recommender: Recommender | None = None
        self._searcher: Searcher | None = None
        folder = settings.site_dir(site.name)
        usage, crawled = UsageSnapshots(folder), SiteSnapshots(folder)
        self._usage = _Latest(usage, usage.latest)
        self._crawled = _Latest(crawled, crawled.latest)
        self._shown = ShownPages(folder)
        self._last_decision = self.visibility
        self._loading = threading.Lock()
        self._next_poll = 0.0
        self._stamps = (0, 0)

    @property
    def is_closed(self) -> bool:
        snapshot = self.visibility.snapshot
        return snapshot is not None and snapshot.manifest.closed

    @property
    def searcher(self) -> "Searcher":
        from ..search.searcher import Searcher  # Only the search process needs scipy.

        # Another thread may replace these at any time.
        searcher, visibility, recommender = self._searcher, self.visibility, self.recommender
        usage = recommender.snapshot if recommender else None
        if searcher is None or searcher.visibility is not visibility or searcher.usage is not usage:
            searcher = self._searcher = Searcher(self.site, visibility, usage, self._engine)
        return searcher

    @cached_property
    def _engine(self) -> "ExternalEngine | None":
        """It outlasts snapshots, and so does its cache."""
        from ..search.searcher import external_engine_of

        return external_engine_of(self.site)

    def note_shown(self, names: Iterable[str]) -> None:
        """The crawler then checks that they are still public."""
        self._shown.note(names)

    def refresh(self) -> None:
        """While requests keep coming, one thread loads and the others go on with what is in hand.

        After a quiet spell they all wait, as that may list a page which has long been private.
        """
        now = time.monotonic()
        if now < self._next_poll and self._current_stamps() == self._stamps:
            return
        is_fresh = self.recommender is not None and now < self._next_poll + _FRESH_SECONDS
        if not self._loading.acquire(blocking=not is_fresh):
            return
        if is_fresh and len(self.visibility.pages.names) >= _MANY_PAGES:
            with suppress(RuntimeError):  # No thread is to be had.
                threading.Thread(target=self._catch_up, name="snapshot", daemon=False).start()
                return
        self._catch_up()

    def _current_stamps(self) -> tuple[int, int]:
        return self._crawled.stamp(), self._usage.stamp()

    def _catch_up(self) -> None:
        """Releases the lock that `refresh` has taken."""
        try:
            self._stamps = self._current_stamps()
            self._follow_snapshots()
            if self.theme.is_outdated():
                self.theme = Theme(self.settings, self.site)
        except OSError as error:
            log.error("%s", error)
            self.recommender = None
            self.visibility = Visibility(None, self.site, self.settings.mount)
        finally:
            self._next_poll = time.monotonic()
            if self.recommender:
                self._next_poll += _POLL_SECONDS
            self._loading.release()

    def _follow_snapshots(self) -> None:
        visibility = self._current_visibility()
        usage = self._usage.get()
        current = self.recommender
        if current and current.snapshot is usage and current.visibility is visibility:
            return
        recommender = None
        if usage and usage.model.suggestible.any() and visibility.shown.any():
            recommender = Recommender(usage, visibility, self.site)
        self.visibility = visibility
        self.recommender = recommender

    def _current_visibility(self) -> Visibility:
        """The same object for as long as it shows the same pages, so that caches last."""
        crawled = self._crawled.get()
        in_use = self.visibility
        if crawled is in_use.snapshot and not self._last_decision.has_expired:
            return in_use
        decision = self._last_decision = Visibility(crawled, self.site, self.settings.mount)
        if crawled is in_use.snapshot and np.array_equal(decision.shown, in_use.shown):
            return in_use
        if decision.lapsed_count and not decision.leased.any():
            log.error("%s: %s", self.site.name, _ALL_LAPSED)
        return decision
