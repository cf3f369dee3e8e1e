"""Choosing the first medoids."""

import numpy as np

from ..arrays import Ints
from .distance_interface import Objects

_SAMPLE = 1000
_GREEDY_POOL = 300


def seed_medoids(
    objects: Objects, start: Ints, count: int, method: str, rng: np.random.Generator
) -> Ints:
    """`start`, extended to `count` medoids or until no object is left."""
    free = ~np.isin(objects.rows, start)
    wanted = min(count - len(start), int(free.sum()))
    if wanted <= 0:
        return start[:count]
    if method == "random":
        return np.concatenate([start, rng.choice(objects.rows[free], wanted, replace=False)])
    if method == "greedy":
        start = _greedy(objects, start, len(start) + wanted, rng)
    elif not len(start):
        first = _most_central(objects, rng) if method == "central" else rng.choice(objects.rows)
        start = np.array([first])
    return _farthest_first(objects, start, count)


def _most_central(objects: Objects, rng: np.random.Generator) -> int:
    sample = objects.sample(_SAMPLE, rng)
    return int(objects.rows[np.argmin(objects.to(sample.rows) @ sample.weights)])


def _farthest_first(objects: Objects, medoids: Ints, count: int) -> Ints:
    if len(medoids) >= count:
        return medoids
    nearest = objects.to(medoids).min(axis=1)
    nearest[np.isin(objects.rows, medoids)] = -1
    while len(medoids) < count and nearest.max() >= 0:
        chosen = int(nearest.argmax())
        medoids = np.append(medoids, objects.rows[chosen])
        nearest = np.minimum(nearest, objects.to(medoids[-1:])[:, 0])
        nearest[chosen] = -1
    return medoids


def _greedy(objects: Objects, medoids: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Add, one at a time, the object of a random pool that lowers the objective most."""
    sample = objects.sample(_SAMPLE, rng)
    pool = np.setdiff1d(sample.sample(_GREEDY_POOL, rng).rows, medoids)
    distances = sample.to(pool)
    nearest = sample.to(medoids).min(axis=1) if len(medoids) else distances.max(axis=1)
    taken: list[int] = []
    for _ in range(min(count - len(medoids), len(pool))):
        totals = sample.weights @ np.minimum(distances, nearest[:, None])
        totals[taken] = np.inf
        taken.append(int(totals.argmin()))
        nearest = np.minimum(nearest, distances[:, taken[-1]])
    return np.concatenate([medoids, pool[taken]])
