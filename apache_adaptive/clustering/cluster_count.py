"""Choosing the number of clusters: merging down from too many, or revising an earlier choice."""

import numpy as np

from ..arrays import Floats, Ints, largest
from .alternation import alternate, most_central
from .cluster_distances import Separation, separation
from .distance_interface import Objects
from .merging import least_size, merge_at_largest_jump, merge_overlapping, overlapping_groups
from .options import Options
from .seeding import seed_medoids

# How many new medoids a revision tries out beside the old ones.
_TRIAL_MEDOIDS = 4
_CENTRES_TRIED = 8
# A new cluster must show more than a fresh start would ask, and an old one much less, so that
# none flickers in and out.
_STRICTNESS_FOR_NEW = 1.15
_STRICTNESS_FOR_OLD = 0.4
# One revision retires no more than one old cluster in this many for being weak.
_RETIRE_ONE_IN = 10


def merge_down(objects: Objects, total: float, medoids: Ints, options: Options) -> Ints:
    """`total` is the weight that `objects` stand for."""
    distances = objects.to(medoids)
    if options.merging == "jump":
        groups = merge_at_largest_jump(objects.space.between(medoids, medoids))
    else:
        groups = merge_overlapping(_separation(objects, total, distances))
    medoids = _centres(objects, medoids, distances, groups)
    return alternate(objects, medoids, options) if options.algorithm == "fcmdd" else medoids


def revise(
    objects: Objects, total: float, old: Ints, options: Options, rng: np.random.Generator
) -> Ints:
    """Keeps the old clusters, adds any real new one, and retires those that have faded."""
    count = min(len(old), options.most_clusters) + _TRIAL_MEDOIDS
    medoids = seed_medoids(objects, old, max(count, len(old)), "greedy", rng)
    distances = objects.to(medoids)
    is_old = np.arange(len(medoids)) < len(old)
    groups = overlapping_groups(_separation(objects, total, distances), _STRICTNESS_FOR_NEW)
    first_of_group = np.argmax(groups == groups[:, None], axis=1) == np.arange(len(groups))
    kept = is_old | (first_of_group & (groups >= 0))
    medoids, distances = medoids[kept], distances[:, kept]

    apart = _separation(objects, total, distances)
    groups = overlapping_groups(apart, _STRICTNESS_FOR_OLD)
    is_larger_twin = (groups == groups[:, None]) & (apart.sizes > apart.sizes[:, None])
    has_larger_twin = is_larger_twin.any(axis=1)
    weakest = [at for at in np.argsort(apart.sizes) if groups[at] < 0 or has_larger_twin[at]]
    groups = np.arange(len(medoids))
    groups[weakest[: len(old) // _RETIRE_ONE_IN]] = -1
    groups[apart.sizes < _STRICTNESS_FOR_OLD / 2 * least_size(total)] = -1
    return _centres(objects, medoids, distances, groups)


def _separation(objects: Objects, total: float, distances: Floats) -> Separation:
    labels = np.full(len(objects.space), -1)
    labels[objects.rows] = distances.argmin(axis=1)
    weights = np.zeros(len(objects.space))
    weights[objects.rows] = objects.weights * total
    return separation(objects.space, labels, distances.shape[1], weights)


def _centres(objects: Objects, medoids: Ints, distances: Floats, groups: Ints) -> Ints:
    """A medoid for each group, from among its heaviest and its most central members."""
    names, first = np.unique(groups, return_index=True)
    names, first = names[names >= 0], first[names >= 0]
    is_member = groups[distances.argmin(axis=1)][:, None] == names
    pull = np.where(is_member, objects.weights[:, None], 0)
    eligible = np.zeros(pull.shape, dtype=bool)
    for column, group in enumerate(names):
        members = np.flatnonzero(pull[:, column])
        central = -distances[members][:, groups == group].mean(axis=1)
        for merit in (central, pull[members, column]):
            eligible[members[largest(merit, _CENTRES_TRIED // 2)], column] = True
    return most_central(objects, pull, eligible, medoids[first])
