"""Electing the server that crawls and mines. The others stand by, and fetch its snapshots."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress

from ..config import Settings, Site
from ..crawler.recently_shown_pages import ShownPages
from ..errors import StoreError
from ..logs.visitor_keys import VisitorKeys
from ..memo import Memo
from ..mining.erasure import drop_caches
from ..snapshots.site import SiteSnapshots
from ..snapshots.site_manifest import ProblemKind
from ..snapshots.storage import Stage
from ..units import MINUTE
from . import heartbeats, locks, snapshot_storage
from .connection import ConnectionManager
from .heartbeats import ProcessRole
from .notifications import listening, notify_shown
from .schema import SHOWN_CHANNEL, SNAPSHOTS_CHANNEL
from .snapshot_sync import SnapshotSync, site_of_key

_POLL_SECONDS = 2
# After stepping down, long enough for every standby to have tried for the lead.
_STAND_BY_SECONDS = 3 * _POLL_SECONDS
_LOCK_RETRY_SECONDS = 0.2
_LEAVING_SECONDS = 1
# How often a standby looks for damage in its copies.
_DAMAGE_CHECK_SECONDS = 5 * MINUTE

log = logging.getLogger(__name__)


class FarmCoordinator:
    """Its locks and its publishing share a connection, so one that lost them cannot publish.

    Without `on_lead_change`, it serves a command: it takes turns, but never tries to lead.
    """

    def __init__(self, settings: Settings, on_lead_change: Callable[[], None] | None) -> None:
        self.is_leader = False
        self._settings = settings
        self._on_lead_change = on_lead_change
        self._database = ConnectionManager(settings.store)
        self._woken = threading.Event()
        self._stopped = threading.Event()
        self._logged_errors: dict[str, str] = {}
        self._stand_by_until = 0.0
        self._check_damage_at = 0.0
        self._shown: Memo[str, ShownPages] = Memo(lambda name: ShownPages(settings.site_dir(name)))

    @contextmanager
    def running(self) -> Iterator["FarmCoordinator"]:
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
        """A command on any server waits for the leader's run, and the other way round."""
        sync = SnapshotSync(self._settings, site.name, stage, self._database)
        with sync.local_lock(wait), self._farm_lock(sync.key, wait):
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
    def _farm_lock(self, key: str, wait: bool) -> Iterator[None]:
        while not self._try_farm_lock(key):
            if not wait:
                raise BlockingIOError
            time.sleep(_LOCK_RETRY_SECONDS)
        try:
            yield
        finally:
            with suppress(StoreError), self._database.connection() as connection:
                locks.release_site(connection, key)

    def _try_farm_lock(self, key: str) -> bool:
        with self._database.connection() as connection:
            return locks.try_site(connection, key)

    def _crawl_works(self, site: Site) -> bool:
        """One that has fallen behind does, as another server would fall behind just the same."""
        manifest = SiteSnapshots(self._settings.site_dir(site.name)).latest_manifest()
        if manifest is None:
            return False
        return manifest.problem is None or manifest.problem.kind is ProblemKind.FALLEN_BEHIND

    def _step_down(self) -> None:
        """The fault may be this server's own Apache, and a leader that cannot crawl would miss
        pages going private. Only a new fault counts, so the lead does not go round for ever."""
        with self._database.connection() as connection:
            has_standby = any(
                each.role is ProcessRole.MINER
                and not each.is_leader
                and each.age < _STAND_BY_SECONDS
                for each in heartbeats.recent_heartbeats(connection)
            )
            if has_standby:
                self._stand_by_until = time.monotonic() + _STAND_BY_SECONDS
                locks.resign(connection)
        self._woken.set()

    def _run(self) -> None:
        """Each round also keeps the connection, and so its locks, from timing out."""
        while not self._stopped.is_set():
            self._woken.clear()
            if self._on_lead_change:
                with self._logging_errors("the farm"):
                    self._poll()
            else:
                with suppress(StoreError), self._database.connection() as connection:
                    connection.execute("SELECT")
            self._woken.wait(_POLL_SECONDS)

    def _poll(self) -> None:
        is_leader = False  # So it stays if the database cannot be reached.
        try:
            fingerprint = heartbeats.fingerprint_of(VisitorKeys(self._settings))
            with self._database.connection() as connection:
                heartbeats.send_heartbeat(
                    connection, self._settings, ProcessRole.MINER, fingerprint
                )
                versions = snapshot_storage.version_ids(connection)
                if time.monotonic() >= self._stand_by_until:
                    is_leader = locks.try_to_lead(connection)
        finally:
            self._set_lead(is_leader)
        is_damage_check_due = time.monotonic() >= self._check_damage_at
        if is_damage_check_due:
            self._check_damage_at = time.monotonic() + _DAMAGE_CHECK_SECONDS
        for name in set(map(site_of_key, versions)):
            if site := self._settings.site_serving(name):
                with self._logging_errors(site.name):
                    self._fetch_snapshots(site, versions, is_damage_check_due and not is_leader)
                    if not is_leader:
                        self._forward_shown(site)
        if not is_leader:  # Only mining brings a cache up to date after an erasure or expiry.
            drop_caches(self._settings)

    def _set_lead(self, is_leader: bool) -> None:
        if is_leader != self.is_leader and self._on_lead_change:
            log.warning("this miner %s", "leads the farm" if is_leader else "stands by")
            self.is_leader = is_leader
            self._on_lead_change()

    def _fetch_snapshots(self, site: Site, versions: Mapping[str, str], check_damage: bool) -> None:
        for stage in Stage:
            sync = SnapshotSync(self._settings, site.name, stage, self._database)
            if check_damage:
                sync.forget_if_damaged()
            if sync.key in versions and not sync.has(versions[sync.key]):
                with suppress(BlockingIOError), sync.local_lock(wait=False):
                    sync.fetch()

    def _forward_shown(self, site: Site) -> None:
        """The leader's crawler rechecks the pages that this server has shown."""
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
        """The next round tries again, so the same failure is logged only once."""
        try:
            yield
            self._logged_errors.pop(subject, None)
        except Exception as error:
            if self._logged_errors.get(subject) != str(error):
                self._logged_errors[subject] = str(error)
                log.error("%s: %s", subject, error)
