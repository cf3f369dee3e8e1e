"""Choosing the number of clusters: start with too many, then merge (SAHN)."""

from collections.abc import Callable

import numpy as np

from ..arrays import Flags, Floats, Ints
from .quality import Separation

# Clusters merge when they are this similar to each other, relative to their own cohesion.
_OVERLAP = 0.75
# A jump this wide in the merging distance marks well-separated groups, whatever lies inside them.
_CLEAR_JUMP = 0.27
_LEAST_SHARE = 0.006
_LEAST_COHESION = 0.45
_LEAST_OF_ITS_OWN = 0.25
# A cluster from the previous run is given this much slack, so that it does not flicker.
_LOYALTY = 0.15

# From the groups' mean values (g, g) and their members (g, c) to the distances between them.
_Measure = Callable[[Floats, Floats], Floats]


def _hierarchy(values: Floats, sizes: Floats, measure: _Measure) -> tuple[Floats, list[Ints]]:
    """Merge the two nearest groups until one is left, pooling `values` (c, c) by size.

    Returns the distance of each merge, and each cluster's group after 0, 1, 2, … merges.
    """
    levels: list[Ints] = [np.arange(len(sizes))]
    heights = []
    while len(names := np.unique(levels[-1])) > 1:
        members = (levels[-1] == names[:, None]) * sizes
        shares = members / members.sum(axis=1, keepdims=True)
        distances = measure(shares @ values @ shares.T, members)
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


def merge_overlapping(apart: Separation, established: Flags) -> Ints:
    """Each cluster's group, or −1 for one that is only noise.

    The largest jump alone is no guide on data with structure at many scales: it leaves two or
    three clusters, or merges none. So it is trusted only where it is unmistakable.
    """
    alike = 1 - np.sqrt(apart.between / max(1.0, apart.between.max()))
    shares = (apart.sizes / apart.sizes.sum()).clip(min=1e-9)
    heights, levels = _by_overlap(alike, shares, established)
    groups = levels[int((heights <= 1 - _OVERLAP).sum())]
    real = _real_groups(groups, alike, shares, established)[groups]
    groups = np.where(real, groups, -1)
    if not established.any():
        # Noise lies between the groups, so a clear jump shows only once it is gone.
        heights, levels = _by_overlap(alike[np.ix_(real, real)], shares[real], established[real])
        jumps = np.diff(heights.clip(min=1 - _OVERLAP), prepend=1 - _OVERLAP)
        if len(jumps) and jumps.max() >= _CLEAR_JUMP:
            groups[real] = levels[jumps.argmax()]
    return groups


def _by_overlap(alike: Floats, shares: Floats, established: Flags) -> tuple[Floats, list[Ints]]:
    def distance(alike: Floats, members: Floats) -> Floats:
        cohesion, sizes = np.diagonal(alike).clip(min=1e-6), members.sum(axis=1)
        # Judged by the smaller cluster if it is the looser one, as it is then the other's fringe.
        of_smaller = np.where(sizes[:, None] < sizes, cohesion[:, None], cohesion)
        overlap = alike / np.minimum(of_smaller, np.sqrt(np.outer(cohesion, cohesion)))
        is_old = members @ established > 0
        return (1 - overlap).clip(min=0) + _LOYALTY * np.outer(is_old, is_old)

    return _hierarchy(alike, shares, distance)


def _real_groups(groups: Ints, alike: Floats, shares: Floats, established: Flags) -> Flags:
    """A real group is large enough, cohesive, and more than a blend of larger ones."""
    members = (groups == np.arange(len(groups))[:, None]) * shares
    sizes = members.sum(axis=1)
    members /= sizes.clip(min=1e-12)[:, None]
    alike = members @ alike @ members.T
    cohesion = np.diagonal(alike)
    slack = np.where(members @ established > 0, 1 - 3 * _LOYALTY, 1)
    real = (sizes >= _LEAST_SHARE * slack) & (
        cohesion >= _LEAST_COHESION * slack * (sizes @ cohesion)
    )
    real[sizes.argmax()] = True
    for group in np.argsort(-sizes):
        larger = real & (sizes > 1.5 * sizes[group])
        if real[group] and larger.sum() > 1:
            # With similarities as inner products: the group's projection on the larger ones.
            blend = np.linalg.lstsq(
                alike[np.ix_(larger, larger)], alike[larger, group], rcond=1e-2
            )[0]
            its_own = 1 - blend @ alike[larger, group] / cohesion[group]
            real[group] = its_own >= _LEAST_OF_ITS_OWN * slack[group] ** 2
    return real
