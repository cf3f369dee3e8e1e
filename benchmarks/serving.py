"""The handler beside a hello-world app, and static pages with and without the snippet."""

import random
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from statistics import median

from apache_adaptive.admin.private_apache import unprivileged_runtime
from apache_adaptive.backend import open_store
from apache_adaptive.config import load_settings
from apache_adaptive.crawler.catalogue import Catalogue
from apache_adaptive.crawler.fetch_result import FetchResult, PageState
from apache_adaptive.logs.visitor_keys import VisitorKeys
from apache_adaptive.pages.content import Content
from apache_adaptive.snapshots.usage import UsageSnapshots
from apache_adaptive.units import DAY_US, SECOND_US, now_us
from tests.logs_by_hand import FIREFOX, eventually
from tests.rig import SITE, Rig, html, open_folder

from .measuring import table
from .simulation import fill_store, page_names, simulated_events

VISITORS = 2000
ENDPOINTS = {
    "page": "/adaptive/",
    "fragment": "/adaptive/fragment",
    "JSON": "/adaptive/suggestions.json",
    # Each of these is also a page view, so histories grow and no answer can be reused.
    "fragment, new view each time": "/adaptive/fragment?page=PAGE",
    "JSON, new view each time": "/adaptive/suggestions.json?page=PAGE",
}
_SECONDS, _ROUNDS = 3, 3
_HELLO = """
def application(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html"), ("Content-Length", "5")])
    return [b"Hello"]
"""
_SCRIPT = """
local requests, at = {}, 0
function init()
  for line in io.lines("%s") do
    local target, cookie = line:match("(%%S+) (%%S+)")
    local headers = {Host = "%s", ["User-Agent"] = "%s", Cookie = "adaptive_id=" .. cookie}
    requests[#requests + 1] = wrk.format("GET", target, headers)
  end
end
function request()
  at = at %% #requests + 1
  return requests[at]
end
function done(summary, latency)
  local failed = summary.errors.status + summary.errors.timeout + summary.errors.connect
  print("result", summary.requests, summary.duration, latency:percentile(99), failed)
end
"""


@dataclass(frozen=True)
class Load:
    requests: int
    rate: float
    p99_ms: float
    errors: int


def cookie(number: int) -> str:
    return f"{number + 1:x}.{number:013x}"


def load(rig: Rig, target: str, pages: list[str]) -> Load:
    """`wrk -t1 -c16`, going round all the visitors, each on various pages."""
    rng, listing, script = random.Random(0), rig.folder / "requests", rig.folder / "load.lua"
    targets = (target.replace("PAGE", rng.choice(pages)) for _ in range(10 * VISITORS))
    listing.write_text("".join(f"{t} {cookie(n % VISITORS)}\n" for n, t in enumerate(targets)))
    script.write_text(_SCRIPT % (listing, SITE, FIREFOX))
    command = ["wrk", "-t1", "-c16", f"-d{_SECONDS}s", "-s", script, rig.url]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    requests, micros, p99, errors = map(int, re.search(r"result\s(.*)", output)[1].split())
    return Load(requests, requests / micros * 1e6, p99 / 1000, errors)


def middle(loads: list[Load]) -> Load:
    return Load(
        sum(each.requests for each in loads),
        median(each.rate for each in loads),
        median(each.p99_ms for each in loads),
        sum(each.errors for each in loads),
    )


@contextmanager
def new_rig() -> Iterator[Rig]:
    folder = open_folder()
    with closing(Rig(unprivileged_runtime(folder))) as rig:
        rig.server = "KeepAlive On\nMaxKeepAliveRequests 0\n"
        yield rig
    shutil.rmtree(folder)


@contextmanager
def busy_site(pages: int, sessions: int, **settings: object) -> Iterator[Rig]:
    """A mined site with simulated visitors, 2,000 of whom hold a cookie and have three visits."""
    with new_rig() as rig:
        (rig.folder / "hello.wsgi").write_text(_HELLO)
        rig.vhost = (
            "WSGIScriptAlias /hello @FOLDER@/hello.wsgi process-group=apache-adaptive "
            "application-group=%{GLOBAL}\n<Location /hello>\nRequire all granted\n</Location>"
        )
        rig.settings |= {"crawl": {"budget": "1s", "max_pages": pages + 10}, **settings}
        rig.write({"index.html": html("Home")}).start().mine()
        _populate(rig, pages, sessions)
        rig.apache.stop()  # The catalogue is simulated, and must not be rechecked.
        if rig.runtime.account:
            subprocess.run(["chown", "-R", ":".join(rig.runtime.account), rig.state], check=True)
        assert rig.mine()["public_pages"] > pages
        rig.apache.error_log.unlink()
        rig.apache.start()
        visitor = rig.visitor()
        visitor.cookies["adaptive_id"] = cookie(0)
        for _ in range(10):
            answer = visitor.suggestions()
            assert answer["personalised"] and len(answer["pages"]) == 10, answer
        yield rig


def _populate(rig: Rig, pages: int, sessions: int) -> None:
    settings, since = load_settings(rig.config), now_us() - 20 * DAY_US
    fill_store(settings, sessions, pages, start=since, span=19 * DAY_US, site=SITE)
    keys, numbers = VisitorKeys(settings), {}
    periods = (
        (since, 10 * DAY_US),
        (since + 10 * DAY_US, 9 * DAY_US),
        (now_us() - 900 * SECOND_US, SECOND_US),
    )
    with closing(open_store(settings)) as store:
        for seed, (start, span) in enumerate(periods):
            (events,) = simulated_events(VISITORS, pages, 1000 * VISITORS, start, span, seed)
            numbers.clear()
            holders = (
                keys.of_cookie(cookie(numbers.setdefault(e[0], len(numbers)))) for e in events
            )
            store.add(
                {SITE: [(key, *e[1:4], e[0]) for key, e in zip(holders, events, strict=True)]}
            )
    with closing(Catalogue(settings.site_dir(SITE))) as catalogue:
        entries = [catalogue.add(name) for name in page_names(pages)]
        catalogue.record(
            catalogue.add("/"), FetchResult(PageState.OPEN, (), Content("Home")), entries[:30]
        )
        for at, entry in enumerate(entries):
            text = f"A simulated page, number {at}, with a snippet of the usual length. " * 2
            result = FetchResult(PageState.OPEN, (), Content(f"The title of page {at}", text))
            catalogue.record(entry, result, entries[20 * at + 30 : 20 * at + 50])
            catalogue.update(entry, checked=time.time(), confirmed=time.time())
        catalogue.commit()


@contextmanager
def swapping_snapshots(rig: Rig) -> Iterator[None]:
    """Publishes the snapshot again every two seconds."""
    snapshots, stop = UsageSnapshots(rig.state / "sites" / SITE), threading.Event()

    def swap() -> None:
        while not stop.wait(2):
            source = snapshots.folders()[0]
            with snapshots.draft() as (draft, _):
                draft.chmod(0o755)
                for file in source.iterdir():
                    (draft / file.name).hardlink_to(file)

    thread = threading.Thread(target=swap)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _beside_hello(rig: Rig, target: str, pages: list[str], swaps: bool = False) -> list[object]:
    """In alternating rounds, as a shared machine's speed changes from minute to minute."""
    rounds = []
    for _ in range(_ROUNDS):
        hello = load(rig, "/hello", pages)
        with swapping_snapshots(rig) if swaps else nullcontext():
            rounds.append((hello, load(rig, target, pages)))
    hello, ours = map(middle, zip(*rounds, strict=True))
    return [
        f"{ours.rate:,.0f} / {hello.rate:,.0f}",
        f"{ours.rate / hello.rate:.2f}×",
        f"{ours.p99_ms:.1f} / {hello.p99_ms:.1f}",
        ours.errors,
    ]


def _handler_rows() -> Iterator[list[object]]:
    for pages, sessions in ((1000, 50_000), (100_000, 300_000)):
        names = page_names(pages)
        with busy_site(pages, sessions) as rig:
            for name, target in ENDPOINTS.items():
                yield [f"{pages:,}", name, *_beside_hello(rig, target, names)]
            swapped = _beside_hello(rig, ENDPOINTS["JSON"], names, swaps=True)
            yield [f"{pages:,}", "JSON, swapping snapshots", *swapped]


def _static_rows() -> Iterator[list[object]]:
    names = page_names(200)
    with ExitStack() as stack:
        plain, adaptive = rigs = [stack.enter_context(new_rig()) for _ in range(2)]
        plain.before_snippet = "UnDefine ADAPTIVE_MOUNT"
        for rig in rigs:
            rig.write({name[1:]: html(name, "Some text. " * 900) for name in names}).start()
        rounds = [[load(rig, "PAGE", names) for rig in rigs] for _ in range(3 * _ROUNDS)]
        without, with_it = map(middle, zip(*rounds, strict=True))
        time.sleep(1)
        stored = eventually(lambda: len(adaptive.events()))
    yield ["without the snippet", f"{without.rate:,.0f}", "", "", ""]
    ratio = f"{with_it.rate / without.rate:.2f}×"
    yield ["with it", f"{with_it.rate:,.0f}", ratio, f"{with_it.requests:,}", f"{stored:,}"]


def static() -> None:
    header = ["static pages", "requests/s", "ratio", "answered", "stored"]
    table("Cost to the site", header, _static_rows())


def handler() -> None:
    header = ["pages", "URL", "requests/s, ours / hello-world", "ratio", "p99 ms", "errors"]
    table("Serving", header, _handler_rows())
