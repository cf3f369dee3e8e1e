"""Choosing the number of clusters: start with too many, then merge."""

import numpy as np

from ..arrays import Flags, Floats, Ints
from .quality import Separation

# Clusters merge when they are this similar to each other, relative to their own cohesion.
_OVERLAP = 0.72
# A gap this wide in the merge heights marks well-separated groups, whatever lies inside them.
_CLEAR_GAP = 0.3
_LEAST_SHARE = 0.006
# A cluster from the previous run is given this much slack, so that it does not flicker.
_LOYALTY = 0.1


def _tree(distances: Floats) -> Floats:
    from scipy.cluster.hierarchy import linkage  # Slow to import, and not always needed.

    return linkage(distances[np.triu_indices(len(distances), 1)], "average")


def _cut(tree: Floats, height: float) -> Ints:
    from scipy.cluster.hierarchy import fcluster

    return fcluster(tree, height, "distance") - 1


def merge_at_largest_jump(distances: Floats) -> Ints:
    """The chapter's rule: cut the SAHN tree where the merging distance rises most.

    distances: (c, c) between the medoids. Returns each medoid's group.
    """
    if len(distances) < 3:
        return np.arange(len(distances))
    tree = _tree(distances)
    return _cut(tree, tree[np.diff(tree[:, 2]).argmax(), 2])


def merge_overlapping(apart: Separation, established: Flags) -> Ints:
    """Each cluster's group, or −1 for one that is too small or too loose to be real.

    The largest jump alone is no guide on data with structure at many scales: it gives two or
    three clusters, or none merged. So it is trusted only where the jump is unmistakable.
    """
    alike = 1 - np.sqrt(apart.between / max(1.0, apart.between.max()))
    cohesion = np.diagonal(alike)
    shares = apart.sizes / apart.sizes.sum()
    loose = 0.35 * (shares @ cohesion) * np.where(established, 1 - _LOYALTY, 1)
    real = (shares > 0) & (cohesion >= loose)
    groups = np.full(len(shares), -1)
    groups[real] = 0
    if real.sum() > 1:
        overlap = alike / np.sqrt(np.outer(cohesion, cohesion)).clip(min=1e-6)
        distances = (1 - overlap).clip(min=0)
        distances += _LOYALTY * np.outer(established, established)
        tree = _tree(distances[np.ix_(real, real)])
        groups[real] = _cut(tree, _height(tree[:, 2]))
    for group in range(groups.max() + 1):
        members = groups == group
        if shares[members].sum() < _LEAST_SHARE * (0.5 if established[members].any() else 1):
            groups[members] = -1
    return groups


def _height(merges: Floats) -> float:
    usual = 1 - _OVERLAP
    above = np.concatenate([[usual], merges[merges > usual]])
    gaps = np.diff(above)
    return float(above[gaps.argmax()]) if len(gaps) and gaps.max() >= _CLEAR_GAP else usual
