"""Fitting the signals' weights to a site's own visits, by softmax regression.

The constants were chosen with the signals' built-in weights.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, bounds_of
from ..snapshots.ranking_model import RankingModel
from .held_out_visits import HeldOutVisit
from .signal_values import FeatureExtractor
from .signals import SIGNALS
from .weights import BUILT_IN_WEIGHTS, stage_of

_NEWTON_STEPS = 8
# No weight moves further than this in one step.
_LONGEST_STEP = 0.5
# Within a visit, the next page matters most and the later ones this much.
_WORTH_OF_LATER_PAGES = 0.08
_IS_FITTED = np.array([signal.is_fitted for signal in SIGNALS])


class HeldOutStep(NamedTuple):
    """`model` was built without these visits."""

    model: RankingModel
    visits: Iterable[HeldOutVisit]


class _Example(NamedTuple):
    """values: (signals, k) for one visit's candidates. target: (k,) how much each was wanted."""

    values: Floats
    target: Floats


def fit_weights(steps: Iterable[HeldOutStep], public_only: bool) -> Floats:
    by_stage: list[list[_Example]] = [[] for _ in BUILT_IN_WEIGHTS]
    for model, visits in steps:
        features = FeatureExtractor(model, public_only)
        for held_out in visits:
            if example := _example(features, held_out):
                by_stage[stage_of(held_out.visit)].append(example)
    fitted = [
        _softmax_regression(examples, prior)
        for examples, prior in zip(by_stage, BUILT_IN_WEIGHTS, strict=True)
    ]
    return np.array(fitted, dtype=np.float32)


def _example(features: FeatureExtractor, held_out: HeldOutVisit) -> _Example | None:
    """None if no wanted page is among the candidates."""
    candidates = features.candidates(held_out.visit, features.language_of(held_out.visit))
    worth = _worth_of_pages(held_out)
    target = np.array([worth.get(page, 0) for page in candidates.pages.tolist()], np.float32)
    if not target.any():
        return None
    # A weight whose signal is always 0 stays as it is.
    return _Example(candidates.values * _IS_FITTED[:, None], target / sum(worth.values()))


def _worth_of_pages(held_out: HeldOutVisit) -> dict[int, float]:
    first, *later = held_out.wanted
    scale = _WORTH_OF_LATER_PAGES if held_out.visit.current else 1.0
    return {first: 1.0} | {page: scale / rank**0.5 for rank, page in enumerate(later, 1)}


def _softmax_regression(examples: Sequence[_Example], prior: Floats) -> Floats:
    """Minimises −Σ target · log softmax(w · values) + λ/2 |w − prior|² by damped Newton steps."""
    if not examples:
        return prior
    values = np.concatenate([example.values for example in examples], axis=1)
    target = np.concatenate([example.target for example in examples])
    lengths = np.array([len(example.target) for example in examples])
    starts = bounds_of(lengths)[:-1]
    target_sums = np.add.reduceat(target, starts)
    penalty = _penalty(len(examples))
    weights = prior.copy()
    for _ in range(_NEWTON_STEPS):
        scores = weights @ values
        predicted = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(lengths))
        predicted *= (target_sums / np.add.reduceat(predicted, starts)).repeat(lengths)
        gradient = values @ (predicted - target) + penalty * (weights - prior)
        weighted = values * predicted
        means = np.add.reduceat(weighted, starts, axis=1)
        hessian = weighted @ values.T - (means / target_sums) @ means.T
        step = np.linalg.solve(hessian + penalty * np.eye(len(prior)), gradient)
        weights -= (step / max(1, np.abs(step).max() / _LONGEST_STEP)).astype(np.float32)
    return weights


def _penalty(example_count: int) -> float:
    """λ, which is worth about as many visits: from 115 with no examples down to 15.

    It is larger when they are few, as the model that they are tried against is then noisy too.
    """
    return 15 + 3000 / (example_count + 30)
