"""Suggestions in a visitor's terms: page names in; titles, snippets and reasons out."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..arrays import Flags
from ..config import Site
from ..memo import Memo
from ..snapshots.usage import UsageSnapshot
from ..snapshots.visibility import Visibility
from .ranker import RankedPage, Ranker
from .signals import Reason
from .visit_lookups import Visit
from .weights import PROFILE_ONLY_WEIGHTS, weights_from_names

_CACHED_VISITS = 4096


class Suggestion(NamedTuple):
    """`reason` is the sentence that the visitor reads, and `kind` says which one it is.

    `date` is YYYY-MM-DD and `picture` a URL on the site. Either may be empty.
    """

    path: str
    title: str
    snippet: str
    date: str
    picture: str
    reason: str
    kind: Reason
    score: float


class _PageText(NamedTuple):
    title: str
    snippet: str = ""
    date: str = ""
    picture: str = ""


class Recommender:
    """One usage snapshot, limited to the articles that may be shown unless it is `unchecked`."""

    def __init__(
        self, snapshot: UsageSnapshot, visibility: Visibility, site: Site, unchecked: bool = False
    ) -> None:
        self.snapshot = snapshot
        self.visibility = visibility
        self.rules = visibility.rules
        self._words = site.appearance.words
        self._phrases = {reason: getattr(self._words, f"reason_{reason}") for reason in Reason}
        self._public_only = not unchecked
        self._min_visitors = site.pages.min_visitors
        self._numbers = snapshot.numbers
        # Cached answers share one copy of each text.
        self._texts = Memo(partial(_text_of, snapshot, visibility))

        shown, suggestible = _shown_and_suggestible(snapshot, visibility)
        self._is_public = shown.data
        model = replace(snapshot.model, public=suggestible)
        weights = PROFILE_ONLY_WEIGHTS
        if site.suggestions.method == "blend":
            weights = weights_from_names(snapshot.manifest.weights)
        self._ranker = Ranker(model, weights)

        pinned = filter(None, map(self.rules.name_of_text, site.suggestions.pin))
        originals = dict.fromkeys(map(visibility.original_of, pinned))
        self._pinned = self._numbers_of([name for name in originals if self.shows(name)])
        # Most visits are one page long, and many are alike. The key is the whole visit, so an
        # answer is only ever reused for exactly the same history. The proxy avoids a cycle, which
        # would keep the snapshot in memory after the next one has come.
        suggest = partial(Recommender._suggest, weakref.proxy(self))
        self._cached_suggest = lru_cache(_CACHED_VISITS)(suggest)

    def shows(self, name: str) -> bool:
        """Whether it may be shown, and the miner knows of it."""
        return name in self._numbers and bool(self._is_public[self._numbers[name]])

    def suggest(
        self, current: Sequence[str], history: Sequence[Sequence[str]], limit: int
    ) -> tuple[Suggestion, ...]:
        """`history` holds earlier visits, oldest first. Unknown pages are passed over."""
        earlier_visits = tuple(filter(None, map(self._numbers_of, history)))
        return self._cached_suggest(Visit(self._numbers_of(current), earlier_visits), limit)

    def _suggest(self, visit: Visit, limit: int) -> tuple[Suggestion, ...]:
        pinned = [page for page in self._pinned if page not in visit.current][:limit]
        ranked = self._ranker.rank(visit, limit - len(pinned), self._public_only, pinned)
        top_score = ranked[0].score if ranked else 0.0
        pages = [RankedPage(page, top_score, Reason.PINNED) for page in pinned] + ranked
        current_title = self._title(visit.current[-1]) if visit.current else ""
        is_only_page = len(visit.current) == 1 and not visit.history
        return tuple(self._describe(page, current_title, is_only_page) for page in pages)

    def _numbers_of(self, names: Sequence[str]) -> tuple[int, ...]:
        numbers = self._numbers
        if originals := self.visibility.pages.originals:
            names = [originals.get(name, name) for name in names]
        return tuple([numbers[name] for name in names if name in numbers])

    def _title(self, page: int) -> str:
        if self._is_public[page]:
            return self._texts[page].title
        if self._public_only:
            return self._words.unnamed_page
        return self.snapshot.names[page]

    def _describe(self, ranked: RankedPage, current_title: str, is_only_page: bool) -> Suggestion:
        page, score, kind = ranked
        if kind is Reason.POPULAR and self.snapshot.visitors[page] < self._min_visitors:
            kind = Reason.EXPLORE
        phrase = self._phrases[kind]
        if kind is Reason.TOGETHER and is_only_page:
            phrase = self._words.reason_together_page
        reason = phrase.replace("{page}", current_title)
        return Suggestion(self.snapshot.names[page], *self._texts[page], reason, kind, score)


def _shown_and_suggestible(snapshot: UsageSnapshot, visibility: Visibility) -> tuple[Flags, Flags]:
    """For each of the snapshot's pages, whether it may be shown, and whether also suggested."""
    names = visibility.pages.names
    unknown = len(snapshot.names)  # A spare place, for pages that the miner has not seen yet.
    numbers = np.fromiter(map(snapshot.numbers.get, names, repeat(unknown)), np.int64, len(names))
    shown = np.zeros(unknown + 1, dtype=bool)
    shown[numbers] = visibility.shown
    suggestible = np.zeros_like(shown)
    suggestible[numbers] = visibility.shown & visibility.pages.is_suggestible
    return shown[:unknown], suggestible[:unknown]


def _text_of(snapshot: UsageSnapshot, visibility: Visibility, page: int) -> _PageText:
    """A page that may not be shown has only its name."""
    name = snapshot.names[page]
    if not visibility.shows(name):
        return _PageText(name)
    pages, at = visibility.pages, visibility.pages.position[name]
    return _PageText(
        pages.titles[at] or name, pages.snippets[at], pages.dates[at], pages.pictures[at]
    )
