"""One ranking for the handler, `recommend` and `evaluate`: a weighted sum of log features."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, largest
from ..snapshots.ranking_model import RankingModel
from . import features
from .features import Visit

MOST_SUGGESTIONS = 50


class Reason(StrEnum):
    """Each has a `reason_…` phrase among the translatable words."""

    FOLLOWS = "follows"
    TOGETHER = "together"
    RETURNING = "returning"
    PROFILE = "audience"
    NEARBY = "nearby"
    LINKED = "linked"
    POPULAR = "popular"
    EXPLORE = "explore"
    PINNED = "pinned"


_EXPLAINS = {
    Reason.FOLLOWS: (features.NEXT, features.NEXT_TWO),
    Reason.TOGETHER: (
        *(features.NEXT_BEFORE, features.SOON, features.SOON_VISIT),
        *(features.LED_HERE, features.SOON_HISTORY),
    ),
    Reason.RETURNING: (features.HISTORY, features.HABIT, features.FAMILIAR),
    Reason.PROFILE: (features.PROFILE,),
    Reason.NEARBY: (features.FOLDER,),
    Reason.LINKED: (features.LINKED,),
}
_REASONS = (*_EXPLAINS, Reason.POPULAR)
_GROUPING = np.array(
    [[feature in group for feature in features.FEATURES] for group in _EXPLAINS.values()]
)

# For a visitor who has just arrived, one on their first page, and one further on.
_BUILT_IN = {
    features.NEXT: (0.00, 0.55, 0.50),
    features.NEXT_TWO: (0.10, 0.45, 0.40),
    features.NEXT_BEFORE: (0.00, 0.00, 0.00),
    features.SOON: (0.00, 0.40, 0.45),
    features.SOON_VISIT: (0.00, 0.00, 0.35),
    features.LED_HERE: (0.00, 0.10, 0.10),
    features.SOON_HISTORY: (0.20, 0.00, 0.00),
    features.PROFILE: (0.15, 0.15, 0.05),
    features.FOLDER: (0.20, 0.20, 0.30),
    features.LINKED: (0.00, 0.40, 0.40),
    features.HISTORY: (0.75, 0.35, 0.20),
    features.HABIT: (0.75, 0.60, 0.40),
    features.FAMILIAR: (0.15, 0.12, 0.12),
    features.COMMONPLACE: (-0.20, -0.10, -0.10),
    features.POPULAR: (0.35, 0.00, 0.00),
    features.RECENT: (0.40, 0.20, 0.15),
}
BUILT_IN_WEIGHTS = np.array([_BUILT_IN[each] for each in features.FEATURES], np.float32).T.copy()
# The paper's method: the pages of the visitor's profile, and popular ones where that runs out.
PROFILE_ONLY_WEIGHTS = np.zeros_like(BUILT_IN_WEIGHTS)
PROFILE_ONLY_WEIGHTS[:, [features.PROFILE, features.POPULAR]] = 1, 1e-4


def stage_of(visit: Visit) -> int:
    return min(len(set(visit.current)), 2)


class RankedPage(NamedTuple):
    page: int
    score: float
    reason: Reason


@dataclass(frozen=True)
class Ranker:
    model: RankingModel
    weights: Floats

    def rank(
        self, visit: Visit, limit: int, public_only: bool = True, taken: Collection[int] = ()
    ) -> list[RankedPage]:
        """Never a page of the current visit or in `taken`, nor two that look alike."""
        model, weights = self.model, self.weights[stage_of(visit)]
        needs_many = limit + len(visit.current) > 24
        candidates, values, citable = features.features_of(
            model, visit, 2 * public_only + needs_many
        )
        scores = weights @ values
        if public_only:
            scores[~model.public[candidates]] = -np.inf
        best = largest(scores, limit + 8)
        # The reason is the evidence that added most, and popularity where none added much.
        parts = (_GROUPING * weights) @ values[:, best]
        if not visit.current:  # Where people start their visits is plain popularity.
            parts[_REASONS.index(Reason.FOLLOWS)] = 0
        parts *= _GROUPING @ citable[:, best]
        reasons = np.where(parts.max(axis=0) > 0.1, parts.argmax(axis=0), -1).tolist()
        twin = model.twin.data
        looks = {twin[page] for page in (*visit.current[-20:], *taken)}
        ranked = []
        for page, score, reason in zip(
            candidates[best].tolist(), scores[best].tolist(), reasons, strict=True
        ):
            if twin[page] not in looks and score > -np.inf:
                looks.add(twin[page])
                ranked.append(RankedPage(page, score, _REASONS[reason]))
        return ranked[:limit]
