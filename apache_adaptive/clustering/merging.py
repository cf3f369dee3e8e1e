"""Which clusters belong together, by hierarchical merging (SAHN), and which are only noise."""

from collections.abc import Callable

import numpy as np

from ..arrays import TINY, Flags, Floats, Ints
from .cluster_distances import Separation

# Clusters merge when their similarity to each other is within this share of their own cohesion.
_NEAR = 0.25
# A jump this wide in the merging distance marks well-separated groups, whatever lies inside them.
_CLEAR_JUMP = 0.32
# A cluster needs this share of all the weight, and this many objects unless that is too large a
# share of a small set.
_LEAST_SHARE = 0.006
_LEAST_OBJECTS = 5
_SHARE_OF_A_SMALL_SET = 0.05
# Against the mean cohesion of all clusters.
_LEAST_COHESION = 0.55
# How much of a cluster must be left after taking away a blend of those clearly larger than it.
_LEAST_OF_ITS_OWN = 0.25
_CLEARLY_LARGER = 1.5
# Directions in which the larger clusters differ by less than this are noise to that blend.
_BLEND_CUTOFF = 1e-2

# From the groups' mean values (g, g) and their sizes (g,) to the distances between them.
_Measure = Callable[[Floats, Floats], Floats]


def _hierarchy(values: Floats, sizes: Floats, measure: _Measure) -> tuple[Floats, list[Ints]]:
    """Merge the two nearest groups until one is left, pooling `values` (c, c) by size.

    Returns the distance of each merge, and each cluster's group after 0, 1, 2, … merges.
    """
    levels: list[Ints] = [np.arange(len(sizes))]
    heights = []
    while len(names := np.unique(levels[-1])) > 1:
        members = np.where(levels[-1] == names[:, None], sizes, 0)
        shares = members / members.sum(axis=1, keepdims=True)
        distances = measure(shares @ values @ shares.T, members.sum(axis=1))
        np.fill_diagonal(distances, np.inf)
        kept, absorbed = sorted(names[list(np.unravel_index(distances.argmin(), distances.shape))])
        heights.append(distances.min())
        levels.append(np.where(levels[-1] == absorbed, kept, levels[-1]))
    return np.maximum.accumulate(heights), levels


def merge_at_largest_jump(distances: Floats) -> Ints:
    """The chapter's rule: stop where the merging distance rises most.

    distances: (c, c) between the medoids. Returns each medoid's group.
    """
    heights, levels = _hierarchy(distances, np.ones(len(distances)), lambda mean, _: mean)
    return levels[np.diff(heights).argmax() + 1 if len(heights) > 1 else 0]


def merge_overlapping(apart: Separation) -> Ints:
    """Each cluster's group, or −1 for one that is only noise.

    The largest jump alone is no guide on data with structure at many scales: it leaves two or
    three clusters, or merges none. So it is trusted only where it is unmistakable.
    """
    groups = overlapping_groups(apart, strictness=1)
    real = groups >= 0
    # Noise lies between the groups, so a clear jump shows only once it is gone.
    heights, levels = _by_overlap(_similarities(apart)[np.ix_(real, real)], apart.sizes[real])
    jumps = np.diff(heights.clip(min=_NEAR), prepend=_NEAR)
    if len(jumps) and jumps.max() >= _CLEAR_JUMP:
        groups[real] = levels[jumps.argmax()]
    return groups


def overlapping_groups(apart: Separation, strictness: float) -> Ints:
    """`strictness` scales all that a cluster must show to count as one of its own."""
    alike = _similarities(apart)
    heights, levels = _by_overlap(alike, apart.sizes)
    groups = levels[int((heights <= _NEAR * strictness).sum())]
    return np.where(_real_groups(groups, alike, apart.sizes, strictness)[groups], groups, -1)


def least_size(total: float) -> float:
    """A handful of objects is no cluster, unless there is little else."""
    return max(_LEAST_SHARE * total, min(_LEAST_OBJECTS, _SHARE_OF_A_SMALL_SET * total))


def _similarities(apart: Separation) -> Floats:
    return 1 - np.sqrt(apart.between / apart.between.max(initial=1.0))


def _by_overlap(alike: Floats, sizes: Floats) -> tuple[Floats, list[Ints]]:
    def distance(alike: Floats, sizes: Floats) -> Floats:
        cohesion = np.diagonal(alike).clip(min=TINY)
        # Judged by the smaller cluster if it is the looser one, as it is then the other's fringe.
        of_smaller = np.where(sizes[:, None] < sizes, cohesion[:, None], cohesion)
        overlap = alike / np.minimum(of_smaller, np.sqrt(np.outer(cohesion, cohesion)))
        return (1 - overlap).clip(min=0)

    return _hierarchy(alike, sizes.clip(min=TINY), distance)


def _real_groups(groups: Ints, alike: Floats, sizes: Floats, strictness: float) -> Flags:
    """A real group is large enough, cohesive, and more than a blend of larger ones."""
    members = np.where(groups == np.arange(len(groups))[:, None], sizes, 0)
    sizes = members.sum(axis=1)
    members /= sizes.clip(min=TINY)[:, None]
    alike = members @ alike @ members.T
    cohesion = np.diagonal(alike)
    real = sizes >= strictness * least_size(float(sizes.sum()))
    real &= cohesion > strictness * _LEAST_COHESION * np.average(cohesion, weights=sizes)
    real[sizes.argmax()] = True
    for group in np.argsort(-sizes):
        larger = real & (sizes > _CLEARLY_LARGER * sizes[group])
        if real[group] and larger.sum() > 1:
            # With similarities as inner products: the group's projection on the larger ones.
            blend, *_ = np.linalg.lstsq(
                alike[np.ix_(larger, larger)], alike[larger, group], _BLEND_CUTOFF
            )
            its_own = 1 - blend @ alike[larger, group] / cohesion[group]
            real[group] = its_own >= strictness * _LEAST_OF_ITS_OWN
    return real
