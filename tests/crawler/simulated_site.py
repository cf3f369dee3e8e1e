"""The service's crawler on a simulated site, with a clock that runs as fast as a test likes."""

import time
from contextlib import closing
from dataclasses import replace
from email.message import Message

from apache_adaptive.backend import open_store
from apache_adaptive.config import Settings, Site
from apache_adaptive.crawler.anonymous_client import ANONYMOUS_ADDRESS, canary_text
from apache_adaptive.crawler.crawler import Crawler, CrawlRequest
from apache_adaptive.crawler.recently_shown_pages import ShownPages
from apache_adaptive.errors import FetchError
from apache_adaptive.health.overall import check_health
from apache_adaptive.snapshots.visibility import current_visibility
from apache_adaptive.store import event_kinds
from apache_adaptive.system import clock
from apache_adaptive.system.http_client import HttpClient, HttpResponse
from apache_adaptive.units import now_us
from tests.rig import html

HOUR = 3600


class SimulatedSite:
    """`pages` maps a path to its HTML, a status, or (status, headers[, body]).
    `others` gives the rest.

    `elapsed` is the true time; the wall clock is `skew` seconds ahead of it.
    """

    def __init__(self, state_dir, monkeypatch):
        self.pages, self.others = {}, lambda _: 404
        self.is_down, self.latency = False, 0.01
        self.fetches, self.last_opened = [], {}
        self.elapsed, self.skew, self._due = 0.0, 0.0, 0.0
        self.site = Site(name="site", origin="http://site.example")
        self._state_dir, self.crawler = state_dir, None
        start = time.time()
        monkeypatch.setattr(time, "time", lambda: start + self.elapsed + self.skew)
        monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
        monkeypatch.setattr(time, "monotonic", lambda: self.elapsed)
        monkeypatch.setattr(time, "sleep", self.wait)
        monkeypatch.setattr(clock, "_uptime", lambda: self.elapsed)
        monkeypatch.setattr("os.fsync", lambda _: None)
        monkeypatch.setattr(HttpClient, "get", lambda _, target, *__: self._answer(target))

    @property
    def settings(self):
        return Settings(state_dir=self._state_dir, sites={"site": self.site})

    @property
    def folder(self):
        return self.settings.site_dir("site")

    def link_from_home(self, *paths):
        self.pages |= {path: html(path) for path in paths} | {"/": html("Home", links=paths)}
        return self

    def configure(self, section, **values):
        self.site = replace(self.site, **{section: replace(getattr(self.site, section), **values)})
        self.restart()

    def restart(self):
        if self.crawler:
            self.crawler.close()
        self.crawler, self._due = None, 0

    def wait(self, seconds):
        self.elapsed += seconds

    def serve(self, seconds, tick=1):
        """Runs the service's crawler, which is looked after every `tick` seconds."""
        end = self.elapsed + seconds
        self.crawler = self.crawler or Crawler(self.settings, self.site, is_service=True)
        with closing(open_store(self.settings)) as store:
            cursor = store.revisions().get("site", {})
            while self.elapsed < end:
                if self.elapsed >= self._due or self.crawler.has_new_work(cursor):
                    wait = self.crawler.step(store, cursor)
                    self._due = self.elapsed + wait
                self.wait(tick)
        return self

    def by_hand(self, seconds=120, **task):
        crawler = Crawler(self.settings, self.site, is_service=False)
        with closing(open_store(self.settings)) as store, closing(crawler):
            return crawler.run(store, CrawlRequest(seconds, **task))

    def log(self, kind, *paths, ago=0, visitor=event_kinds.NOBODY, address=0):
        with closing(open_store(self.settings)) as store:
            when = now_us() - ago * 10**6
            store.add({"site": [(visitor, when, path, kind, address) for path in paths]})

    def show(self, *paths):
        ShownPages(self.folder).note(paths)

    def shown(self):
        visibility = current_visibility(self.settings, self.site, for_operator=False)
        return {name for name in visibility.pages.names if visibility.shows(name)}

    def warnings(self):
        return " ".join(w for w in check_health(self.settings).warnings if "no snapshot" not in w)

    def _answer(self, target):
        if self.is_down:
            raise FetchError("refused")
        if target == "/adaptive/canary":
            return HttpResponse(200, Message(), canary_text("site", ANONYMOUS_ADDRESS).encode())
        self.fetches.append((self.elapsed, target))
        self.wait(self.latency)
        page = self.pages[target] if target in self.pages else self.others(target)
        if isinstance(page, str):
            page = page.encode()
        if isinstance(page, bytes):
            self.last_opened[target] = self.elapsed
            page = 200, {}, page
        status, fields, body = (*page, b"")[:3] if isinstance(page, tuple) else (page, {}, b"")
        headers = Message()
        for name, value in ({"Content-Type": "text/html"} | fields).items():
            headers[name] = value
        return HttpResponse(status, headers, body)
