"""The crawl's own time and memory, on simulated blogs that answer at once."""

import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from apache_adaptive.crawler.crawler import CrawlOutcome
from tests.crawler.simulated_site import SimulatedSite

from .measuring import run, table

_SIZES = (1_000, 10_000, 100_000)
_POSTS_PER_ARCHIVE = 20
_POSTS_PER_SITEMAP = 40_000
# One post in this many is a copy of the one before it.
_COPY_EVERY = 50
_WORDS = [f"w{number:x}" for number in range(20_000)]
_MENU = "".join(f"<li><a href='/post/{n}/'>Post {n}</a></li>" for n in range(10))
_TEMPLATE = f"""<html lang=en><title>{{title}} – A blog</title><body><ul class=menu>{_MENU}</ul>
<div><p>We keep cookies on your device, as nearly every site does.</p></div>
<h1>{{title}}</h1>{{body}}<p>Made with care, and with a simulated text.</p></body></html>"""


def _paragraphs(number: int) -> list[str]:
    rng = random.Random(number)
    return [" ".join(rng.choices(_WORDS, k=50)) + "." for _ in range(6)]


def _post(number: int) -> str:
    if number % _COPY_EVERY == 1:
        number -= 1
    body = "".join(f"<p>{paragraph}</p>" for paragraph in _paragraphs(number))
    body += f"<p><a href='/archive/{number // _POSTS_PER_ARCHIVE}/'>More</a></p>"
    return _TEMPLATE.format(title=f"Post {number}", body=body)


def _archive(number: int) -> str:
    posts = range(number * _POSTS_PER_ARCHIVE, (number + 1) * _POSTS_PER_ARCHIVE)
    body = "".join(
        f"<h2><a href='/post/{n}/'>Post {n}</a></h2><p>{_paragraphs(n)[0][:150]}…</p>"
        for n in posts
    )
    return _TEMPLATE.format(title=f"Archive {number}", body=body)


def _crawl(pages: int, folder: Path) -> dict[str, float]:
    """The site's clock stands still, so the crawl publishes only at its end."""
    posts = pages * _POSTS_PER_ARCHIVE // (_POSTS_PER_ARCHIVE + 1)
    posts -= posts % _POSTS_PER_ARCHIVE
    site = SimulatedSite(folder, pytest.MonkeyPatch())
    site.latency = 0
    starts = range(0, posts, _POSTS_PER_SITEMAP)
    site.pages["/"] = _archive(0)
    site.pages["/robots.txt"] = "".join(f"Sitemap: /map/{start}\n" for start in starts)
    for start in starts:
        numbers = range(start, min(start + _POSTS_PER_SITEMAP, posts))
        site.pages[f"/map/{start}"] = "".join(f"http://site.example/post/{n}/\n" for n in numbers)

    def answer(target: str) -> str | int:
        kind, _, number = target.strip("/").partition("/")
        makers = {"post": _post, "archive": _archive}
        return makers[kind](int(number)) if kind in makers else 404

    site.others = answer
    started = time.process_time()
    assert site.by_hand() is CrawlOutcome.DONE
    crawled = time.process_time()
    site.pages["/post/7/"] = _post(7).replace("w1", "edited")
    site.wait(100)
    site.by_hand(names=["/post/7/"])
    assert len(site.shown()) > 0.95 * pages
    return {"crawl": crawled - started, "edit": time.process_time() - crawled}


def _rows() -> Iterator[list[str]]:
    for pages in _SIZES:
        with tempfile.TemporaryDirectory() as folder:
            done = run(sys.executable, "-m", __name__, pages, folder)
            disk = next(Path(folder).rglob("catalogue.sqlite")).stat().st_size
        seconds = json.loads(done.output)
        yield [
            f"{pages:,}",
            f"{seconds['crawl']:.1f} s",
            f"{1000 * seconds['crawl'] / pages:.2f} ms",
            f"{done.megabytes:,.0f} MB",
            f"{disk / 1e6:,.0f} MB",
            f"{seconds['edit']:.1f} s",
        ]


def main() -> None:
    header = ["pages", "CPU time", "for each page", "peak memory", "catalogue", "one edit"]
    table("Crawling a simulated blog", header, _rows())


if __name__ == "__main__":
    print(json.dumps(_crawl(int(sys.argv[1]), Path(sys.argv[2]))))
