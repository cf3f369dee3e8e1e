"""What the handler holds for one site, and how it follows new snapshots."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from ..config import Settings, Site
from ..crawler.shown_pages import ShownPages
from ..errors import SnapshotError
from ..ranking.recommender import Recommender
from ..snapshots.site import SiteSnapshots
from ..snapshots.storage import SnapshotStorage
from ..snapshots.usage import UsageSnapshots
from ..snapshots.visibility import LEASE_HOURS, Visibility
from .history import VisitorHistories
from .theme import Theme

if TYPE_CHECKING:
    from ..search.searcher import Searcher

T = TypeVar("T")

_LOOK_EVERY = 0.05
_MANY_PAGES = 10_000
_FRESH_SECONDS = 1
_LAPSED = (
    f"no page has been confirmed public in the last {LEASE_HOURS} hours, so none is shown; "
    "see `apache-adaptive status`"
)

log = logging.getLogger(__name__)


class _Latest(Generic[T]):
    """One kind of snapshot, which is read again only when there is a new one."""

    def __init__(self, storage: SnapshotStorage, read: Callable[[], T]) -> None:
        self._storage, self._read = storage, read
        self._newest: list[tuple[Path, int]] | None = None
        self._snapshot: T | None = None

    def get(self) -> T | None:
        newest = [(folder, folder.stat().st_mtime_ns) for folder in self._storage.folders()[:1]]
        if newest != self._newest:
            try:
                self._snapshot = self._read()
            except SnapshotError as error:
                self._snapshot = None
                if newest:
                    log.error("%s", error)
            self._newest = newest
        return self._snapshot


class ServedSite:
    """`recommender` is None until some page may be shown, and the miner knows of the crawl."""

    def __init__(self, settings: Settings, site: Site, histories: VisitorHistories) -> None:
        self.settings, self.site, self.histories = settings, site, histories
        self.theme = Theme(settings, site)
        self.visibility = Visibility(None, site, settings.mount)
        self.recommender: Recommender | None = None
        self._searcher: Searcher | None = None
        folder = settings.site_dir(site.name)
        usage, crawled = UsageSnapshots(folder), SiteSnapshots(folder)
        self._usage, self._crawled = _Latest(usage, usage.latest), _Latest(crawled, crawled.latest)
        self._shown = ShownPages(folder)
        self._decision = self.visibility
        self._loading = threading.Lock()
        self._next_look = 0.0

    @property
    def is_closed(self) -> bool:
        snapshot = self.visibility.snapshot
        return snapshot is not None and snapshot.manifest.closed

    @property
    def searcher(self) -> "Searcher":
        from ..search.searcher import Searcher, external_engine_of

        searcher, visibility, recommender = self._searcher, self.visibility, self.recommender
        usage = recommender.snapshot if recommender else None
        if searcher is None:
            self._engine = external_engine_of(self.site)
        if searcher is None or searcher.visibility is not visibility or searcher.usage is not usage:
            searcher = self._searcher = Searcher(self.site, visibility, usage, self._engine)
        return searcher

    def note_shown(self, names: Iterable[str]) -> None:
        """The crawler then checks that they are still public."""
        self._shown.note(names)

    def refresh(self) -> None:
        """While requests keep coming, one thread loads and the others go on with what is in hand.

        After a quiet spell they all wait, as that may list a page which has long been private.
        """
        now = time.monotonic()
        is_fresh = self.recommender is not None and now < self._next_look + _FRESH_SECONDS
        if now >= self._next_look and self._loading.acquire(blocking=not is_fresh):
            if is_fresh and len(self.visibility.pages.names) >= _MANY_PAGES:
                with suppress(RuntimeError):  # No thread is to be had.
                    threading.Thread(target=self._catch_up, name="snapshot", daemon=False).start()
                    return
            self._catch_up()

    def _catch_up(self) -> None:
        try:
            self._follow_snapshots()
            if self.theme.current_stamp() != self.theme.stamp:
                self.theme = Theme(self.settings, self.site)
        except OSError as error:
            log.error("%s", error)
            self.recommender, self.visibility = (
                None,
                Visibility(None, self.site, self.settings.mount),
            )
        finally:
            self._next_look = time.monotonic() + _LOOK_EVERY * bool(self.recommender)
            self._loading.release()

    def _follow_snapshots(self) -> None:
        visibility, usage, recommender = (
            self._current_visibility(),
            self._usage.get(),
            self.recommender,
        )
        if recommender and recommender.snapshot is usage and recommender.visibility is visibility:
            return
        if not (usage and usage.model.public.any() and visibility.shown.any()):
            recommender = None
        else:
            recommender = Recommender(usage, visibility, self.site)
        self.visibility, self.recommender = visibility, recommender

    def _current_visibility(self) -> Visibility:
        """The same object for as long as it shows the same pages, so that caches last."""
        crawled, known = self._crawled.get(), self.visibility
        if crawled is known.snapshot and not self._decision.has_expired:
            return known
        decision = self._decision = Visibility(crawled, self.site, self.settings.mount)
        if crawled is known.snapshot and np.array_equal(decision.shown, known.shown):
            return known
        if decision.lapsed_count and not decision.leased.any():
            log.error("%s: %s", self.site.name, _LAPSED)
        return decision
