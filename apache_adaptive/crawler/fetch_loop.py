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
from ..pages.names import PageRules
from ..system.disk import has_room
from ..units import MINUTE
from .anonymous_client import AnonymousClient, CanaryResult
from .catalogue import Catalogue, CatalogueEntry
from .page_checker import SITEMAP, FetchResult, PageChecker, PageState
from .page_limit import PageLimit, prune
from .rate_limit import RateLimiter, WorkKind
from .reachability import MOST_CLICKS, fetchable, home_chain, home_is_open, reachable
from .robots_txt import RobotsTxt, fetch_robots_txt
from .schedule import RENEW_AFTER, Schedule

_ROBOTS_TXT_SECONDS = MINUTE
_FAILURES_IN_A_ROW = 5
# How many URLs one change leads to. Those that have changed too lead further.
_FOLLOWED_UP = 20


class FetchLoop:
    """Call `plan` before any work."""

    def __init__(
        self, settings: Settings, site: Site, catalogue: Catalogue, limiter: RateLimiter
    ) -> None:
        self._settings, self._site, self._catalogue, self._limiter = (
            settings,
            site,
            catalogue,
            limiter,
        )
        self._rules = PageRules(site.pages, settings.mount)
        self.schedule = Schedule(catalogue, site.crawl.recheck)
        self.views: Mapping[str, int] = {}
        self.unlinked: Collection[str] = ()
        self.stale_before = 0.0
        self.is_planned = False
        # Since the last snapshot: a page has stopped being public; one that was about to lapse
        # has been confirmed; anything has been fetched.
        self.has_withdrawn = self.has_renewed = self.has_fetched = False
        self._robots_txt_read, self._failures = -math.inf, 0
        self.set_clock(time.time())

    def set_clock(self, wall: float) -> None:
        """Until the next call, the crawl's time passes steadily whatever the wall clock does."""
        self._clock_offset = wall - time.monotonic()

    def now(self) -> float:
        return self._clock_offset + time.monotonic()

    def plan(self) -> None:
        catalogue, most = self._catalogue, self._site.crawl.max_pages
        for name in ("/", *catalogue.facts.get("sitemaps", "").split(), *self.unlinked):
            catalogue.add(name)
        clicks = reachable(catalogue, self._rules, self.unlinked)
        # While the home page is away, all else is out of reach, but is kept for its return.
        if home_is_open(catalogue) and not len(clicks) == len(catalogue.by_id) <= most:
            prune(catalogue, clicks, most)
            clicks = {number: n for number, n in clicks.items() if number in catalogue.by_id}
        self._allowed = fetchable(catalogue, self._rules)
        self._page_limit = PageLimit(catalogue, clicks, most)
        self._in_order: list[str] = []
        self.is_planned = True
        self.schedule.plan(clicks, self.views, self.now(), self.stale_before)

    def check_soon(self, entry: CatalogueEntry, due: float) -> None:
        """Has it fetched ahead of its turn."""
        if entry.id in self.schedule.clicks and due < (entry.wanted or math.inf):
            self._catalogue.update(entry, wanted=due)
            self.schedule.add_priority(entry)

    def roots(self) -> list[CatalogueEntry]:
        """Where a site first shows that it has changed: the home page and the sitemaps."""
        maps = (each for name, each in self._catalogue.by_name.items() if name.startswith(SITEMAP))
        return [*home_chain(self._catalogue), *islice(maps, _FOLLOWED_UP)]

    def seconds_until_work(self, kinds: Iterable[WorkKind]) -> float:
        return min(map(self._seconds_until, kinds))

    def run(self, kinds: Collection[WorkKind], seconds: float) -> None:
        """Works for about this long at most. Raises FetchError if the site cannot be crawled."""
        deadline, self._started = time.monotonic() + seconds, self.now()
        with closing(AnonymousClient(self._settings, self._site)) as client:
            self._check_canary(client)
            if self._catalogue.facts["proof"] != CanaryResult.FAILED:
                checker = PageChecker(self._site, self._rules, client)
                self._read_robots_txt(client, checker)
                self._work(checker, kinds, deadline)

    def withdraw_doubted(self) -> None:
        """For when the fetch that would decide cannot be made."""
        for entry in self._catalogue.by_id.values():
            if entry.doubted:
                self._end_lease(entry)

    def _seconds_until(self, work: WorkKind) -> float:
        due = self.schedule.seconds_until(work, self.now())
        return max(due, self._limiter.seconds_until_allowed(work))

    def _check_canary(self, client: AnonymousClient) -> None:
        catalogue = self._catalogue
        canary, problem = client.check_canary()
        catalogue.set_fact("problem", problem or "")
        if canary != catalogue.facts.get("proof"):
            catalogue.set_fact("proof", canary)
            catalogue.new_version()
            self.has_withdrawn = True
        # What some other server has answered says nothing of what Apache shows a stranger.
        if (
            canary is not CanaryResult.FAILED
            and catalogue.facts.get("fetched as", canary) != canary
        ):
            for entry in catalogue.by_id.values():
                self._end_lease(entry)
            catalogue.read_all_again()
            self.plan()
        if canary is not CanaryResult.FAILED:
            catalogue.set_fact("fetched as", canary)

    def _read_robots_txt(self, client: AnonymousClient, checker: PageChecker) -> None:
        catalogue, known = self._catalogue, self._catalogue.facts.get("robots.txt")
        if time.monotonic() < self._robots_txt_read + _ROBOTS_TXT_SECONDS:
            return
        text, problem = fetch_robots_txt(client, checker, known)
        self._robots_txt_read = time.monotonic()
        robots = RobotsTxt(text)
        self._limiter.crawl_delay = robots.delay
        if not robots.allows("/"):
            problem = f"robots.txt disallows the home page; allow it for the agent {OWN_AGENT}"
        catalogue.set_fact("robots.txt problem", problem or "")
        if text != known:
            listed = (checker.local_target("/", url) for url in [*robots.sitemaps, "/sitemap.xml"])
            catalogue.set_fact("robots.txt", text)
            catalogue.set_fact("sitemaps", " ".join(SITEMAP + url for url in listed if url))
            catalogue.new_version()
            self.has_withdrawn = True
            self.plan()

    def _work(self, checker: PageChecker, kinds: Collection[WorkKind], deadline: float) -> None:
        while ready := [work for work in kinds if not self._seconds_until(work)]:
            time.sleep(self._limiter.seconds_of_pause())
            work, entry = self.schedule.take(ready)
            if self._fetch(checker, work, entry):
                self._failures = 0
            elif entry.failures == 1:  # One that is known to be broken says nothing of the site.
                self._failures += 1
            # Some broken pages must not hold up the others, but a site that is down is left alone.
            if self._failures >= _FAILURES_IN_A_ROW:
                self._failures = 0
                time.sleep(self._limiter.seconds_of_pause())
                if not self._fetch(checker, work, home := self._catalogue.add("/")):
                    raise FetchError(home.error)
            if time.monotonic() + self._limiter.seconds_of_pause() > deadline:
                return

    def _fetch(self, checker: PageChecker, work: WorkKind, entry: CatalogueEntry) -> bool:
        """Returns whether the site answered."""
        catalogue, started, self.has_fetched = self._catalogue, self.now(), True
        try:
            result = checker.check(entry.name, entry.etag, entry.modified)
        except FetchError as error:
            self._note_failure(entry, str(error), started)
            return False
        finally:
            self._limiter.spend(work, self.now() - started)
        self.has_renewed |= entry.confirmed < started - RENEW_AFTER
        catalogue.update(
            entry, checked=started, confirmed=started, wanted=0, doubted=False, failures=0
        )
        if result:
            self._record(entry, result, work)
        return True

    def _note_failure(self, entry: CatalogueEntry, error: str, now: float) -> None:
        """An error confirms nothing, so the lease runs on. For a doubted page, it ends."""
        if entry.state is PageState.NEW:
            self._catalogue.record(entry, FetchResult(PageState.FAILED), ())
        if entry.doubted:
            self._end_lease(entry)
        self._catalogue.update(
            entry, checked=now, wanted=0, failures=entry.failures + 1, error=error
        )

    def _end_lease(self, entry: CatalogueEntry) -> None:
        if entry.confirmed:
            self._catalogue.update(entry, confirmed=0)
            self.has_withdrawn = True

    def _record(self, entry: CatalogueEntry, result: FetchResult, work: WorkKind) -> None:
        catalogue, before, linked = self._catalogue, entry.state, set(entry.links)
        clicks = self.schedule.clicks.get(entry.id, 0) + 1
        names = (
            n for n in result.links if n in catalogue.by_name or self._page_limit.admits(n, clicks)
        )
        catalogue.record(entry, result, map(catalogue.add, names))
        self._discover(entry)
        if before not in (PageState.NEW, PageState.FAILED, entry.state):
            catalogue.update(entry, changed=entry.checked)
        if before is PageState.OPEN and entry.state is not PageState.OPEN:
            self.has_withdrawn = True
            self._follow_up(self._neighbours(entry))
            self._follow_up(each for each in catalogue.by_id.values() if entry.id in each.links)
        elif work is WorkKind.PRIORITY and before is not PageState.NEW:
            added = (each for each in catalogue.targets_of(entry) if each.id not in linked)
            if has_room(self._settings.site_dir(self._site.name)):
                self._follow_up(each for each in added if each.state is PageState.NEW)
            dropped = linked - set(entry.links)
            if dropped and entry in self.roots():
                self._follow_up(filter(None, map(catalogue.by_id.get, dropped)))

    def _follow_up(self, entries: Iterable[CatalogueEntry]) -> None:
        unchecked = (each for each in entries if each.checked < self._started)
        for entry in islice(unchecked, _FOLLOWED_UP):
            self.check_soon(entry, self.now())

    def _neighbours(self, entry: CatalogueEntry) -> list[CatalogueEntry]:
        """In alphabetical order, the pages of a folder and of its subfolders lie together."""
        by_name = self._catalogue.by_name
        if not self._in_order:
            self._in_order = sorted(
                n for n, each in by_name.items() if each.state is PageState.OPEN
            )
        at, reach = bisect_left(self._in_order, entry.name), _FOLLOWED_UP // 2
        return [by_name[name] for name in self._in_order[max(0, at - reach) : at + reach]]

    def _discover(self, start: CatalogueEntry) -> None:
        clicks, pending = self.schedule.clicks, [start]
        while pending:
            source = pending.pop()
            depth = clicks.get(source.id, MOST_CLICKS) + 1
            for entry in self._catalogue.targets_of(source):
                if entry.id not in clicks and depth <= MOST_CLICKS and self._allowed(entry):
                    clicks[entry.id] = depth
                    self.schedule.add_new(entry)
                    pending.append(entry)
