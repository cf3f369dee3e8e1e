"""From a dissimilarity to a clustering."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .alternation import alternate
from .cluster_count import merge_down, revise
from .distance_interface import Dissimilarity, Objects, Precomputed
from .fuzzy import harmonic_distances, memberships, trim_level
from .options import Options
from .seeding import seed_medoids
from .swaps import GENTLE, THOROUGH, refine

# Medoids are sought on a sample of this size; every object is then assigned.
_WORKING_SET = 25_000
_BLOCK = 1 << 17


@dataclass(frozen=True)
class Clustering:
    """
    medoids: (c,) the object at the centre of each cluster.
    nearest: (n,) each object's nearest cluster, and `distances` (n,) how far away it is.
    labels: (n,) the same as `nearest`, but −1 for trimmed objects.
    objective: the weighted mean of `distances`.
    """

    medoids: Ints
    nearest: Ints
    distances: Floats
    labels: Ints
    objective: float
    space: Dissimilarity
    fuzzifier: float

    def memberships(self) -> Floats:
        """(n, c); each row sums to 1."""
        everything = np.arange(len(self.space))
        return memberships(self.space.between(everything, self.medoids), self.fuzzifier)


def fit(
    space: Dissimilarity | Floats,
    options: Options | None = None,
    *,
    weights: Floats | None = None,
    start: Ints | None = None,
) -> Clustering:
    """Cluster the objects of `space`, which may be an (n, n) matrix.

    weights: (n,) positive; how many copies each object stands for.
    start: medoids to continue from. They move only for a real gain.
    There are fewer clusters than asked for only when there are fewer objects.
    """
    space = Precomputed(space) if isinstance(space, np.ndarray) else space
    options = options or Options()
    weights = np.ones(len(space)) if weights is None else np.asarray(weights, dtype=np.float64)
    if not len(space) or weights.shape != (len(space),) or not (weights > 0).all():
        raise ValueError("there must be at least one object, and a positive weight for each")
    start = np.array(list(dict.fromkeys([] if start is None else start)), dtype=np.int64)
    rng = np.random.default_rng(options.seed)
    everything = Objects(space, np.arange(len(space)), weights)
    objects = everything.sample(_WORKING_SET, rng)

    if options.clusters is None and len(start):
        medoids = revise(objects, weights.sum(), start, options, rng)
    else:
        count = options.clusters or options.most_clusters
        medoids = seed_medoids(objects, start, count, options.initialisation, rng)
        if options.algorithm == "fcmdd":
            medoids = alternate(objects, medoids, options)
        else:
            effort = GENTLE if len(start) else THOROUGH
            medoids = refine(objects, medoids, options.trim, effort, rng)
        if options.clusters is None:
            medoids = merge_down(objects, weights.sum(), medoids, options)
    # Sorted, so that a tie between medoids is settled the same way whatever their history.
    return _assign(everything, np.sort(medoids), options)


def _assign(objects: Objects, medoids: Ints, options: Options) -> Clustering:
    nearest = np.empty(len(objects), dtype=np.intp)
    least, costs = np.empty((2, len(objects)), dtype=np.float32)
    for rows in (objects.rows[at : at + _BLOCK] for at in range(0, len(objects), _BLOCK)):
        distances = objects.space.between(rows, medoids)
        nearest[rows] = closest = distances.argmin(axis=1)
        least[rows] = costs[rows] = distances[np.arange(len(rows)), closest]
        if options.algorithm == "fcmdd":  # For swaps, m is in effect 1.
            costs[rows] = harmonic_distances(distances, options.fuzzifier)
    nearest[medoids] = np.arange(len(medoids))
    kept = costs <= trim_level(costs, objects.weights, options.trim)
    return Clustering(
        medoids=medoids,
        nearest=nearest,
        distances=least,
        labels=np.where(kept, nearest, -1),
        objective=float(least.astype(np.float64) @ objects.weights),
        space=objects.space,
        fuzzifier=options.fuzzifier,
    )
