"""A miner among others: one leads, and the rest stand by and fetch its snapshots."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress

from ..config import Settings, Site
from ..crawler.crawler import FALLEN_BEHIND
from ..crawler.shown_pages import ShownPages
from ..errors import StoreError
from ..logs.visitor_keys import VisitorKeys
from ..memo import Memo
from ..mining.erasure import drop_caches
from ..snapshots.site import SiteSnapshots
from ..snapshots.storage import Stage
from . import heartbeats, locks, snapshot_storage
from .connection import ConnectionManager
from .notifications import listening, notify_shown
from .schema import SHOWN_CHANNEL, SNAPSHOTS_CHANNEL
from .snapshot_sync import SnapshotSync

_POLL_SECONDS = 2
# Long enough for every standby to have tried for the lead.
_STAND_BY_SECONDS = 3 * _POLL_SECONDS
_LOCK_PAUSE = 0.2
_LEAVING_SECONDS = 1
# How often a standby looks for damage in its copies.
_CHECK_SECONDS = 300

log = logging.getLogger(__name__)


class FarmCoordinator:
    """Its locks and its publishing share a connection, so one that lost them cannot publish."""

    def __init__(self, settings: Settings, on_lead_change: Callable[[], None] | None) -> None:
        self._settings, self._on_lead_change = settings, on_lead_change
        self._database = ConnectionManager(settings.store)
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._logged_errors: dict[str, str] = {}
        self._stand_by_until = self._check_at = 0.0
        self._shown: Memo[str, ShownPages] = Memo(lambda name: ShownPages(settings.site_dir(name)))
        self.is_leader = False

    @contextmanager
    def serving(self) -> Iterator["FarmCoordinator"]:
        with closing(self._database), ExitStack() as stack:
            if self._on_lead_change:
                stack.callback(self._remove_heartbeats)
                channels = {
                    SNAPSHOTS_CHANNEL: lambda _: self._woken.set(),
                    SHOWN_CHANNEL: self._receive_shown,
                }
                stack.enter_context(listening(self._settings.store, channels))
            thread = threading.Thread(target=self._run, name="farm", daemon=True)
            thread.start()
            try:
                yield self
            finally:
                self._stopped.set()
                self._woken.set()
                thread.join()

    @contextmanager
    def turn(self, site: Site, stage: Stage, wait: bool = True) -> Iterator[None]:
        """A run by hand on any server waits for the leader's, and the other way round."""
        sync = SnapshotSync(self._settings, site.name, stage, self._database)
        with sync.turn(wait), self._holding(sync.key, wait):
            sync.fetch()
            crawl_worked = self._crawl_works(site)
            yield
            sync.send()
        if (
            stage is Stage.CRAWLER
            and self.is_leader
            and crawl_worked
            and not self._crawl_works(site)
        ):
            self._step_down()

    @contextmanager
    def _holding(self, key: str, wait: bool) -> Iterator[None]:
        while not self._try_site(key):
            if not wait:
                raise BlockingIOError
            time.sleep(_LOCK_PAUSE)
        try:
            yield
        finally:
            with suppress(StoreError), self._database.connection() as connection:
                locks.release_site(connection, key)

    def _crawl_works(self, site: Site) -> bool:
        """Another server would fall behind just the same."""
        manifest = SiteSnapshots(self._settings.site_dir(site.name)).latest_manifest()
        return manifest is not None and manifest.problem in (None, FALLEN_BEHIND)

    def _step_down(self) -> None:
        """The fault may be this server's own Apache, and a leader that cannot crawl would miss
        pages going private. Only a new fault counts, so the lead does not go round for ever."""
        with self._database.connection() as connection:
            miners = (
                each
                for each in heartbeats.recent_heartbeats(connection)
                if each.role == heartbeats.MINER
            )
            if any(not each.is_leader and each.age < _STAND_BY_SECONDS for each in miners):
                self._stand_by_until = time.monotonic() + _STAND_BY_SECONDS
                locks.resign(connection)
        self._woken.set()

    def _try_site(self, key: str) -> bool:
        with self._database.connection() as connection:
            return locks.try_site(connection, key)

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._woken.clear()
            with self._logging_errors("the farm"):
                self._poll()
            self._woken.wait(_POLL_SECONDS)

    def _poll(self) -> None:
        """Also keeps the connection, and so its locks, from timing out during a long run."""
        if not self._on_lead_change:
            with suppress(StoreError), self._database.connection() as connection:
                connection.execute("SELECT")
            return
        is_leader = False
        try:
            fingerprint = VisitorKeys(self._settings).token(heartbeats.FINGERPRINT)
            with self._database.connection() as connection:
                heartbeats.send_heartbeat(connection, self._settings, heartbeats.MINER, fingerprint)
                versions = snapshot_storage.version_ids(connection)
                is_leader = time.monotonic() >= self._stand_by_until and locks.try_to_lead(
                    connection
                )
        finally:
            if is_leader != self.is_leader:
                log.warning("this miner %s", "leads the farm" if is_leader else "stands by")
                self.is_leader = is_leader
                self._on_lead_change()
        for name in {key.partition("/")[0] for key in versions}:
            if site := self._settings.site_serving(name):
                with self._logging_errors(site.name):
                    self._follow(site, versions)
                    if not is_leader:
                        self._forward_shown(site)
        if time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + _CHECK_SECONDS
        if not is_leader:  # Only mining brings a cache up to date after an erasure or expiry.
            drop_caches(self._settings)

    def _follow(self, site: Site, versions: Mapping[str, str]) -> None:
        for stage in Stage:
            sync = SnapshotSync(self._settings, site.name, stage, self._database)
            if not self.is_leader and time.monotonic() >= self._check_at:
                sync.forget_if_damaged()
            if sync.key in versions and not sync.has(versions[sync.key]):
                with suppress(BlockingIOError), sync.turn(wait=False):
                    sync.fetch()

    def _forward_shown(self, site: Site) -> None:
        if names := self._shown[site.name].take():
            with self._database.connection() as connection:
                notify_shown(connection, site.name, names)

    def _receive_shown(self, payload: str) -> None:
        site, _, name = payload.partition(" ")
        if self.is_leader and site in self._settings.sites:
            self._shown[site].note([name])

    def _remove_heartbeats(self) -> None:
        with suppress(StoreError), self._database.connection(_LEAVING_SECONDS) as connection:
            heartbeats.remove_heartbeats(connection, self._settings)

    @contextmanager
    def _logging_errors(self, subject: str) -> Iterator[None]:
        """The next pulse tries again, so the same failure is logged only once."""
        try:
            yield
            self._logged_errors.pop(subject, None)
        except Exception as error:
            if self._logged_errors.get(subject) != str(error):
                self._logged_errors[subject] = str(error)
                log.error("%s: %s", subject, error)
