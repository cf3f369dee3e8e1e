"""Fetching the URLs that are due, and following up on what they show."""

import math
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace

from .. import OWN_AGENT
from ..config import Settings, Site
from ..errors import FetchError
from ..pages.cms import SITEMAP
from ..pages.content import Content
from ..pages.url_normalisation import PageRules
from ..system.disk_space import has_room
from ..units import MINUTE
from .anonymous_client import AnonymousClient
from .catalogue import Catalogue, CatalogueEntry, Fact
from .fetch_result import FetchResult, PageState
from .follow_ups import FollowUps
from .link_reachability import MOST_CLICKS, fetchable, home_is_open, reachable
from .link_resolver import LinkResolver
from .list_checker import check_list
from .list_names import is_list, list_name
from .page_checker import PageChecker
from .page_limit import PageLimit, prune
from .parameter_learning import ParameterLearner, Trial
from .rate_limit import RateLimiter, WorkKind
from .robots_txt import RobotsTxt, fetch_robots_txt
from .schedule import RENEW_AFTER, Schedule, StaleBefore
from .sweeps import Sweeps

_ROBOTS_TXT_SECONDS = MINUTE
# After this many, the home page is tried to see whether the whole site is down.
_FAILURES_IN_A_ROW = 5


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
        self.rules = PageRules(site.pages, settings.mount)
        self.learner = ParameterLearner(catalogue, self.rules)
        self._robots = RobotsTxt(catalogue.fact(Fact.ROBOTS_TXT))
        self._links = LinkResolver(site, self.rules, self.learner, self._robots_allow)
        self.sweeps = Sweeps(site.crawl.recheck)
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
        clicks = reachable(catalogue, self.rules, self.unlinked)
        has_surplus = len(catalogue.by_id) > min(len(clicks), most)
        # While the home page is away, all else is out of reach, but is kept for its return.
        if has_surplus and home_is_open(catalogue):
            prune(catalogue, clicks, most)
            clicks = {number: n for number, n in clicks.items() if number in catalogue.by_id}
        self._is_allowed = fetchable(catalogue, self.rules)
        self._page_limit = PageLimit(catalogue, clicks, most)
        self.is_planned = True
        stale = StaleBefore(self.stale_before, self.sweeps.started)
        self.schedule.plan(clicks, self.views, self.now(), stale)

    @property
    def has_trials(self) -> bool:
        """Whether a query parameter waits to be tried."""
        return self.learner.next_trial() is not None

    def seconds_until_work(self, kinds: Iterable[WorkKind]) -> float:
        return min(map(self._seconds_until, kinds))

    def run(self, kinds: Collection[WorkKind], seconds: float) -> None:
        """Works for about this long at most. Raises FetchError if the site cannot be crawled."""
        deadline = time.monotonic() + seconds
        may_add = has_room(self._settings.site_dir(self._site.name))
        self._follow_ups = FollowUps(self._catalogue, self.schedule, self.sweeps, self.now, may_add)
        with closing(AnonymousClient(self._settings, self._site)) as client:
            self._check_canary(client)
            if self._catalogue.may_fetch:
                self._read_robots_txt(client)
                self._fetch_until(deadline, client, kinds)

    def withdraw_unchecked(self) -> None:
        """Ends the leases of pages that need a recheck, for when that cannot be made."""
        for entry in self._catalogue.by_id.values():
            if entry.needs_recheck:
                self._end_lease(entry)

    def _seconds_until(self, kind: WorkKind) -> float:
        until_due = self.schedule.seconds_until(kind, self.now())
        if kind is WorkKind.NEW and self.has_trials:
            until_due = 0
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

    def _read_robots_txt(self, client: AnonymousClient) -> None:
        if time.monotonic() < self._robots_txt_read_at + _ROBOTS_TXT_SECONDS:
            return
        catalogue = self._catalogue
        known = catalogue.fact(Fact.ROBOTS_TXT) if catalogue.has_fact(Fact.ROBOTS_TXT) else None
        text, problem = fetch_robots_txt(client, self._links, known)
        self._robots_txt_read_at = time.monotonic()
        robots = self._robots = RobotsTxt(text)
        self._limiter.crawl_delay = robots.delay
        if not robots.allows("/"):
            problem = f"robots.txt disallows the home page; allow it for the agent {OWN_AGENT}"
        catalogue.set_fact(Fact.ROBOTS_TXT_PROBLEM, problem or "")
        if text != known:
            targets = self._links.targets("/", [*robots.sitemaps, "/sitemap.xml"])
            catalogue.set_fact(Fact.ROBOTS_TXT, text)
            catalogue.set_fact(
                Fact.SITEMAPS, " ".join(list_name(SITEMAP, each) for each in targets)
            )
            catalogue.new_version()
            self.has_withdrawn = True
            self.plan()

    def _robots_allow(self, target: str) -> bool:
        return self._robots.allows(target)

    def _fetch_until(
        self, deadline: float, client: AnonymousClient, kinds: Collection[WorkKind]
    ) -> None:
        while ready := [kind for kind in kinds if self._seconds_until(kind) == 0]:
            time.sleep(self._limiter.seconds_of_pause())
            trial = self.learner.next_trial()
            if trial and WorkKind.NEW in ready and WorkKind.PRIORITY not in ready:
                self._hold_trial(client, trial)
            else:
                self._fetch_next(client, ready)
            if self.learner.has_renamed:
                self.learner.has_renamed = False
                self._catalogue.read_all_again()
                self.plan()
            if time.monotonic() + self._limiter.seconds_of_pause() > deadline:
                return

    def _fetch_next(self, client: AnonymousClient, ready: Collection[WorkKind]) -> None:
        queued = [kind for kind in ready if self.schedule.seconds_until(kind, self.now()) == 0]
        kind, entry = self.schedule.take(queued)
        if self._fetch(client, kind, entry):
            self._failures_in_a_row = 0
        elif entry.failures == 1:  # One that is known to be broken says nothing of the site.
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= _FAILURES_IN_A_ROW:
            self._require_home_page(client, kind)

    def _hold_trial(self, client: AnonymousClient, trial: Trial) -> None:
        page = self._content_at(client, trial.target)
        without = self._content_at(client, trial.target_without) if page else None
        if without is None:  # That proves nothing if the whole site is down.
            self._require_home_page(client, WorkKind.NEW)
        self.learner.decide(trial, page, without)

    def _content_at(self, client: AnonymousClient, target: str) -> Content | None:
        if not self._robots_allow(target) or self.rules.is_excluded(target):
            return None
        time.sleep(self._limiter.seconds_of_pause())
        started = self.now()
        content = None
        with suppress(FetchError):  # Many a script fails without its parameter.
            content = PageChecker(self._links, client).content_at(target)
        self._limiter.spend(WorkKind.NEW, self.now() - started)
        return content

    def _require_home_page(self, client: AnonymousClient, kind: WorkKind) -> None:
        """Some broken pages must not hold up the others, but a site that is down is left alone."""
        self._failures_in_a_row = 0
        time.sleep(self._limiter.seconds_of_pause())
        home = self._catalogue.add("/")
        if not self._fetch(client, kind, home):
            raise FetchError(home.error)

    def _fetch(self, client: AnonymousClient, kind: WorkKind, entry: CatalogueEntry) -> bool:
        """Returns whether the site answered."""
        started = self.now()
        self.has_fetched = True
        try:
            result = self._check(client, entry)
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

    def _check(self, client: AnonymousClient, entry: CatalogueEntry) -> FetchResult | None:
        if is_list(entry.name):
            return check_list(entry.name, self._links, client)
        return PageChecker(self._links, client).check(entry.name, entry.etag, entry.modified)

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
        before = replace(entry)
        clicks = self.schedule.clicks.get(entry.id, 0) + 1
        targets = []
        for name in result.links:
            if name in catalogue.by_name or self._page_limit.admit(name, clicks):
                targets.append(catalogue.add(name))
        catalogue.record(entry, result, targets)
        self._queue_newly_reachable(entry)
        if before.state is PageState.NEW:
            return
        if before.state not in (PageState.FAILED, entry.state):
            catalogue.update(entry, changed=entry.checked)
        if before.state is PageState.OPEN and entry.state is not PageState.OPEN:
            self.has_withdrawn = True
        self._follow_ups.of_change(before, entry, is_priority=kind is WorkKind.PRIORITY)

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
