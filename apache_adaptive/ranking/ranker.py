"""One ranking for the handler, `recommend` and `evaluate`: a weighted sum of the signals."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, largest
from ..snapshots.ranking_model import RankingModel
from .signal_values import Candidates, FeatureExtractor
from .signals import SIGNALS, Reason
from .tables import PopularRow
from .visit_lookups import Visit
from .weights import stage_of

MOST_SUGGESTIONS = 50

# The short row of popular pages is enough for up to this many suggested and seen pages.
_ENOUGH_WITH_FEW_POPULAR = 24
# More pages are ranked than are wanted, as some drop out for looking like others.
_SPARE_PAGES = 8
# A suggestion must not look like any of this many pages that were just read.
_COMPARED_RECENT_PAGES = 20
# Where no reason adds this much to a score, the page is there for its popularity.
_LEAST_CONTRIBUTION = 0.1

_REASONS = tuple(dict.fromkeys(signal.reason for signal in SIGNALS if signal.reason))
# (reasons, signals)
_GIVES_REASON = np.array([[signal.reason is each for signal in SIGNALS] for each in _REASONS])


class RankedPage(NamedTuple):
    page: int
    score: float
    reason: Reason


class Ranker:
    def __init__(self, model: RankingModel, weights: Floats) -> None:
        self._model = model
        self._features = FeatureExtractor(model)
        self._weights = weights
        # (stages, reasons, signals)
        self._reason_weights = _GIVES_REASON * weights[:, None, :]

    def rank(
        self, visit: Visit, limit: int, public_only: bool = True, taken: Collection[int] = ()
    ) -> list[RankedPage]:
        """Never a page of the current visit or in `taken`, nor two that look alike."""
        candidates = self._features.candidates(visit, _popular_row(visit, limit, public_only))
        stage = stage_of(visit)
        scores = self._weights[stage] @ candidates.values
        if public_only:
            scores[~self._model.public[candidates.pages]] = -np.inf
        best = largest(scores, limit + _SPARE_PAGES)
        pages = candidates.pages[best].tolist()
        reasons = self._reasons(visit, stage, candidates, best)

        lookalike = self._model.lookalike.data
        used = {lookalike[page] for page in (*visit.current[-_COMPARED_RECENT_PAGES:], *taken)}
        ranked = []
        for page, score, reason in zip(pages, scores[best].tolist(), reasons, strict=True):
            if lookalike[page] not in used and score > -np.inf:
                used.add(lookalike[page])
                ranked.append(RankedPage(page, score, reason))
        return ranked[:limit]

    def _reasons(
        self, visit: Visit, stage: int, candidates: Candidates, best: Ints
    ) -> list[Reason]:
        """For each of the best candidates, the citable reason that adds most to its score."""
        contributions = self._reason_weights[stage] @ candidates.values[:, best]
        is_citable = _GIVES_REASON @ candidates.citable[:, best]
        contributions[~is_citable] = 0
        if not visit.current:  # Where people start their visits is plain popularity.
            contributions[_REASONS.index(Reason.FOLLOWS)] = 0
        strongest = contributions.argmax(axis=0).tolist()
        amounts = contributions.max(axis=0).tolist()
        return [
            _REASONS[reason] if amount > _LEAST_CONTRIBUTION else Reason.POPULAR
            for reason, amount in zip(strongest, amounts, strict=True)
        ]


def _popular_row(visit: Visit, limit: int, public_only: bool) -> PopularRow:
    if limit + len(visit.current) > _ENOUGH_WITH_FEW_POPULAR:
        return PopularRow.MANY_PUBLIC if public_only else PopularRow.MANY
    return PopularRow.FEW_PUBLIC if public_only else PopularRow.FEW
