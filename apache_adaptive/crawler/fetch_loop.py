"""Fetching the URLs that are due, and following up on what they show."""

import math
import time
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from itertools import islice

from .. import OWN_AGENT
from ..config import Settings, Site
from ..errors import FetchError
from ..pages.url_normalisation import PageRules
from ..system.disk_space import has_room
from ..units import MINUTE
from .anonymous_client import AnonymousClient
from .catalogue import Catalogue, CatalogueEntry, Fact
from .link_reachability import MOST_CLICKS, fetchable, home_chain, home_is_open, reachable
from .page_checker import SITEMAP, FetchResult, PageChecker, PageState
from .page_limit import PageLimit, prune
from .rate_limit import RateLimiter, WorkKind
from .robots_txt import RobotsTxt, fetch_robots_txt
from .schedule import RENEW_AFTER, Schedule

_ROBOTS_TXT_SECONDS = MINUTE
# After this many, the home page is tried to see whether the whole site is down.
_FAILURES_IN_A_ROW = 5
# How many URLs one change leads to. Those that have changed too lead further.
_FOLLOWED_UP = 20


class FetchLoop:
    """Call `plan` before any work.

    views, unlinked: from the store, for the next plan.
    stale_before: whatever was last fetched before this time is due.
    """

    def __init__(
        self, settings: Settings, site: Site, catalogue: Catalogue, limiter: RateLimiter
    ) -> None:
        self._settings = settings
        self._site = site
        self._catalogue = catalogue
        self._limiter = limiter
        self._rules = PageRules(site.pages, settings.mount)
        self.schedule = Schedule(catalogue, site.crawl.recheck)
        self.views: Mapping[str, int] = {}
        self.unlinked: Collection[str] = ()
        self.stale_before = 0.0
        self.is_planned = False
        # What has happened since the last snapshot.
        self.has_fetched = False
        self.has_withdrawn = False  # A page may have stopped being public.
        self.has_renewed = False  # A page whose lease was running out has been confirmed.
        self._robots_txt_read_at = -math.inf
        self._failures_in_a_row = 0
        self._run_started = 0.0
        self.set_clock(time.time())

    def set_clock(self, wall: float) -> None:
        """Until the next call, `now` passes steadily whatever the wall clock does."""
        self._clock_offset = wall - time.monotonic()

    def now(self) -> float:
        return self._clock_offset + time.monotonic()

    def plan(self) -> None:
        """Works out which URLs links lead to, and queues those that are due."""
        catalogue = self._catalogue
        most = self._site.crawl.max_pages
        for name in ("/", *catalogue.sitemap_names, *self.unlinked):
            catalogue.add(name)
        clicks = reachable(catalogue, self._rules, self.unlinked)
        has_surplus = len(catalogue.by_id) > min(len(clicks), most)
        # While the home page is away, all else is out of reach, but is kept for its return.
        if has_surplus and home_is_open(catalogue):
            prune(catalogue, clicks, most)
            clicks = {number: n for number, n in clicks.items() if number in catalogue.by_id}
        self._is_allowed = fetchable(catalogue, self._rules)
        self._page_limit = PageLimit(catalogue, clicks, most)
        self._sorted_names: list[str] = []
        self.is_planned = True
        self.schedule.plan(clicks, self.views, self.now(), self.stale_before)

    def check_soon(self, entry: CatalogueEntry, due: float) -> None:
        """Queues a priority check, unless an earlier one is queued or no link leads there."""
        if entry.id in self.schedule.clicks and due < (entry.wanted or math.inf):
            self._catalogue.update(entry, wanted=due)
            self.schedule.add_priority(entry)

    def roots(self) -> list[CatalogueEntry]:
        """Where a site first shows that it has changed: the home page and the sitemaps."""
        sitemaps = (
            each for each in self._catalogue.by_id.values() if each.name.startswith(SITEMAP)
        )
        return [*home_chain(self._catalogue), *islice(sitemaps, _FOLLOWED_UP)]

    def seconds_until_work(self, kinds: Iterable[WorkKind]) -> float:
        return min(map(self._seconds_until, kinds))

    def run(self, kinds: Collection[WorkKind], seconds: float) -> None:
        """Works for about this long at most. Raises FetchError if the site cannot be crawled."""
        deadline = time.monotonic() + seconds
        self._run_started = self.now()
        with closing(AnonymousClient(self._settings, self._site)) as client:
            self._check_canary(client)
            if self._catalogue.may_fetch:
                checker = PageChecker(self._site, self._rules, client)
                self._read_robots_txt(client, checker)
                self._fetch_until(deadline, checker, kinds)

    def withdraw_unchecked(self) -> None:
        """Ends the leases of pages that need a recheck, for when that cannot be made."""
        for entry in self._catalogue.by_id.values():
            if entry.needs_recheck:
                self._end_lease(entry)

    def _seconds_until(self, kind: WorkKind) -> float:
        until_due = self.schedule.seconds_until(kind, self.now())
        return max(until_due, self._limiter.seconds_until_allowed(kind))

    def _check_canary(self, client: AnonymousClient) -> None:
        catalogue = self._catalogue
        canary, problem = client.check_canary()
        catalogue.set_fact(Fact.CANARY_PROBLEM, problem or "")
        if canary is not catalogue.canary:
            catalogue.set_fact(Fact.CANARY, canary)
            catalogue.new_version()
            self.has_withdrawn = True
        if not catalogue.may_fetch:
            return
        # What some other server has answered says nothing of what Apache shows the public.
        if catalogue.fact(Fact.FETCHED_UNDER) not in ("", canary):
            for entry in catalogue.by_id.values():
                self._end_lease(entry)
            catalogue.read_all_again()
            self.plan()
        catalogue.set_fact(Fact.FETCHED_UNDER, canary)

    def _read_robots_txt(self, client: AnonymousClient, checker: PageChecker) -> None:
        if time.monotonic() < self._robots_txt_read_at + _ROBOTS_TXT_SECONDS:
            return
        catalogue = self._catalogue
        known = catalogue.fact(Fact.ROBOTS_TXT) if catalogue.has_fact(Fact.ROBOTS_TXT) else None
        text, problem = fetch_robots_txt(client, checker, known)
        self._robots_txt_read_at = time.monotonic()
        robots = RobotsTxt(text)
        self._limiter.crawl_delay = robots.delay
        if not robots.allows("/"):
            problem = f"robots.txt disallows the home page; allow it for the agent {OWN_AGENT}"
        catalogue.set_fact(Fact.ROBOTS_TXT_PROBLEM, problem or "")
        if text != known:
            targets = [checker.local_target("/", url) for url in (*robots.sitemaps, "/sitemap.xml")]
            catalogue.set_fact(Fact.ROBOTS_TXT, text)
            catalogue.set_fact(Fact.SITEMAPS, " ".join(SITEMAP + each for each in targets if each))
            catalogue.new_version()
            self.has_withdrawn = True
            self.plan()

    def _fetch_until(
        self, deadline: float, checker: PageChecker, kinds: Collection[WorkKind]
    ) -> None:
        while ready := [kind for kind in kinds if self._seconds_until(kind) == 0]:
            time.sleep(self._limiter.seconds_of_pause())
            kind, entry = self.schedule.take(ready)
            if self._fetch(checker, kind, entry):
                self._failures_in_a_row = 0
            elif entry.failures == 1:  # One that is known to be broken says nothing of the site.
                self._failures_in_a_row += 1
            if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
                self._require_home_page(checker, kind)
            if time.monotonic() + self._limiter.seconds_of_pause() > deadline:
                return

    def _require_home_page(self, checker: PageChecker, kind: WorkKind) -> None:
        """Some broken pages must not hold up the others, but a site that is down is left alone."""
        self._failures_in_a_row = 0
        time.sleep(self._limiter.seconds_of_pause())
        home = self._catalogue.add("/")
        if not self._fetch(checker, kind, home):
            raise FetchError(home.error)

    def _fetch(self, checker: PageChecker, kind: WorkKind, entry: CatalogueEntry) -> bool:
        """Returns whether the site answered."""
        started = self.now()
        self.has_fetched = True
        try:
            result = checker.check(entry.name, entry.etag, entry.modified)
        except FetchError as error:
            self._record_failure(entry, str(error), started)
            return False
        finally:
            self._limiter.spend(kind, self.now() - started)
        if entry.confirmed < started - RENEW_AFTER:
            self.has_renewed = True
        self._catalogue.update(
            entry, checked=started, confirmed=started, wanted=0, needs_recheck=False, failures=0
        )
        if result:
            self._record(entry, result, kind)
        return True

    def _record_failure(self, entry: CatalogueEntry, error: str, now: float) -> None:
        """An error confirms nothing, so the lease runs on, unless the page needs a recheck."""
        if entry.state is PageState.NEW:
            self._catalogue.record(entry, FetchResult(PageState.FAILED), ())
        if entry.needs_recheck:
            self._end_lease(entry)
        self._catalogue.update(
            entry, checked=now, wanted=0, failures=entry.failures + 1, error=error
        )

    def _end_lease(self, entry: CatalogueEntry) -> None:
        if entry.confirmed:
            self._catalogue.update(entry, confirmed=0)
            self.has_withdrawn = True

    def _record(self, entry: CatalogueEntry, result: FetchResult, kind: WorkKind) -> None:
        catalogue = self._catalogue
        old_state = entry.state
        old_links = set(entry.links)
        clicks = self.schedule.clicks.get(entry.id, 0) + 1
        targets = []
        for name in result.links:
            if name in catalogue.by_name or self._page_limit.admit(name, clicks):
                targets.append(catalogue.add(name))
        catalogue.record(entry, result, targets)
        self._queue_newly_reachable(entry)
        if old_state not in (PageState.NEW, PageState.FAILED, entry.state):
            catalogue.update(entry, changed=entry.checked)
        if old_state is PageState.OPEN and entry.state is not PageState.OPEN:
            self._follow_up_withdrawal(entry)
        elif kind is WorkKind.PRIORITY and old_state is not PageState.NEW:
            self._follow_up_changed_links(entry, old_links)

    def _follow_up_withdrawal(self, entry: CatalogueEntry) -> None:
        """Its whole folder may have been closed, and pages that link to it may quote it."""
        self.has_withdrawn = True
        self._follow_up(self._neighbours(entry))
        self._follow_up(each for each in self._catalogue.by_id.values() if entry.id in each.links)

    def _follow_up_changed_links(self, entry: CatalogueEntry, old_links: set[int]) -> None:
        if has_room(self._settings.site_dir(self._site.name)):
            added = self._catalogue.numbered(each for each in entry.links if each not in old_links)
            self._follow_up(each for each in added if each.state is PageState.NEW)
        dropped = old_links - set(entry.links)
        if dropped and entry in self.roots():
            self._follow_up(self._catalogue.numbered(dropped))

    def _follow_up(self, entries: Iterable[CatalogueEntry]) -> None:
        unchecked = (each for each in entries if each.checked < self._run_started)
        for entry in islice(unchecked, _FOLLOWED_UP):
            self.check_soon(entry, self.now())

    def _neighbours(self, entry: CatalogueEntry) -> list[CatalogueEntry]:
        """In alphabetical order, the pages of a folder and of its subfolders lie together."""
        if not self._sorted_names:
            entries = self._catalogue.by_id.values()
            self._sorted_names = sorted(
                each.name for each in entries if each.state is PageState.OPEN
            )
        position = bisect_left(self._sorted_names, entry.name)
        each_side = _FOLLOWED_UP // 2
        nearby = self._sorted_names[max(0, position - each_side) : position + each_side]
        return self._catalogue.named(nearby)

    def _queue_newly_reachable(self, start: CatalogueEntry) -> None:
        clicks = self.schedule.clicks
        pending = [start]
        while pending:
            source = pending.pop()
            depth = clicks.get(source.id, MOST_CLICKS) + 1
            if depth > MOST_CLICKS:
                continue
            for entry in self._catalogue.numbered(source.links):
                if entry.id not in clicks and self._is_allowed(entry):
                    clicks[entry.id] = depth
                    self.schedule.add_new(entry)
                    pending.append(entry)
