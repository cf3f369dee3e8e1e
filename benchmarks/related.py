"""Related pages with no log: how good they are, and the time and memory that they take."""

import json
import sqlite3
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

from apache_adaptive.arrays import largest
from apache_adaptive.crawler import text_index
from apache_adaptive.evaluation.replay import ndcg
from apache_adaptive.related.lists_cache import current_lists
from apache_adaptive.snapshots.public_pages import PublicPages
from apache_adaptive.snapshots.site import INDEX_FILE, SiteSnapshot
from apache_adaptive.snapshots.site_manifest import SiteManifest
from apache_adaptive.system.clock import read_clock

from .measuring import run, table

_TOP = 5
_SIZES = (1_000, 10_000, 100_000)
# Simulated text: half of a page's words are those of its topic, and half are everyone's.
_PAGES_PER_TOPIC = 50
_WORDS_PER_PAGE = 600
_WORDS_PER_TOPIC = 300
_VOCABULARY = 200_000


def _quality(data: Path, folder: Path) -> Iterator[list[str]]:
    """Ours is crawled, mined and asked for suggestions.json, as on a real site."""
    import lxml.html
    from sklearn.feature_extraction.text import TfidfVectorizer

    from tests.web.handler import Handler

    with tarfile.open(data / "sites/manpages.tar.xz") as archive:
        files = [member for member in archive if member.isfile()]
        pages = {f"/{Path(f.name).name}": archive.extractfile(f).read() for f in files}
    home = pages.pop("/index.html")
    tasks = list(map(json.loads, (data / "sites/manpages.jsonl").read_text().splitlines()))

    with pytest.MonkeyPatch.context() as monkeypatch:
        handler = Handler(folder, monkeypatch).with_pages(pages | {"/": home})
        ours = [
            ndcg(handler.suggested(f"page={quote(t['page'])}"), t["pages"], _TOP) for t in tasks
        ]
    yield ["apache-adaptive", f"{np.mean(ours):.3f}"]

    names = list(pages)
    texts = [lxml.html.fromstring(page).text_content() for page in pages.values()]
    tuned = TfidfVectorizer(sublinear_tf=True, stop_words="english")
    for name, vectoriser in (("TF-IDF", TfidfVectorizer()), ("The same, tuned", tuned)):
        vectors = vectoriser.fit_transform(texts)
        cosines = (vectors @ vectors.T).toarray() - np.eye(len(names))
        ranked = {page: largest(row, _TOP) for page, row in zip(names, cosines, strict=True)}
        scores = [ndcg([names[at] for at in ranked[t["page"]]], t["pages"], _TOP) for t in tasks]
        yield [name, f"{np.mean(scores):.3f}"]


def _write_index(count: int, folder: Path) -> None:
    """Word frequencies follow Zipf's law."""
    rng = np.random.default_rng(0)
    words = np.array([f"w{number:x}" for number in range(_VOCABULARY)], object)

    def by_zipf(size: int, among: int) -> np.ndarray:
        return (among ** rng.random(size)).astype(int) - 1

    topics = rng.integers(_VOCABULARY, size=(count // _PAGES_PER_TOPIC, _WORDS_PER_TOPIC))
    with closing(sqlite3.connect(folder / INDEX_FILE)) as index, index:
        index.executescript(text_index.SCHEMA)
        for page in range(count):
            own = topics[page // _PAGES_PER_TOPIC][by_zipf(_WORDS_PER_PAGE // 2, _WORDS_PER_TOPIC)]
            text = words[np.concatenate([own, by_zipf(_WORDS_PER_PAGE // 2, _VOCABULARY)])]
            row = (page + 1, " ".join(text[:5]), " ".join(text))
            index.execute("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", row)


def _build(count: int, folder: Path, changed: int) -> dict[str, float]:
    """The first `changed` pages have another digest."""
    pages = PublicPages(
        ids=range(1, count + 1),
        kinds=np.zeros(count, np.int8),
        digests=(np.arange(count) < changed).astype(np.int64),
        languages=["en"] * count,
        categories=[""] * count,
        chapters=[""] * count,
    )
    snapshot = SiteSnapshot(SiteManifest("", read_clock(), ""), pages, folder)
    started = time.perf_counter()
    lists = current_lists(folder, snapshot, save=True)
    seconds = time.perf_counter() - started
    nearest = np.asarray(lists.argmax(axis=1)).ravel()
    right = np.mean(nearest // _PAGES_PER_TOPIC == np.arange(count) // _PAGES_PER_TOPIC)
    return {"seconds": seconds, "right": float(right)}


def _costs() -> Iterator[list[str]]:
    for count in _SIZES:
        with tempfile.TemporaryDirectory() as folder:
            _write_index(count, Path(folder))
            runs = [run(sys.executable, "-m", __name__, count, folder, n) for n in (0, 1)]
        results = [json.loads(done.output) for done in runs]
        cells = [
            f"{result['seconds']:.2f} s, {done.megabytes:,.0f} MB"
            for result, done in zip(results, runs, strict=True)
        ]
        yield [f"{count:,}", *cells, f"{results[0]['right']:.1%}"]


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table("Related manual pages", ["method", "nDCG@5"], _quality(data, Path(folder)))
    header = ["pages", "all lists", "one changed page", "nearest is of the same topic"]
    table("Building related lists for simulated text", header, _costs())


if __name__ == "__main__":
    print(json.dumps(_build(int(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))))
