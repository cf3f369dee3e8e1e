"""Swap refinement, as in PAM, without the n × n matrix.

The best medoids are often rare objects, so a random pool misses them. Instead every candidate is
scored on a small sample, and exact swaps are made among the few that score best.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Floats, Ints, largest
from .distance_interface import Objects
from .fuzzy import trim_level

# So many candidates are scored on a sample of objects, and the best make up the pool.
_SAMPLE = 1000
_CANDIDATES = 8000
_POOL = 160
_REPLACED_AT_RESTART = 5
_BLOCK = 2048
_ROUNDING_ERROR = 1e-8


@dataclass(frozen=True)
class Effort:
    """
    rounds: how many pools of candidates are tried.
    restarts: how often, in each, some medoids are replaced at random to escape a local optimum.
    least_gain: the share of the objective that a swap must save.
    swaps: the most that one descent makes, for each medoid.
    """

    rounds: int
    restarts: int
    least_gain: float
    swaps: float


THOROUGH = Effort(rounds=4, restarts=5, least_gain=1e-5, swaps=10)
# For a warm start, where medoids that stay put keep the clusters recognisable.
GENTLE = Effort(rounds=1, restarts=0, least_gain=1e-3, swaps=0.1)


def refine(
    objects: Objects, medoids: Ints, trim: float, effort: Effort, rng: np.random.Generator
) -> Ints:
    distances = objects.to(medoids)
    for _ in range(effort.rounds):
        # Capping distances at the trim level minimises the trimmed objective, yet still lets a
        # dense group of trimmed objects win a medoid.
        cap = trim_level(distances.min(axis=1), objects.weights, trim) or float("inf")
        pool = np.union1d(_promising(objects, medoids, distances, cap, rng), medoids)
        to_pool = objects.to(pool)
        descend = partial(_descend, to_pool, objects.weights, cap, effort)
        cost, chosen = descend(np.searchsorted(pool, medoids))
        for _ in range(effort.restarts):
            new_cost, new_chosen = descend(_perturbed(chosen, len(pool), rng))
            if new_cost < cost * (1 - effort.least_gain):
                cost, chosen = new_cost, new_chosen
        medoids, distances = pool[chosen], to_pool[:, chosen]
    return medoids


def _perturbed(chosen: Ints, pool_size: int, rng: np.random.Generator) -> Ints:
    others = np.setdiff1d(np.arange(pool_size), chosen)
    count = min(len(others), len(chosen), _REPLACED_AT_RESTART)
    perturbed = chosen.copy()
    perturbed[rng.permutation(len(chosen))[:count]] = rng.permutation(others)[:count]
    return perturbed


class _Assignment:
    """Each object's nearest medoid, and its capped distances to the two nearest."""

    def __init__(self, distances: Floats, cap: float) -> None:
        self.count = distances.shape[1]
        self._cap = np.float32(cap)
        self.medoid = np.empty(len(distances), dtype=np.intp)
        self.first, self.second = np.empty((2, len(distances)), dtype=np.float32)
        self.update(distances, np.arange(len(distances)))

    def update(self, distances: Floats, rows: Ints) -> None:
        others, each = distances[rows], np.arange(len(rows))
        self.medoid[rows] = nearest = others.argmin(axis=1)
        self.first[rows] = np.minimum(others[each, nearest], self._cap)
        others[each, nearest] = np.inf
        self.second[rows] = np.minimum(others[each, others.argmin(axis=1)], self._cap)

    def changes(self, to_pool: Floats, weights: Floats, rows: Ints | slice) -> Floats:
        """What `rows` add to the objective when medoid i gives way to candidate j. (c, pool)

        to_pool holds those rows only. An object moves to the candidate if that is nearer; one
        that loses its medoid takes the candidate or its second-nearest medoid.
        """
        first, second = self.first[rows, None], self.second[rows, None]
        weights = weights[rows]
        by_medoid = np.zeros((self.count, len(weights)), dtype=np.float32)
        by_medoid[self.medoid[rows], np.arange(len(weights))] = weights
        staying = np.minimum(to_pool, first)
        orphaned = np.minimum(to_pool, second)
        orphaned -= staying
        staying -= first
        return by_medoid @ orphaned + weights @ staying


def _promising(
    objects: Objects, medoids: Ints, distances: Floats, cap: float, rng: np.random.Generator
) -> Ints:
    if len(objects) <= _POOL:
        return objects.rows
    sample = objects.sample(_SAMPLE, rng)
    now = _Assignment(distances[np.searchsorted(objects.rows, sample.rows)], cap)
    candidates = objects.sample(_CANDIDATES, rng).rows
    blocks = (candidates[at : at + _BLOCK] for at in range(0, len(candidates), _BLOCK))
    to_blocks = (objects.space.between(block, sample.rows).T for block in blocks)
    gains = -np.hstack([now.changes(block, sample.weights, slice(None)) for block in to_blocks])
    # Half the pool is the best successors of each medoid, so that near-copies of one good
    # candidate cannot crowd out the rest.
    successors = [largest(row, max(1, _POOL // 2 // len(medoids))) for row in gains]
    overall = largest(gains.max(axis=0), _POOL // 2)
    heaviest = objects.rows[largest(objects.weights, _POOL // 8)]
    return np.union1d(candidates[np.concatenate([overall, *successors])], heaviest)


def _descend(
    to_pool: Floats, weights: Floats, cap: float, effort: Effort, chosen: Ints
) -> tuple[float, Ints]:
    """Make the best swap until none is left. Returns the objective and the chosen columns."""
    chosen, distances = chosen.copy(), to_pool[:, chosen]
    now = _Assignment(distances, cap)
    changes = now.changes(to_pool, weights, slice(None)).astype(np.float64)
    for _ in range(max(1, int(effort.swaps * len(chosen)))):
        allowed = changes.copy()
        allowed[:, chosen] = np.inf
        leaving, entering = np.unravel_index(allowed.argmin(), allowed.shape)
        least_saving = effort.least_gain * float(weights @ now.first) + _ROUNDING_ERROR
        if -allowed[leaving, entering] <= least_saving:
            break
        column = to_pool[:, entering]
        moved = np.flatnonzero(np.minimum(distances[:, leaving], column) <= now.second)
        chosen[leaving] = entering
        distances[:, leaving] = column
        affected = to_pool[moved]
        changes -= now.changes(affected, weights, moved)
        now.update(distances, moved)
        changes += now.changes(affected, weights, moved)
    return float(weights @ now.first), chosen
