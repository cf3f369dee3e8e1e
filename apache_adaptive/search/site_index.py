"""Searching a snapshot's own index."""

import math
import posixpath
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ..analysis.kinds import Kind
from ..errors import SnapshotError
from ..pages.terms import terms
from ..snapshots.usage import UsageSnapshot
from ..snapshots.visibility import Visibility
from ..store.sqlite_connection import connect_to_copy
from .query import Query
from .results import Hit

# Title, name, headings, body. FTS5 fixes k1 at 1.2, where a few mentions already count as much as
# a hundred; weights this small have the effect of a larger k1.
_RANKED = """
    SELECT rowid, -bm25(words, 0.05, 0.02, 0.1, 0.01) AS score FROM words
    WHERE words MATCH ? ORDER BY score DESC LIMIT ?
"""
_BODY = "SELECT body FROM words WHERE rowid = ?"
_PASSAGE = "SELECT text FROM passages WHERE page = ? AND line = ?"
# Some matches are hidden pages, and the bonuses reorder the rest.
_CANDIDATES_PER_RESULT = 3
# Apache gives up on the handler after five seconds.
_LONGEST_SECONDS = 2
_STEPS_BETWEEN_TIME_CHECKS = 20_000
# Added to a relevance that is 1 for the best match.
_TITLE_BONUS = 0.35
_NAME_BONUS = 0.1
_POPULARITY_BONUS = 0.05
# More than the best score, so that an archive comes after every other page.
_ARCHIVE_PENALTY = 2
_MENTIONS_TRIED = 8
# A shorter line is likely to be a heading or a menu item.
_PROSE_LENGTH = 70


class SiteIndex:
    def __init__(
        self, visibility: Visibility, usage: UsageSnapshot | None, min_visitors: int
    ) -> None:
        self._visibility = visibility
        self._public = visibility.pages
        self._kinds = visibility.pages.kinds.data
        self._usage = usage
        self._has_pages = bool(visibility.shown.any())
        self._min_visitors = min_visitors
        self._most_visitors = int(usage.visitors.max(initial=0)) if usage else 0
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def search(self, query: Query, limit: int) -> list[Hit]:
        """Pages with every word, or failing that with any. Scores are near 1 for the best."""
        if not query.phrases or not self._has_pages:
            return []
        # Copies are in the index too.
        versions_per_page = 1 + len(self._public.originals) / len(self._public.names)
        wanted = round(_CANDIDATES_PER_RESULT * limit * versions_per_page)
        with self._connected() as connection:
            rows = connection.execute(_RANKED, (query.expression("AND"), wanted)).fetchall()
            if not rows and len(query.phrases) > 1:
                rows = connection.execute(_RANKED, (query.expression("OR"), wanted)).fetchall()
        positions = self._public.position_of_id
        scores = {positions[page_id]: score for page_id, score in rows if page_id in positions}
        best = max(scores.values(), default=1.0)
        hits, archives = [], []
        for at, score in scores.items():
            if not self._visibility.shown[at]:
                continue
            if self._kinds[at] == Kind.ARCHIVE:
                archives.append(self._hit(query, at, score / best - _ARCHIVE_PENALTY))
            else:
                hits.append(self._hit(query, at, score / best))
        if hits:  # An archive is then of use only to someone who has asked for it by name.
            archives = [hit for hit in archives if _names_archive(query, hit.title)]
        return sorted(hits + archives, key=lambda hit: -hit.score)[:limit]

    def passage(self, query: Query, hit: Hit) -> str:
        """The part of the page that has the most of the query, or else its usual snippet."""
        if _coverage(query, terms(hit.snippet)) == 1:
            return hit.snippet
        page = self._public.ids[self._public.position[hit.url]]
        with self._connected() as connection:
            (body,) = connection.execute(_BODY, (page,)).fetchone()
            line = _best_line(query, body)
            if line is None:
                return hit.snippet
            (passage,) = connection.execute(_PASSAGE, (page, line)).fetchone()
        # A heading that says what the title has said adds nothing.
        if len(passage) < _PROSE_LENGTH and _coverage(query, terms(hit.title)) == 1:
            return hit.snippet or passage
        return passage

    def _hit(self, query: Query, at: int, relevance: float) -> Hit:
        name, title = self._public.names[at], self._public.titles[at]
        visitors = self._usage.visitors_of(name) if self._usage else 0
        if visitors < self._min_visitors:
            visitors = 0
        popularity = math.log1p(visitors) / math.log(2 + self._most_visitors)
        bonus = _TITLE_BONUS * _fit(query, title) + _POPULARITY_BONUS * popularity
        bonus += _NAME_BONUS * _fit(
            query, posixpath.basename(name.rstrip("/")).removesuffix(".html")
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
                self._connection.set_progress_handler(
                    lambda: time.monotonic() > deadline, _STEPS_BETWEEN_TIME_CHECKS
                )
                yield self._connection
            except sqlite3.Error as error:
                raise SnapshotError(f"{file}: cannot be searched: {error}") from None


def _names_archive(query: Query, title: str) -> bool:
    """As "travel" names "Category: Travel"."""
    _, _, name = title.rpartition(":")
    return all(map(query.is_form_of_a_term, terms(name)))


def _coverage(query: Query, words: list[str]) -> float:
    """The share of the query's terms that are among `words`."""
    spaced = f" {' '.join(words)}"
    return sum(f" {root}" in spaced for root in query.roots) / len(query.roots)


def _fit(query: Query, text: str) -> float:
    """1 for a text that is the query, and less for one that says other things too."""
    words = terms(text)
    covered = _coverage(query, words)
    if not covered:
        return 0.0
    asked_share = sum(map(query.is_form_of_a_term, words)) / len(words)
    fit = 0.4 + 0.4 * asked_share
    if query.is_form_of_a_term(words[0]):
        fit += 0.2
    return covered * fit


def _best_line(query: Query, body: str) -> int | None:
    """Among the first few mentions of each term; whole phrases and longer lines are preferred."""
    votes: Counter[int] = Counter()  # By where the line starts.
    for needle in {*query.roots, *(" ".join(phrase) for phrase in query.phrases)}:
        at = body.find(f" {needle}")
        for _ in range(_MENTIONS_TRIED):
            if at < 0:
                break
            votes[body.rfind("\n", 0, at) + 1] += 1
            line_end = body.find("\n", at)
            if line_end < 0:
                break
            at = body.find(f" {needle}", line_end)
    if not votes:
        return None

    def merit(start: int) -> tuple[int, bool, int]:
        is_prose = "\n" not in body[start : start + _PROSE_LENGTH]
        return votes[start], is_prose, -start

    return body.count("\n", 0, max(votes, key=merit))
