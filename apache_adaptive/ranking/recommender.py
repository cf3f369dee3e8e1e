"""Suggestions in a visitor's terms: page names in; titles, snippets and reasons out."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..config import Site
from ..memo import Memo
from ..snapshots.usage import UsageSnapshot
from ..snapshots.visibility import Visibility
from .ranker import RankedPage, Ranker
from .reasons import Reason, general_reasons
from .visit_lookups import Visit
from .weights import PROFILE_ONLY_WEIGHTS, weights_from_names

_CACHED_VISITS = 4096
# The word that heads each reason's section of the page. The others go under `section_next`.
_SECTION_WORDS = {
    Reason.PINNED: "section_pinned",
    Reason.RETURNING: "section_returning",
    Reason.PROFILE: "section_audience",
    Reason.POPULAR: "section_popular",
    Reason.TRENDING: "section_trending",
    Reason.NEW: "section_new",
    Reason.EXPLORE: "section_explore",
}
# Only the widget may speak of "this page".
_AWAY_FROM_THE_PAGE = {Reason.TOGETHER_PAGE: Reason.TOGETHER, Reason.RELATED_PAGE: Reason.RELATED}


class Purpose(Enum):
    OWN_PAGE = auto()  # A list that stands alone, and is filled up to its limit.
    WIDGET = auto()  # Beside the last page of the visit, where fewer links beat filler.
    HOLDOUT = auto()  # What anyone would get, to compare clicks with.


class Suggestion(NamedTuple):
    """`reason` is the sentence that the visitor reads, and `heading` the one it goes under.

    `date` is YYYY-MM-DD and `picture` a URL on the site. Either may be empty.
    """

    path: str
    title: str
    snippet: str
    date: str
    picture: str
    reason: str
    heading: str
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
        self._numbers = snapshot.numbers
        # Cached answers share one copy of each text.
        self._texts = Memo(partial(_text_of, snapshot, visibility))

        shown, suggestible, days = _crawled_facts(snapshot, visibility)
        self._is_public = shown.data
        model = replace(snapshot.model, suggestible=snapshot.model.suggestible & suggestible)
        weights = PROFILE_ONLY_WEIGHTS
        if site.suggestions.method == "blend":
            weights = weights_from_names(snapshot.manifest.weights)
        is_page = shown if self._public_only else shown | (snapshot.visitors > 0)
        reasons = general_reasons(snapshot, is_page, days, site.pages.min_visitors)
        self._ranker = Ranker(model, weights, self._public_only, reasons)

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
        self,
        current: Sequence[str],
        history: Sequence[Sequence[str]],
        limit: int,
        purpose: Purpose = Purpose.OWN_PAGE,
    ) -> tuple[Suggestion, ...]:
        """`history` holds earlier visits, oldest first. Unknown pages are passed over."""
        earlier_visits = tuple(filter(None, map(self._numbers_of, history)))
        return self._cached_suggest(
            Visit(self._numbers_of(current), earlier_visits), limit, purpose
        )

    def _suggest(self, visit: Visit, limit: int, purpose: Purpose) -> tuple[Suggestion, ...]:
        pinned = [page for page in self._pinned if page not in visit.current][:limit]
        if purpose is Purpose.HOLDOUT:
            ranked = self._ranker.rank_for_anyone(visit, limit - len(pinned), pinned)
        else:
            with_filler = purpose is Purpose.OWN_PAGE
            ranked = self._ranker.rank(visit, limit - len(pinned), pinned, with_filler)
        top_score = ranked[0].score if ranked else 0.0
        pages = [RankedPage(page, top_score, Reason.PINNED) for page in pinned] + ranked
        current_title = self._title(visit.current[-1]) if visit.current else ""
        return tuple(self._describe(page, visit, purpose, current_title) for page in pages)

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

    def _describe(
        self, ranked: RankedPage, visit: Visit, purpose: Purpose, current_title: str
    ) -> Suggestion:
        page, score, kind = ranked
        if purpose is not Purpose.WIDGET:
            kind = _AWAY_FROM_THE_PAGE.get(kind, kind)
        reason = self._phrases[kind].replace("{page}", current_title)
        heading = getattr(self._words, _SECTION_WORDS.get(kind, "section_next"))
        if kind is Reason.RETURNING and sum(page in pages for pages in visit.history) == 1:
            heading = self._words.section_next  # They have read it, but not yet returned to it.
        return Suggestion(self.snapshot.names[page], *self._texts[page], reason, heading, score)


def _crawled_facts(snapshot: UsageSnapshot, visibility: Visibility) -> tuple[Flags, Flags, Floats]:
    """For each of the snapshot's pages: whether it may be shown, and suggested, and its date."""
    pages = visibility.pages
    unknown = len(snapshot.names)  # A spare place, for pages that the miner has not seen yet.
    numbers = np.fromiter(map(snapshot.numbers.get, pages.names, repeat(unknown)), np.int64)
    shown = np.zeros(unknown + 1, dtype=bool)
    shown[numbers] = visibility.shown
    suggestible = np.zeros_like(shown)
    suggestible[numbers] = visibility.shown & pages.is_suggestible
    days = np.full(unknown + 1, np.nan)
    days[numbers] = pages.days
    return shown[:unknown], suggestible[:unknown], days[:unknown]


def _text_of(snapshot: UsageSnapshot, visibility: Visibility, page: int) -> _PageText:
    """A page that may not be shown has only its name."""
    name = snapshot.names[page]
    if not visibility.shows(name):
        return _PageText(name)
    pages, at = visibility.pages, visibility.pages.position[name]
    return _PageText(
        pages.titles[at] or name, pages.snippets[at], pages.date(at), pages.pictures[at]
    )
