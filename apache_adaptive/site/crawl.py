"""A polite crawl: one request at a time, at most half the time, most visited pages first."""

import heapq
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing

from ..config import Settings, Site
from ..errors import FetchError
from ..logs.pages import PageRules
from .catalogue import DOUBTED, Catalogue, Entry
from .reach import MOST_CLICKS, fetchable, home_is_open, reachable
from .robots_txt import RobotsTxt
from .stranger import Proof, Stranger
from .verdicts import SITEMAP, Examiner, State, Verdict

_ROBOTS_TXT_BYTES = 500 << 10
_FAILURES_IN_A_ROW = 5
_RETRY_SECONDS = 300
_SECONDS_FOR_DOUBTS = 5
# On a large site, rechecks slow down to one page in this many seconds.
_SECONDS_PER_RECHECK = 2


class Crawl:
    """`visitors` gives a page's popularity. `unlinked` pages need no link to be fetched."""

    def __init__(
        self,
        settings: Settings,
        site: Site,
        catalogue: Catalogue,
        visitors: Callable[[str], float],
        unlinked: Collection[str],
    ) -> None:
        self._settings, self._site, self._catalogue = settings, site, catalogue
        self._visitors, self._unlinked = visitors, unlinked
        self._rules = PageRules(site.pages, settings.mount)
        self._interval = max(site.crawl.recheck, _SECONDS_PER_RECHECK * len(catalogue.by_id))
        self._queue: list[tuple[float, float, int, int]] = []
        self._clicks: dict[int, int] = {}
        self._stale_before = self._deadline = 0.0

    def doubt(self, names: Iterable[str]) -> None:
        """Refetch these first. A name that the crawl has not found by itself is ignored."""
        for entry in filter(None, map(self._catalogue.by_name.get, names)):
            if entry.state in (State.OPEN, State.NOINDEX):
                self._catalogue.mark(entry, DOUBTED)
        self._catalogue.commit()

    def run(self, seconds: float, recheck_all: bool) -> bool:
        """Returns whether work is left. Raises FetchError if the site stops answering."""
        self._deadline = time.monotonic() + seconds
        self._stale_before = time.time() - (0 if recheck_all else self._interval)
        try:
            self._plan()
            was_proven = self._catalogue.facts.get("proof") == Proof.STRANGER
            if was_proven and not self._has_work_now():
                return bool(self._queue)
            with closing(Stranger(self._settings, self._site)) as stranger:
                proof, problem = stranger.prove()
                self._catalogue.set_fact("proof", proof)
                self._catalogue.set_fact("problem", problem or "")
                if proof is Proof.FAILED:
                    return False
                examiner = Examiner(self._site, self._rules, stranger)
                delay = self._read_robots_txt(stranger, examiner)
                self._plan()
                self._work(examiner, delay)
            self._drop_unreachable()
        finally:
            self._catalogue.commit()
        return bool(self._queue)

    def _plan(self) -> None:
        for name in ("/", *self._catalogue.facts.get("sitemaps", "").split(), *self._unlinked):
            self._catalogue.add(name)
        self._allowed = fetchable(self._catalogue, self._rules)
        self._clicks, self._queue = reachable(self._catalogue, self._rules, self._unlinked), []
        for number in self._clicks:
            self._offer(self._catalogue.by_id[number])

    def _offer(self, entry: Entry) -> None:
        if entry.checked < self._stale_before:
            # Doubted pages, then new ones, then those checked longest ago.
            urgency = entry.checked // 60, -self._visitors(entry.name), self._clicks[entry.id]
            heapq.heappush(self._queue, (*urgency, entry.id))

    def _has_work_now(self) -> bool:
        """Doubted pages are looked at even when the budget is spent."""
        extra = _SECONDS_FOR_DOUBTS if self._queue and self._queue[0][0] < 0 else 0
        return bool(self._queue) and time.monotonic() < self._deadline + extra

    def _work(self, examiner: Examiner, delay: float) -> None:
        failures = 0
        while self._has_work_now():
            started = time.monotonic()
            entry = self._catalogue.by_id[heapq.heappop(self._queue)[-1]]
            try:
                verdict = examiner.examine(entry.name, entry.etag, entry.modified)
            except FetchError:
                self._note_failure(entry)
                if (failures := failures + 1) >= _FAILURES_IN_A_ROW:
                    raise
            else:
                failures = 0
                self._catalogue.mark(entry, time.time())
                if verdict:
                    self._catalogue.record(entry, verdict, self._entries(verdict.links))
                self._discover(entry)
            time.sleep(max(delay, min(time.monotonic() - started, 1)))

    def _note_failure(self, entry: Entry) -> None:
        """A passing error changes nothing, unless the page was already in doubt."""
        if entry.checked == DOUBTED or entry.state is State.NEW:
            links = list(filter(None, map(self._catalogue.by_id.get, entry.links)))
            self._catalogue.record(entry, Verdict(State.FAILED), links)
        self._catalogue.mark(entry, time.time() - max(0, self._interval - _RETRY_SECONDS))

    def _entries(self, names: Iterable[str]) -> Iterable[Entry]:
        catalogue = self._catalogue
        for name in names:
            if name in catalogue.by_name or len(catalogue.by_id) < self._site.crawl.max_pages:
                yield catalogue.add(name)

    def _discover(self, start: Entry) -> None:
        pending = [start]
        while pending:
            source = pending.pop()
            clicks = self._clicks[source.id] + 1
            for entry in filter(None, map(self._catalogue.by_id.get, source.links)):
                if entry.id not in self._clicks and clicks <= MOST_CLICKS and self._allowed(entry):
                    self._clicks[entry.id] = clicks
                    self._offer(entry)
                    pending.append(entry)

    def _read_robots_txt(self, stranger: Stranger, examiner: Examiner) -> float:
        target: str | None = "/robots.txt"
        for _ in range(3):
            response = stranger.get(target or "", {}, lambda _: _ROBOTS_TXT_BYTES)
            moved = response.headers.get("Location")
            if not (target := moved and examiner.local_target("/", moved)):
                break
        if response.status >= 500:
            raise FetchError(f"/robots.txt answered {response.status}")
        text = response.body.decode(errors="replace") if response.status == 200 else ""
        robots = RobotsTxt(text)
        targets = (examiner.local_target("/", url) for url in [*robots.sitemaps, "/sitemap.xml"])
        self._catalogue.set_fact("robots.txt", text)
        self._catalogue.set_fact("sitemaps", " ".join(SITEMAP + url for url in targets if url))
        return robots.delay

    def _drop_unreachable(self) -> None:
        """An entry that is out of reach but still linked is only emptied, so links stay whole."""
        catalogue = self._catalogue
        if not home_is_open(catalogue):
            return
        in_reach = reachable(catalogue, self._rules, self._unlinked).keys()
        linked = set[int]().union(*(catalogue.by_id[number].links for number in in_reach))
        for entry in [catalogue.by_id[number] for number in catalogue.by_id.keys() - in_reach]:
            if entry.id not in linked:
                catalogue.remove(entry)
            elif entry.state is not State.NEW:
                catalogue.record(entry, Verdict(State.NEW), ())
                catalogue.mark(entry, 0)
