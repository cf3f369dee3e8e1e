"""Searching a snapshot's own index."""

import math
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import SnapshotError
from ..pages.terms import terms
from ..snapshots.usage import UsageSnapshot
from ..snapshots.visibility import Visibility
from ..store.database import connect_to_copy
from .query import Query
from .results import Hit

# Title, name, headings, body. FTS5 fixes k1 at 1.2, where a few mentions already count as much as
# a hundred; weights this small have the effect of a larger k1.
_RANKED = """
    SELECT rowid, -bm25(words, 0.05, 0.02, 0.1, 0.005) AS score FROM words
    WHERE words MATCH ? ORDER BY score DESC LIMIT ?
"""
_LONGEST_SECONDS = 2
_TITLE_BONUS, _NAME_BONUS = 0.25, 0.1
_POPULARITY_BONUS = 0.05
_MENTIONS_TRIED = 8


class SiteIndex:
    def __init__(
        self, visibility: Visibility, usage: UsageSnapshot | None, min_visitors: int
    ) -> None:
        self._visibility, self._public, self._usage = visibility, visibility.pages, usage
        self._has_pages = bool(visibility.shown.any())
        self._min_visitors = min_visitors
        self._most_visitors = int(usage.visitors.max(initial=0)) if usage else 0
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def search(self, query: Query, limit: int) -> list[Hit]:
        """Pages with every word, or failing that with any. Scores are near 1 for the best."""
        if not query.phrases or not self._has_pages:
            return []
        with self._connected() as connection:
            rows = connection.execute(_RANKED, (query.expression("AND"), 3 * limit)).fetchall()
            if not rows and len(query.phrases) > 1:
                rows = connection.execute(_RANKED, (query.expression("OR"), 3 * limit)).fetchall()
        positions = self._public.position_of_id
        found = [(positions[number], score) for number, score in rows if number in positions]
        hits = [
            self._hit(query, at, score / found[0][1])
            for at, score in found
            if self._visibility.shown[at]
        ]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def passage(self, query: Query, hit: Hit) -> str:
        """The part of the page that has the most of the query, or else its usual snippet."""
        if _coverage(query, hit.snippet)[0] == 1:
            return hit.snippet
        page = self._public.ids[self._public.position[hit.url]]
        with self._connected() as connection:
            (body,) = connection.execute(
                "SELECT body FROM words WHERE rowid = ?", (page,)
            ).fetchone()
            if (line := _best_line(query, body)) is None:
                return hit.snippet
            select = "SELECT text FROM passages WHERE page = ? AND line = ?"
            return connection.execute(select, (page, line)).fetchone()[0]

    def _hit(self, query: Query, at: int, relevance: float) -> Hit:
        name, title = self._public.names[at], self._public.titles[at]
        visitors = self._usage.visitors_of(name) if self._usage else 0
        if visitors < self._min_visitors:
            visitors = 0
        popularity = math.log1p(visitors) / math.log(2 + self._most_visitors)
        bonus = _TITLE_BONUS * _fit(query, title) + _POPULARITY_BONUS * popularity
        bonus += _NAME_BONUS * _fit(
            query, name.rstrip("/").rpartition("/")[2].removesuffix(".html")
        )
        return Hit(name, title, self._public.snippets[at], relevance + bonus)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        assert self._visibility.snapshot
        file = self._visibility.snapshot.index
        with self._lock:
            try:
                if self._connection is None:
                    self._connection = connect_to_copy(file)
                    self._connection.text_factory = lambda text: text.decode(errors="replace")
                deadline = time.monotonic() + _LONGEST_SECONDS
                self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 20_000)
                yield self._connection
            except sqlite3.Error as error:
                raise SnapshotError(f"{file}: cannot be searched: {error}") from None


def _coverage(query: Query, text: str) -> tuple[float, list[str]]:
    """The share of the query's terms that `text` has, and the terms of `text`."""
    words = terms(text)
    spaced = f" {' '.join(words)}"
    return sum(f" {root}" in spaced for root in query.roots) / len(query.roots), words


def _fit(query: Query, text: str) -> float:
    """1 for a text that is the query, and less for one that says other things too."""
    covered, words = _coverage(query, text)
    if not covered:
        return 0.0
    own = sum(map(query.is_form_of_a_term, words)) / len(words)
    return covered * (0.4 + 0.4 * own + 0.2 * query.is_form_of_a_term(words[0]))


def _best_line(query: Query, body: str) -> int | None:
    """Among the first few mentions of each term; whole phrases and longer lines are preferred."""
    votes: Counter[int] = Counter()
    for needle in {*query.roots, *(" ".join(phrase) for phrase in query.phrases)}:
        end = 0
        for _ in range(_MENTIONS_TRIED):
            if (at := body.find(f" {needle}", end)) < 0:
                break
            votes[body.rfind("\n", 0, at) + 1] += 1
            end = body.find("\n", at) % (len(body) + 1)

    def merit(start: int) -> tuple[int, bool, int]:
        return votes[start], "\n" not in body[start : start + 70], -start

    return body.count("\n", 0, max(votes, key=merit)) if votes else None
