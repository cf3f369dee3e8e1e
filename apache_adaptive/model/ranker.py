"""One ranking for the handler, `recommend` and `evaluate`: a weighted sum of log features."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, largest
from .features import Feature, Model, Visit

MOST_SUGGESTIONS = 50


class Reason(StrEnum):
    """Each has a `reason_…` phrase among the translatable words."""

    FOLLOWS = "follows"
    TOGETHER = "together"
    RETURNING = "returning"
    AUDIENCE = "audience"
    NEARBY = "nearby"
    LINKED = "linked"
    POPULAR = "popular"
    EXPLORE = "explore"
    PINNED = "pinned"


_EXPLAINS = {
    Reason.FOLLOWS: (Feature.NEXT, Feature.NEXT_TWO),
    Reason.TOGETHER: (
        *(Feature.NEXT_BEFORE, Feature.SOON, Feature.SOON_VISIT),
        *(Feature.LED_HERE, Feature.SOON_HISTORY),
    ),
    Reason.RETURNING: (Feature.HISTORY, Feature.LAST_VISIT),
    Reason.AUDIENCE: (Feature.PROFILE,),
    Reason.NEARBY: (Feature.FOLDER,),
    Reason.LINKED: (Feature.LINKED,),
}
_REASONS = (*_EXPLAINS, Reason.POPULAR)
_GROUPING = np.array([[feature in group for feature in Feature] for group in _EXPLAINS.values()])

# One row for a visitor who has just arrived, one for the first page, one for later pages.
BUILT_IN_WEIGHTS = np.array(
    [
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.2, 0.2, 0.2, 0.0, 0.6, 0.1, 0.4, 0.4],
        [0.7, 0.0, 0.0, 0.4, 0.0, 0.2, 0.1, 0.1, 0.3, 0.4, 0.3, 0.0, 0.1, 0.2],
        [0.5, 0.4, 0.2, 0.3, 0.2, 0.2, 0.1, 0.1, 0.3, 0.4, 0.3, 0.0, 0.1, 0.2],
    ],
    dtype=np.float32,
)
# The paper's method: the pages of the visitor's profile, and popular ones where that runs out.
PROFILE_ONLY_WEIGHTS = np.zeros_like(BUILT_IN_WEIGHTS)
PROFILE_ONLY_WEIGHTS[:, [Feature.PROFILE, Feature.POPULAR]] = 1, 1e-4


def stage_of(visit: Visit) -> int:
    return min(len(set(visit.current)), 2)


class Suggestion(NamedTuple):
    page: int
    score: float
    reason: Reason


@dataclass(frozen=True)
class Ranker:
    model: Model
    weights: Floats

    def rank(
        self, visit: Visit, limit: int, public_only: bool = True, taken: Collection[int] = ()
    ) -> list[Suggestion]:
        """Never a page of the current visit or in `taken`, nor two that look alike."""
        model, weights = self.model, self.weights[stage_of(visit)]
        needs_many = limit + len(visit.current) > 24
        candidates, features = model.features(visit, 2 * public_only + needs_many)
        scores = weights @ features
        if public_only:
            scores[~model.public[candidates]] = -np.inf
        best = largest(scores, limit + 8)
        # The reason is the evidence that added most, and popularity where none added much.
        parts = (_GROUPING * weights) @ features[:, best]
        reasons = np.where(parts.max(axis=0) > 0.1, parts.argmax(axis=0), -1).tolist()
        twin = model.twin.data
        looks = {twin[page] for page in (*visit.current[-20:], *taken)}
        ranked = []
        for page, score, reason in zip(
            candidates[best].tolist(), scores[best].tolist(), reasons, strict=True
        ):
            if twin[page] not in looks and score > -np.inf:
                looks.add(twin[page])
                ranked.append(Suggestion(page, score, _REASONS[reason]))
        return ranked[:limit]
