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
from .features import Visit
from .ranker import PROFILE_ONLY_WEIGHTS, RankedPage, Ranker, Reason

_REMEMBERED_VISITS = 4096


class Suggestion(NamedTuple):
    path: str
    title: str
    snippet: str
    reason: str
    kind: Reason
    score: float


class Recommender:
    """One usage snapshot, limited to the pages that may be shown unless it is `unchecked`."""

    def __init__(
        self, snapshot: UsageSnapshot, visibility: Visibility, site: Site, unchecked: bool = False
    ) -> None:
        self.snapshot, self.visibility, self.rules = snapshot, visibility, visibility.rules
        self._words = site.appearance.words
        self._phrases = {reason: getattr(self._words, f"reason_{reason}") for reason in Reason}
        self._public_only, self._least_visitors = not unchecked, site.pages.min_visitors
        self._numbers = snapshot.numbers
        # Remembered answers share one copy.
        self._texts = Memo(partial(_title_and_snippet, snapshot, visibility))
        model = replace(snapshot.model, public=_shown_in(snapshot, visibility))
        self._is_public = model.public.data
        is_blend = site.suggestions.method == "blend"
        self._ranker = Ranker(model, snapshot.weights if is_blend else PROFILE_ONLY_WEIGHTS)
        pinned = (self.rules.name_of_text(path) or "" for path in site.suggestions.pin)
        self._pinned = self._known([name for name in dict.fromkeys(pinned) if self.shows(name)])
        # Most visits are one page long, and many are alike. The key is the whole visit, so an
        # answer is only ever reused for exactly the same history. A cycle would keep the
        # snapshot in memory after the next one has come.
        suggest = partial(Recommender._suggest, weakref.proxy(self))
        self._remembered = lru_cache(_REMEMBERED_VISITS)(suggest)

    def shows(self, name: str) -> bool:
        """Whether it can be suggested: it may be shown, and the miner knows of it."""
        return name in self._numbers and bool(self._is_public[self._numbers[name]])

    def suggest(
        self, current: Sequence[str], history: Sequence[Sequence[str]], limit: int
    ) -> tuple[Suggestion, ...]:
        """`history` holds earlier visits, oldest first. Unknown pages are passed over."""
        visit = Visit(self._known(current), tuple(filter(None, map(self._known, history))))
        return self._remembered(visit, limit)

    def _suggest(self, visit: Visit, limit: int) -> tuple[Suggestion, ...]:
        pinned = [page for page in self._pinned if page not in visit.current][:limit]
        ranked = self._ranker.rank(visit, limit - len(pinned), self._public_only, pinned)
        top = ranked[0].score if ranked else 0.0
        here = self._title(visit.current[-1]) if visit.current else ""
        alone = len(visit.current) == 1 and not visit.history
        return tuple(
            self._advice(suggestion, here, alone)
            for suggestion in (*(RankedPage(page, top, Reason.PINNED) for page in pinned), *ranked)
        )

    def _known(self, names: Sequence[str]) -> tuple[int, ...]:
        numbers = self._numbers
        return tuple([numbers[name] for name in names if name in numbers])

    def _title(self, page: int) -> str:
        if self._is_public[page]:
            return self._texts[page][0]
        return self._words.unnamed_page if self._public_only else self.snapshot.names[page]

    def _advice(self, suggestion: RankedPage, here: str, alone: bool) -> Suggestion:
        page, score, kind = suggestion
        name, (title, snippet) = self.snapshot.names[page], self._texts[page]
        if kind is Reason.POPULAR and self.snapshot.visitors[page] < self._least_visitors:
            kind = Reason.EXPLORE
        phrase = self._phrases[kind]
        if kind is Reason.TOGETHER and alone:
            phrase = self._words.reason_together_page
        return Suggestion(name, title, snippet, phrase.replace("{page}", here), kind, score)


def _shown_in(snapshot: UsageSnapshot, visibility: Visibility) -> Flags:
    """For each of the snapshot's pages."""
    names, unknown = visibility.pages.names, len(snapshot.names)
    numbers = np.fromiter(map(snapshot.numbers.get, names, repeat(unknown)), np.int64, len(names))
    shown = np.zeros(unknown + 1, dtype=bool)
    shown[numbers] = visibility.shown
    return shown[:unknown]


def _title_and_snippet(
    snapshot: UsageSnapshot, visibility: Visibility, page: int
) -> tuple[str, str]:
    """A page that may not be shown has only its name."""
    name = snapshot.names[page]
    return visibility.title_of(name) or name, visibility.snippet_of(name)
