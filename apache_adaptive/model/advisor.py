"""Suggestions in a visitor's terms: page names in; titles, snippets and reasons out."""

import weakref
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from ..config import Site
from ..logs.memo import Memo
from ..logs.pages import PageRules
from .features import Visit
from .ranker import PROFILE_ONLY_WEIGHTS, Ranker, Reason, Suggestion
from .snapshot import Snapshot

_REMEMBERED_VISITS = 4096


class Advice(NamedTuple):
    path: str
    title: str
    snippet: str
    reason: str
    kind: Reason
    score: float


class Advisor:
    """One snapshot under one site's settings. `unchecked` also offers pages that are not public."""

    def __init__(self, snapshot: Snapshot, site: Site, mount: str, unchecked: bool = False) -> None:
        self.snapshot = snapshot
        self.rules = PageRules(site.pages, mount)
        self._words = site.appearance.words
        self._phrases = {reason: getattr(self._words, f"reason_{reason}") for reason in Reason}
        self._public_only = not unchecked
        self._numbers, self._is_public = snapshot.numbers, snapshot.model.public.data
        self._texts = Memo(snapshot.title_and_snippet)  # Remembered answers share one copy.
        # A new exclusion applies at once, without waiting for the miner.
        if set(site.pages.exclude) - set(snapshot.manifest.excluded):
            for name in filter(self.rules.objection, snapshot.public.names):
                snapshot.model.public[self._numbers[name]] = False
        is_blend = site.suggestions.method == "blend"
        self._ranker = Ranker(
            snapshot.model, snapshot.weights if is_blend else PROFILE_ONLY_WEIGHTS
        )
        pinned = (self.rules.name_of_text(path) or "" for path in site.suggestions.pin)
        self._pinned = [self._numbers[name] for name in dict.fromkeys(pinned) if self.shows(name)]
        # Most visits are one page long, and many are alike. The key is the whole visit, so an
        # answer is only ever reused for exactly the same history. A cycle would keep the
        # snapshot in memory after the next one has come.
        advise = partial(Advisor._advise, weakref.proxy(self))
        self._remembered = lru_cache(_REMEMBERED_VISITS)(advise)

    def shows(self, name: str) -> bool:
        return name in self._numbers and bool(self._is_public[self._numbers[name]])

    def advise(
        self, current: Sequence[str], history: Sequence[Sequence[str]], limit: int
    ) -> tuple[Advice, ...]:
        """`history` holds earlier visits, oldest first. Unknown pages are passed over."""
        visit = Visit(self._known(current), tuple(filter(None, map(self._known, history))))
        return self._remembered(visit, limit)

    def _advise(self, visit: Visit, limit: int) -> tuple[Advice, ...]:
        pinned = [page for page in self._pinned if page not in visit.current][:limit]
        ranked = self._ranker.rank(visit, limit - len(pinned), self._public_only, pinned)
        top = ranked[0].score if ranked else 0.0
        here = self._title(visit.current[-1]) if visit.current else ""
        alone = len(visit.current) == 1 and not visit.history
        return tuple(
            self._advice(suggestion, here, alone)
            for suggestion in (*(Suggestion(page, top, Reason.PINNED) for page in pinned), *ranked)
        )

    def _known(self, names: Sequence[str]) -> tuple[int, ...]:
        numbers = self._numbers
        return tuple([numbers[name] for name in names if name in numbers])

    def _title(self, page: int) -> str:
        if self._is_public[page]:
            return self._texts[page][0]
        return self._words.unnamed_page if self._public_only else self.snapshot.names[page]

    def _advice(self, suggestion: Suggestion, here: str, alone: bool) -> Advice:
        page, score, kind = suggestion
        name, (title, snippet) = self.snapshot.names[page], self._texts[page]
        if kind is Reason.POPULAR and not self.snapshot.visitors[page]:
            kind = Reason.EXPLORE
        phrase = self._phrases[kind]
        if kind is Reason.TOGETHER and alone:
            phrase = self._words.reason_together_page
        return Advice(name, title, snippet, phrase.replace("{page}", here), kind, score)
