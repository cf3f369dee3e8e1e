"""A miner among others: one leads, and the rest stand by and fetch its snapshots."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from ..config import Settings, Site
from ..errors import SnapshotError, StoreError
from ..logs.visitors import VisitorKeys
from ..model.snapshot import Snapshots
from ..sessions import Cursor
from ..store import Store
from ..store.postgresql import locks, roster, shelf
from ..store.postgresql.link import Link
from ..store.postgresql.listening import listening
from ..store.postgresql.schema import SNAPSHOTS_CHANNEL
from .forgetting import drop_caches
from .miner import Outcome, Plan, mine
from .relaying import Relay

_PULSE_SECONDS = 2
# Long enough for every standby to have tried for the lead.
_ABSTAIN_SECONDS = 3 * _PULSE_SECONDS
_LOCK_PAUSE = 0.2
_LEAVING_SECONDS = 1

log = logging.getLogger(__name__)


class Member:
    """Its locks and its publishing share a connection, so one that lost them cannot publish."""

    def __init__(self, settings: Settings, lead_changed: Callable[[], None] | None) -> None:
        self._settings, self._lead_changed = settings, lead_changed
        self._link = Link(settings.store)
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._complaints: dict[str, str] = {}
        self._abstain_until = 0.0
        self.leads = False

    @contextmanager
    def serving(self) -> Iterator["Member"]:
        with closing(self._link), ExitStack() as stack:
            if self._lead_changed:
                stack.callback(self._check_out)
                url = self._settings.store
                stack.enter_context(listening(url, SNAPSHOTS_CHANNEL, self._woken.set))
            thread = threading.Thread(target=self._run, name="farm", daemon=True)
            thread.start()
            try:
                yield self
            finally:
                self._stopped.set()
                self._woken.set()
                thread.join()

    def mine(self, site: Site, store: Store, cursor: Cursor, plan: Plan) -> Outcome:
        with self.holding(site) as relay:
            relay.take_over()
            cursor = store.revisions().get(site.name, {})  # The wait may have been long.
            was_well = self._is_well(site)
            outcome = mine(self._settings, site, store, cursor, plan)
            relay.send()
        if self.leads and was_well and outcome.manifest.problem:
            self._give_way()
        return outcome

    @contextmanager
    def holding(self, site: Site) -> Iterator[Relay]:
        """A `mine` by hand on any server waits for the leader's run, and the other way round."""
        while not self._try_site(site):
            time.sleep(_LOCK_PAUSE)
        try:
            with (relay := Relay(self._settings, site.name, self._link)).turn(wait=True):
                yield relay
        finally:
            with suppress(StoreError), self._link.session() as session:
                locks.release_site(session, site.name)

    def _is_well(self, site: Site) -> bool:
        with suppress(SnapshotError):
            return not Snapshots(self._settings.site_dir(site.name)).latest_manifest().problem
        return False

    def _give_way(self) -> None:
        """The fault may be this server's own Apache, and a leader that cannot crawl would miss
        pages going private. Only a new fault counts, so the lead does not go round for ever."""
        with self._link.session() as session:
            miners = (each for each in roster.reports(session) if each.role == roster.MINER)
            if any(not each.leads and each.age < _ABSTAIN_SECONDS for each in miners):
                self._abstain_until = time.monotonic() + _ABSTAIN_SECONDS
                locks.resign(session)
        self._woken.set()

    def _try_site(self, site: Site) -> bool:
        with self._link.session() as session:
            return locks.try_site(session, site.name)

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
            fingerprint = VisitorKeys(self._settings).token(roster.FINGERPRINT)
            with self._link.session() as session:
                roster.check_in(session, self._settings, roster.MINER, fingerprint)
                editions = shelf.edition_ids(session)
                leads = time.monotonic() >= self._abstain_until and locks.try_to_lead(session)
        finally:
            if leads != self.leads:
                log.warning("this miner %s", "leads the farm" if leads else "stands by")
                self.leads = leads
                self._lead_changed()
        for name, edition in editions.items():
            if site := self._settings.site_serving(name):
                with self._complaining(site.name):
                    self._follow(site, edition)
        if not leads:  # Only mining brings a cache up to date after an erasure or expiry.
            drop_caches(self._settings)

    def _follow(self, site: Site, edition: str) -> None:
        relay = Relay(self._settings, site.name, self._link)
        if not relay.has(edition):
            with suppress(BlockingIOError), relay.turn(wait=False):
                relay.fetch()

    def _check_out(self) -> None:
        with suppress(StoreError), self._link.session(_LEAVING_SECONDS) as session:
            roster.check_out(session, self._settings)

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
