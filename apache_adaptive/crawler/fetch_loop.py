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
from .anonymous_client import Proof, Stranger
from .catalogue import Catalogue, Entry
from .page_checker import SITEMAP, Examiner, State, Verdict
from .page_limit import Admission, prune
from .rate_limit import Pacer, Work
from .reachability import MOST_CLICKS, fetchable, home_chain, home_is_open, reachable
from .robots_txt import RobotsTxt, fetch_robots_txt
from .schedule import RENEW_AFTER, Schedule

_ROBOTS_TXT_SECONDS = MINUTE
_FAILURES_IN_A_ROW = 5
# How many URLs one change leads to. Those that have changed too lead further.
_FOLLOWED_UP = 20


class Crawl:
    """Call `plan` before any work."""

    def __init__(self, settings: Settings, site: Site, catalogue: Catalogue, pacer: Pacer) -> None:
        self._settings, self._site, self._catalogue, self._pacer = settings, site, catalogue, pacer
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
        self._admission = Admission(catalogue, clicks, most)
        self._in_order: list[str] = []
        self.is_planned = True
        self.schedule.plan(clicks, self.views, self.now(), self.stale_before)

    def want(self, entry: Entry, due: float) -> None:
        """Has it fetched ahead of its turn."""
        if entry.id in self.schedule.clicks and due < (entry.wanted or math.inf):
            self._catalogue.update(entry, wanted=due)
            self.schedule.hurry(entry)

    def roots(self) -> list[Entry]:
        """Where a site first shows that it has changed: the home page and the sitemaps."""
        maps = (each for name, each in self._catalogue.by_name.items() if name.startswith(SITEMAP))
        return [*home_chain(self._catalogue), *islice(maps, _FOLLOWED_UP)]

    def seconds_until_work(self, kinds: Iterable[Work]) -> float:
        return min(map(self._seconds_until, kinds))

    def run(self, kinds: Collection[Work], seconds: float) -> None:
        """Works for about this long at most. Raises FetchError if the site cannot be crawled."""
        deadline, self._started = time.monotonic() + seconds, self.now()
        with closing(Stranger(self._settings, self._site)) as stranger:
            self._prove(stranger)
            if self._catalogue.facts["proof"] != Proof.FAILED:
                examiner = Examiner(self._site, self._rules, stranger)
                self._read_robots_txt(stranger, examiner)
                self._work(examiner, kinds, deadline)

    def withdraw_doubted(self) -> None:
        """For when the fetch that would decide cannot be made."""
        for entry in self._catalogue.by_id.values():
            if entry.doubted:
                self._end_lease(entry)

    def _seconds_until(self, work: Work) -> float:
        due = self.schedule.seconds_until(work, self.now())
        return max(due, self._pacer.seconds_until_allowed(work))

    def _prove(self, stranger: Stranger) -> None:
        catalogue = self._catalogue
        proof, problem = stranger.prove()
        catalogue.set_fact("problem", problem or "")
        if proof != catalogue.facts.get("proof"):
            catalogue.set_fact("proof", proof)
            catalogue.new_version()
            self.has_withdrawn = True
        # What some other server has answered says nothing of what Apache shows a stranger.
        if proof is not Proof.FAILED and catalogue.facts.get("fetched as", proof) != proof:
            for entry in catalogue.by_id.values():
                self._end_lease(entry)
            catalogue.read_all_again()
            self.plan()
        if proof is not Proof.FAILED:
            catalogue.set_fact("fetched as", proof)

    def _read_robots_txt(self, stranger: Stranger, examiner: Examiner) -> None:
        catalogue, known = self._catalogue, self._catalogue.facts.get("robots.txt")
        if time.monotonic() < self._robots_txt_read + _ROBOTS_TXT_SECONDS:
            return
        text, problem = fetch_robots_txt(stranger, examiner, known)
        self._robots_txt_read = time.monotonic()
        robots = RobotsTxt(text)
        self._pacer.crawl_delay = robots.delay
        if not robots.allows("/"):
            problem = f"robots.txt disallows the home page; allow it for the agent {OWN_AGENT}"
        catalogue.set_fact("robots.txt problem", problem or "")
        if text != known:
            listed = (examiner.local_target("/", url) for url in [*robots.sitemaps, "/sitemap.xml"])
            catalogue.set_fact("robots.txt", text)
            catalogue.set_fact("sitemaps", " ".join(SITEMAP + url for url in listed if url))
            catalogue.new_version()
            self.has_withdrawn = True
            self.plan()

    def _work(self, examiner: Examiner, kinds: Collection[Work], deadline: float) -> None:
        while ready := [work for work in kinds if not self._seconds_until(work)]:
            time.sleep(self._pacer.seconds_of_pause())
            work, entry = self.schedule.take(ready)
            if self._fetch(examiner, work, entry):
                self._failures = 0
            elif entry.failures == 1:  # One that is known to be broken says nothing of the site.
                self._failures += 1
            # Some broken pages must not hold up the others, but a site that is down is left alone.
            if self._failures >= _FAILURES_IN_A_ROW:
                self._failures = 0
                time.sleep(self._pacer.seconds_of_pause())
                if not self._fetch(examiner, work, home := self._catalogue.add("/")):
                    raise FetchError(home.error)
            if time.monotonic() + self._pacer.seconds_of_pause() > deadline:
                return

    def _fetch(self, examiner: Examiner, work: Work, entry: Entry) -> bool:
        """Returns whether the site answered."""
        catalogue, started, self.has_fetched = self._catalogue, self.now(), True
        try:
            verdict = examiner.examine(entry.name, entry.etag, entry.modified)
        except FetchError as error:
            self._note_failure(entry, str(error), started)
            return False
        finally:
            self._pacer.spend(work, self.now() - started)
        self.has_renewed |= entry.confirmed < started - RENEW_AFTER
        catalogue.update(
            entry, checked=started, confirmed=started, wanted=0, doubted=False, failures=0
        )
        if verdict:
            self._record(entry, verdict, work)
        return True

    def _note_failure(self, entry: Entry, error: str, now: float) -> None:
        """An error confirms nothing, so the lease runs on. For a doubted page, it ends."""
        if entry.state is State.NEW:
            self._catalogue.record(entry, Verdict(State.FAILED), ())
        if entry.doubted:
            self._end_lease(entry)
        self._catalogue.update(
            entry, checked=now, wanted=0, failures=entry.failures + 1, error=error
        )

    def _end_lease(self, entry: Entry) -> None:
        if entry.confirmed:
            self._catalogue.update(entry, confirmed=0)
            self.has_withdrawn = True

    def _record(self, entry: Entry, verdict: Verdict, work: Work) -> None:
        catalogue, before, linked = self._catalogue, entry.state, set(entry.links)
        clicks = self.schedule.clicks.get(entry.id, 0) + 1
        names = (
            n for n in verdict.links if n in catalogue.by_name or self._admission.admits(n, clicks)
        )
        catalogue.record(entry, verdict, map(catalogue.add, names))
        self._discover(entry)
        if before not in (State.NEW, State.FAILED, entry.state):
            catalogue.update(entry, changed=entry.checked)
        if before is State.OPEN and entry.state is not State.OPEN:
            self.has_withdrawn = True
            self._follow_up(self._neighbours(entry))
            self._follow_up(each for each in catalogue.by_id.values() if entry.id in each.links)
        elif work is Work.PROMPT and before is not State.NEW:
            added = (each for each in catalogue.targets_of(entry) if each.id not in linked)
            if has_room(self._settings.site_dir(self._site.name)):
                self._follow_up(each for each in added if each.state is State.NEW)
            dropped = linked - set(entry.links)
            if dropped and entry in self.roots():
                self._follow_up(filter(None, map(catalogue.by_id.get, dropped)))

    def _follow_up(self, entries: Iterable[Entry]) -> None:
        unchecked = (each for each in entries if each.checked < self._started)
        for entry in islice(unchecked, _FOLLOWED_UP):
            self.want(entry, self.now())

    def _neighbours(self, entry: Entry) -> list[Entry]:
        """In alphabetical order, the pages of a folder and of its subfolders lie together."""
        by_name = self._catalogue.by_name
        if not self._in_order:
            self._in_order = sorted(n for n, each in by_name.items() if each.state is State.OPEN)
        at, reach = bisect_left(self._in_order, entry.name), _FOLLOWED_UP // 2
        return [by_name[name] for name in self._in_order[max(0, at - reach) : at + reach]]

    def _discover(self, start: Entry) -> None:
        clicks, pending = self.schedule.clicks, [start]
        while pending:
            source = pending.pop()
            depth = clicks.get(source.id, MOST_CLICKS) + 1
            for entry in self._catalogue.targets_of(source):
                if entry.id not in clicks and depth <= MOST_CLICKS and self._allowed(entry):
                    clicks[entry.id] = depth
                    self.schedule.add_new(entry)
                    pending.append(entry)
