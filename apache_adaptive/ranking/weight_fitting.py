"""Fitting the ranker's weights to a site's own visits."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Floats, bounds_of
from ..snapshots.ranking_model import RankingModel
from .features import features_of
from .held_out_visits import HeldOutVisit
from .ranker import BUILT_IN_WEIGHTS, stage_of

_STEPS = 8


def fit_weights(model: RankingModel, cases: Iterable[HeldOutVisit]) -> Floats:
    """`model` must have been built without the visits in `cases`."""
    examples: list[list[tuple[Floats, Floats]]] = [[] for _ in BUILT_IN_WEIGHTS]
    for case in cases:
        candidates, features, _ = features_of(model, case.visit, 0)
        # The next page matters most, and the rest of the visit a little.
        rest = 0.08 if case.visit.current else 1.0
        worth = {page: rest / rank**0.5 if rank else 1.0 for rank, page in enumerate(case.wanted)}
        target = np.array([worth.get(page, 0) for page in candidates.tolist()], dtype=np.float32)
        if target.any():
            examples[stage_of(case.visit)].append((features, target / sum(worth.values())))
    return np.array(list(map(_softmax_regression, examples, BUILT_IN_WEIGHTS)), dtype=np.float32)


def _softmax_regression(examples: Sequence[tuple[Floats, Floats]], prior: Floats) -> Floats:
    """Minimises −Σ target · log softmax(w · features) + λ/2 |w − prior|² by damped Newton steps."""
    if not examples:
        return prior
    features, target = (np.concatenate(part, axis=-1) for part in zip(*examples, strict=True))
    lengths = np.array([len(target) for _, target in examples])
    first = bounds_of(lengths)[:-1]
    mass = np.add.reduceat(target, first)
    # λ is worth about as many visits. It is larger when those are few, because the model that
    # they are tried against is then mostly noise too.
    pull, weights = 15 + 3000 / (len(examples) + 30), prior.copy()
    for _ in range(_STEPS):
        scores = weights @ features
        chance = np.exp(scores - np.maximum.reduceat(scores, first).repeat(lengths))
        chance *= (mass / np.add.reduceat(chance, first)).repeat(lengths)
        gradient = features @ (chance - target) + pull * (weights - prior)
        weighted = features * chance
        means = np.add.reduceat(weighted, first, axis=1)
        curvature = weighted @ features.T - (means / mass) @ means.T + pull * np.eye(len(prior))
        step = np.linalg.solve(curvature, gradient)
        weights -= (step / max(1, 2 * np.abs(step).max())).astype(np.float32)
    return weights
