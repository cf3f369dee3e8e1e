"""What the handler holds for one site, and how it follows new snapshots."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import Settings, Site
from ..errors import SnapshotError
from ..model.advisor import Advisor
from ..model.snapshot import LAPSED, Snapshots, read_snapshot
from .look import Look
from .visits import Visits

if TYPE_CHECKING:
    from ..search.searcher import Searcher

_LOOK_EVERY = 0.05
_MANY_PAGES = 10_000
_FRESH_SECONDS = 1

log = logging.getLogger(__name__)


class ServedSite:
    """`advisor` is None unless there is a recent snapshot whose crawl was seen as a stranger."""

    def __init__(self, settings: Settings, site: Site, visits: Visits) -> None:
        self.settings, self.site, self.visits = settings, site, visits
        self.look = Look(settings, site)
        self.advisor: Advisor | None = None
        self.is_closed = False
        self._searcher: Searcher | None = None
        self._snapshots = Snapshots(settings.site_dir(site.name))
        self._newest: tuple[Path, int] | None = None
        self._loading = threading.Lock()
        self._next_look = 0.0

    @property
    def searcher(self) -> "Searcher":
        from ..search.searcher import Searcher, engine_of  # Only the search process needs scipy.

        if self._searcher is None:
            self._engine = engine_of(self.site)
        if self._searcher is None or self._searcher.advisor is not self.advisor:
            self._searcher = Searcher(self.site, self.advisor, self._engine)
        return self._searcher

    def refresh(self) -> None:
        """One thread loads a new snapshot, while the others go on with the old one."""
        if time.monotonic() >= self._next_look and self._loading.acquire(self.advisor is None):
            if self._may_load_aside():
                with suppress(RuntimeError):  # No thread is to be had.
                    threading.Thread(target=self._catch_up, name="snapshot", daemon=False).start()
                    return
            self._catch_up()

    def _may_load_aside(self) -> bool:
        """A request waits on a small site, and after a quiet spell: the snapshot in hand may then
        list a page that has long been private."""
        if not self.advisor or len(self.advisor.snapshot.names) < _MANY_PAGES:
            return False
        return time.monotonic() < self._next_look + _FRESH_SECONDS

    def _catch_up(self) -> None:
        advisor = self.advisor
        try:
            advisor = self._newest_advisor()
            if self.look.current_stamp() != self.look.stamp:
                self.look = Look(self.settings, self.site)
        except OSError as error:
            log.error("%s", error)
        finally:
            if advisor and advisor.snapshot.manifest.has_lapsed:
                log.error("%s: %s", self.site.name, LAPSED)
                advisor = None
            self.advisor = advisor
            self._next_look = time.monotonic() + _LOOK_EVERY * bool(advisor)
            self._loading.release()

    def _newest_advisor(self) -> Advisor | None:
        folders = self._snapshots.folders()
        newest = (folders[0], folders[0].stat().st_mtime_ns) if folders else None
        if newest == self._newest:
            return self.advisor
        self._newest = newest
        for folder in folders[:1] if self.advisor else folders:
            try:
                snapshot = read_snapshot(folder)
            except SnapshotError as error:
                log.error("%s", error)
                continue
            self.is_closed = snapshot.public.closed
            is_usable = snapshot.public.proven and not self.is_closed
            return Advisor(snapshot, self.site, self.settings.mount) if is_usable else None
        return self.advisor
