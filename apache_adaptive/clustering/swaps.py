"""Swap refinement, as in PAM, without the n × n matrix.

The best medoids are often rare objects, so a random pool misses them. Instead every candidate is
scored on a small sample, and exact swaps are made among the few that score best.
"""

import numpy as np

from ..arrays import Floats, Ints, largest
from .dissimilarity import Objects
from .fuzzy import trim_level

_SAMPLE = 700
_CANDIDATES = 8000
_POOL = 160
_BLOCK = 2048


def refine(
    objects: Objects,
    medoids: Ints,
    trim: float,
    rounds: int,
    least_gain: float,
    rng: np.random.Generator,
) -> Ints:
    """Swap medoids while that lowers the objective by more than `least_gain` of it."""
    distances = objects.to(medoids)
    for _ in range(rounds):
        # Capping distances at the trim level minimises the trimmed objective, yet still lets a
        # dense group of trimmed objects win a medoid.
        cap = trim_level(distances.min(axis=1), objects.weights, trim) or float("inf")
        pool = _promising(objects, medoids, distances, cap, rng)
        medoids = _swap(objects, medoids, distances, pool, cap, least_gain)
        if len(objects) <= _POOL and not trim:
            break
    return medoids


class _Assignment:
    """Each object's nearest medoid, and its capped distances to the two nearest."""

    def __init__(self, distances: Floats, cap: float) -> None:
        rows = np.arange(len(distances))
        others = distances.copy()
        self.medoid = others.argmin(axis=1)
        self.first = np.minimum(others[rows, self.medoid], np.float32(cap))
        others[rows, self.medoid] = np.inf
        self.second = np.minimum(others.min(axis=1), np.float32(cap))
        self.count = distances.shape[1]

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
    return candidates[np.unique(np.concatenate([overall, *successors]))]


def _swap(
    objects: Objects, medoids: Ints, distances: Floats, pool: Ints, cap: float, least_gain: float
) -> Ints:
    """Make the best swap until none is left. Updates `distances` in place."""
    medoids, pool = medoids.copy(), np.union1d(pool, medoids)
    to_pool, weights = objects.to(pool), objects.weights
    now = _Assignment(distances, cap)
    changes = now.changes(to_pool, weights, slice(None)).astype(np.float64)
    for _ in range(10 * len(medoids)):
        open_changes = np.where(np.isin(pool, medoids), np.inf, changes)
        leaving, entering = np.unravel_index(open_changes.argmin(), changes.shape)
        if open_changes[leaving, entering] >= -least_gain * float(weights @ now.first) - 1e-8:
            break
        medoids[leaving] = pool[entering]
        distances[:, leaving] = to_pool[:, entering]
        before, now = now, _Assignment(distances, cap)
        moved = np.flatnonzero(
            (now.medoid != before.medoid)
            | (now.first != before.first)
            | (now.second != before.second)
        )
        affected = to_pool[moved]
        changes += now.changes(affected, weights, moved) - before.changes(affected, weights, moved)
    return medoids
