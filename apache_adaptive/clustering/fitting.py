"""From a dissimilarity to a clustering."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats, Ints, largest
from .alternation import alternate, most_central
from .dissimilarity import Dissimilarity, Objects, Precomputed
from .fuzzy import memberships, untrimmed
from .merging import merge_at_largest_jump, merge_overlapping
from .options import Options
from .quality import separation
from .seeding import seed_medoids
from .swaps import GENTLE, THOROUGH, refine

# Medoids are sought on a sample of this size; every object is then assigned.
_WORKING_SET = 25_000
_BLOCK = 1 << 16
# How many medoids a warm start adds, to see whether any of them finds a new cluster.
_SCOUTS = 4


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

    surplus = len(start) + _SCOUTS if len(start) else options.most_clusters
    count = options.clusters or min(surplus, options.most_clusters + _SCOUTS)
    medoids = seed_medoids(objects, start, count, options.initialisation, rng)
    if options.algorithm == "fcmdd":
        medoids = alternate(objects, medoids, options)
    else:
        medoids = refine(objects, medoids, options.trim, GENTLE if len(start) else THOROUGH, rng)
    if options.clusters is None:
        medoids = _merge(objects, weights.sum(), medoids, start, options)
    # Sorted, so that a tie between medoids is settled the same way whatever their history.
    return _assign(everything, np.sort(medoids), options)


def _merge(objects: Objects, total: float, medoids: Ints, start: Ints, options: Options) -> Ints:
    distances = objects.to(medoids)
    labels = distances.argmin(axis=1)
    if options.merging == "jump":
        groups = merge_at_largest_jump(objects.space.between(medoids, medoids))
    else:
        all_labels, weights = np.full(len(objects.space), -1), np.zeros(len(objects.space))
        all_labels[objects.rows], weights[objects.rows] = labels, objects.weights * total
        apart = separation(objects.space, all_labels, len(medoids), weights)
        groups = merge_overlapping(apart, _established(objects.space, medoids, start))
    kept, first = np.unique(groups, return_index=True)
    kept, first = kept[kept >= 0], first[kept >= 0]
    # Only a group made of several clusters needs a new centre.
    pull = (groups[labels][:, None] == kept) * objects.weights[:, None]
    eligible = np.zeros(pull.shape, dtype=bool)
    for column, group in enumerate(kept):
        if (groups == group).sum() > 1:
            central = -(distances[:, groups == group].mean(axis=1) + 1e6 * (pull[:, column] == 0))
            eligible[largest(central, 8), column] = True
    medoids = most_central(objects, pull, eligible, medoids[first])
    return alternate(objects, medoids, options) if options.algorithm == "fcmdd" else medoids


def _established(space: Dissimilarity, medoids: Ints, start: Ints) -> Flags:
    """The medoids that stand where one of `start` stood, or at least nearer to it than to any
    other medoid. One that was swapped to somewhere new is a newcomer."""
    established = np.zeros(len(medoids), dtype=bool)
    if len(start):
        distances = space.between(start, medoids)
        own = np.diagonal(distances)
        established[: len(own)] = (own <= distances.min(axis=1)[: len(own)]) & (
            own < distances.mean() / 2 + 1e-9
        )
    return established


def _assign(objects: Objects, medoids: Ints, options: Options) -> Clustering:
    blocks = [objects.rows[at : at + _BLOCK] for at in range(0, len(objects), _BLOCK)]
    distances = np.vstack([objects.space.between(rows, medoids) for rows in blocks])
    nearest = distances.argmin(axis=1)
    nearest[medoids] = np.arange(len(medoids))
    least = distances[objects.rows, nearest]
    # Swaps minimise the nearest distance, which is the harmonic distance at m = 1.
    costs = distances if options.algorithm == "fcmdd" else least[:, None]
    kept = untrimmed(costs, objects.weights, options.fuzzifier, options.trim)
    return Clustering(
        medoids=medoids,
        nearest=nearest,
        distances=least,
        labels=np.where(kept, nearest, -1),
        objective=float(least.astype(np.float64) @ objects.weights),
        space=objects.space,
        fuzzifier=options.fuzzifier,
    )
