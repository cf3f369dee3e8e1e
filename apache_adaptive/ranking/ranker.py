"""One ranking for the handler, `recommend` and `evaluate`: a weighted sum of the signals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, largest
from ..snapshots.ranking_model import RankingModel
from .reasons import GENERAL_REASONS, Reason
from .signal_values import Candidates, FeatureExtractor
from .signals import SIGNALS
from .visit_lookups import Visit
from .weights import stage_of

MOST_SUGGESTIONS = 50

# The short row of popular pages is enough for up to this many suggested and seen pages.
_ENOUGH_WITH_FEW_POPULAR = 24
# More pages are ranked than are wanted, as some drop out or give way to others.
_SPARE_PAGES = 20
# A suggestion must not look like any of this many pages that were just read.
_COMPARED_RECENT_PAGES = 20
# This many of one series may lead a list for their likeness alone.
_MOST_OF_A_SERIES = 2
_BY_LIKENESS = (Reason.RELATED, Reason.RELATED_PAGE)
# Where the visit adds less than this to its score, a popular page is said to be just that.
_LEAST_CONTRIBUTION = 0.1
# Beside an article, a link with no better reason than these is filler.
_FILLER = (Reason.EXPLORE, Reason.NEW)
# There is no filler on a site so small that the widget can list all of it.
_ARTICLES_OF_TINY_SITE = 6

_REASONS = tuple(dict.fromkeys(signal.reason for signal in SIGNALS if signal.reason))
# (reasons, signals), 1 or 0. Products of numbers are far quicker than those of flags.
_GIVES_REASON = np.array(
    [[signal.reason is each for signal in SIGNALS] for each in _REASONS], np.float32
)


class RankedPage(NamedTuple):
    page: int
    score: float
    reason: Reason


class Ranker:
    """Without `general_reasons`, from the function of that name, no page is called popular."""

    def __init__(
        self,
        model: RankingModel,
        weights: Floats,
        public_only: bool,
        general_reasons: Ints | None = None,
    ) -> None:
        self._model = model
        self._features = FeatureExtractor(model, public_only)
        self._weights = weights
        # (stages, reasons, signals)
        self._reason_weights = _GIVES_REASON * weights[:, None, :]
        self._article_counts = Counter(model.language[model.suggestible].tolist())
        if general_reasons is None:
            general_reasons = np.zeros(len(model.suggestible), np.int8)
        self._general_reasons = general_reasons.data

    def rank(
        self, visit: Visit, limit: int, taken: Sequence[int] = (), with_filler: bool = True
    ) -> list[RankedPage]:
        """Never a page of the current visit or in `taken`, nor two that look alike."""
        language = self._features.language_of(visit)
        ranked = self._best(visit, language, limit + len(taken))
        if not with_filler and self._article_counts[language] > _ARTICLES_OF_TINY_SITE:
            ranked = (each for each in ranked if each.reason not in _FILLER)
        left_out = [*visit.current[-_COMPARED_RECENT_PAGES:], *taken]
        return self._varied(self._without_lookalikes(ranked, left_out), limit)

    def rank_for_anyone(self, visit: Visit, limit: int, taken: Sequence[int]) -> list[RankedPage]:
        """As for someone who has read nothing, but in this visit's language and less its pages."""
        left_out = [*visit.current, *taken]
        ranked = self._best(Visit(()), self._features.language_of(visit), limit + len(left_out))
        return list(islice(self._without_lookalikes(ranked, left_out), limit))

    def _best(self, visit: Visit, language: int, count: int) -> Iterator[RankedPage]:
        """Best first. It is lazy, as the spare pages are seldom needed."""
        needs_many = count + len(visit.current) > _ENOUGH_WITH_FEW_POPULAR
        candidates = self._features.candidates(visit, language, needs_many)
        stage = stage_of(visit)
        scores = self._weights[stage] @ candidates.values
        best = largest(scores, count + _SPARE_PAGES)
        reasons, amounts = self._strongest_reasons(visit, stage, candidates, best)
        pages = candidates.pages[best].tolist()
        for page, score, reason, amount in zip(
            pages, scores[best].tolist(), reasons, amounts, strict=True
        ):
            general = GENERAL_REASONS[self._general_reasons[page]]
            least = -np.inf if general in _FILLER else _LEAST_CONTRIBUTION
            yield RankedPage(page, score, _REASONS[reason] if amount > least else general)

    def _strongest_reasons(
        self, visit: Visit, stage: int, candidates: Candidates, best: Ints
    ) -> tuple[list[int], list[float]]:
        """For each, the true one of _REASONS that adds most, and how much: −∞ if none is true."""
        contributions = self._reason_weights[stage] @ candidates.values.take(best, axis=1)
        is_true = _GIVES_REASON @ candidates.citable.take(best, axis=1).astype(np.float32) > 0
        if not visit.current:  # Where people start their visits is plain popularity.
            is_true[_REASONS.index(Reason.FOLLOWS)] = False
        contributions = np.where(is_true, contributions, -np.inf)
        return contributions.argmax(axis=0).tolist(), contributions.max(axis=0).tolist()

    def _without_lookalikes(
        self, ranked: Iterable[RankedPage], left_out: list[int]
    ) -> Iterator[RankedPage]:
        lookalike = self._model.lookalike.data
        used = {lookalike[page] for page in left_out}
        for each in ranked:
            if lookalike[each.page] not in used:
                used.add(lookalike[each.page])
                yield each

    def _varied(self, ranked: Iterable[RankedPage], limit: int) -> list[RankedPage]:
        """The rest of a series goes behind the last of the other related pages."""
        series = self._model.series.data
        listed: dict[int, int] = {}
        varied: list[RankedPage] = []
        put_off: list[RankedPage] = []
        lowest = np.inf
        for each in ranked:
            if len(varied) == limit:
                break
            count = listed[series[each.page]] = listed.get(series[each.page], 0) + 1
            if each.reason not in _BY_LIKENESS:
                varied.append(each)
            elif count <= _MOST_OF_A_SERIES:
                varied.append(each)
                lowest = each.score
            else:
                put_off.append(each)
        varied += [each._replace(score=min(each.score, lowest)) for each in put_off]
        return sorted(varied, key=attrgetter("score"), reverse=True)[:limit]
