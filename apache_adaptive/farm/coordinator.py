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
from .connection import Link
from .notifications import announce, listening
from .schema import SHOWN_CHANNEL, SNAPSHOTS_CHANNEL
from .snapshot_sync import Relay

_PULSE_SECONDS = 2
# Long enough for every standby to have tried for the lead.
_ABSTAIN_SECONDS = 3 * _PULSE_SECONDS
_LOCK_PAUSE = 0.2
_LEAVING_SECONDS = 1
# How often a standby looks for damage in its copies.
_CHECK_SECONDS = 300

log = logging.getLogger(__name__)


class Member:
    """Its locks and its publishing share a connection, so one that lost them cannot publish."""

    def __init__(self, settings: Settings, lead_changed: Callable[[], None] | None) -> None:
        self._settings, self._lead_changed = settings, lead_changed
        self._link = Link(settings.store)
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._complaints: dict[str, str] = {}
        self._abstain_until = self._check_at = 0.0
        self._shown: Memo[str, ShownPages] = Memo(lambda name: ShownPages(settings.site_dir(name)))
        self.is_leader = False

    @contextmanager
    def serving(self) -> Iterator["Member"]:
        with closing(self._link), ExitStack() as stack:
            if self._lead_changed:
                stack.callback(self._check_out)
                channels = {
                    SNAPSHOTS_CHANNEL: lambda _: self._woken.set(),
                    SHOWN_CHANNEL: self._hear_shown,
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
        relay = Relay(self._settings, site.name, stage, self._link)
        with relay.turn(wait), self._holding(relay.key, wait):
            relay.fetch()
            was_well = self._is_well(site)
            yield
            relay.send()
        if stage is Stage.CRAWLER and self.is_leader and was_well and not self._is_well(site):
            self._give_way()

    @contextmanager
    def _holding(self, key: str, wait: bool) -> Iterator[None]:
        while not self._try_site(key):
            if not wait:
                raise BlockingIOError
            time.sleep(_LOCK_PAUSE)
        try:
            yield
        finally:
            with suppress(StoreError), self._link.session() as session:
                locks.release_site(session, key)

    def _is_well(self, site: Site) -> bool:
        """Another server would fall behind just the same."""
        manifest = SiteSnapshots(self._settings.site_dir(site.name)).latest_manifest()
        return manifest is not None and manifest.problem in (None, FALLEN_BEHIND)

    def _give_way(self) -> None:
        """The fault may be this server's own Apache, and a leader that cannot crawl would miss
        pages going private. Only a new fault counts, so the lead does not go round for ever."""
        with self._link.session() as session:
            miners = (each for each in heartbeats.reports(session) if each.role == heartbeats.MINER)
            if any(not each.leads and each.age < _ABSTAIN_SECONDS for each in miners):
                self._abstain_until = time.monotonic() + _ABSTAIN_SECONDS
                locks.resign(session)
        self._woken.set()

    def _try_site(self, key: str) -> bool:
        with self._link.session() as session:
            return locks.try_site(session, key)

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._woken.clear()
            with self._complaining("the farm"):
                self._pulse()
            self._woken.wait(_PULSE_SECONDS)

    def _pulse(self) -> None:
        """Also keeps the connection, and so its locks, from timing out during a long run."""
        if not self._lead_changed:
            with suppress(StoreError), self._link.session() as session:
                session.execute("SELECT")
            return
        leads = False
        try:
            fingerprint = VisitorKeys(self._settings).token(heartbeats.FINGERPRINT)
            with self._link.session() as session:
                heartbeats.check_in(session, self._settings, heartbeats.MINER, fingerprint)
                editions = snapshot_storage.edition_ids(session)
                leads = time.monotonic() >= self._abstain_until and locks.try_to_lead(session)
        finally:
            if leads != self.is_leader:
                log.warning("this miner %s", "leads the farm" if leads else "stands by")
                self.is_leader = leads
                self._lead_changed()
        for name in {key.partition("/")[0] for key in editions}:
            if site := self._settings.site_serving(name):
                with self._complaining(site.name):
                    self._follow(site, editions)
                    if not leads:
                        self._announce_shown(site)
        if time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + _CHECK_SECONDS
        if not leads:  # Only mining brings a cache up to date after an erasure or expiry.
            drop_caches(self._settings)

    def _follow(self, site: Site, editions: Mapping[str, str]) -> None:
        for stage in Stage:
            relay = Relay(self._settings, site.name, stage, self._link)
            if not self.is_leader and time.monotonic() >= self._check_at:
                relay.forget_if_damaged()
            if relay.key in editions and not relay.has(editions[relay.key]):
                with suppress(BlockingIOError), relay.turn(wait=False):
                    relay.fetch()

    def _announce_shown(self, site: Site) -> None:
        if names := self._shown[site.name].take():
            with self._link.session() as session:
                announce(session, site.name, names)

    def _hear_shown(self, payload: str) -> None:
        site, _, name = payload.partition(" ")
        if self.is_leader and site in self._settings.sites:
            self._shown[site].note([name])

    def _check_out(self) -> None:
        with suppress(StoreError), self._link.session(_LEAVING_SECONDS) as session:
            heartbeats.check_out(session, self._settings)

    @contextmanager
    def _complaining(self, subject: str) -> Iterator[None]:
        """The next pulse tries again, so the same failure is logged only once."""
        try:
            yield
            self._complaints.pop(subject, None)
        except Exception as error:
            if self._complaints.get(subject) != str(error):
                self._complaints[subject] = str(error)
                log.error("%s: %s", subject, error)
