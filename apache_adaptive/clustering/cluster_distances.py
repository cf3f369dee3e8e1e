"""Mean distances within and between clusters."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .distance_interface import Dissimilarity, Objects, Precomputed

_SAMPLE = 2000
_LEAST_PER_CLUSTER = 40


@dataclass(frozen=True)
class Separation:
    """between[a, b] is the mean distance from a member of a to another member of b."""

    between: Floats
    sizes: Floats
    sampled: tuple[bool, ...]

    @property
    def intra(self) -> Floats:
        return np.diagonal(self.between)

    @property
    def inter(self) -> Floats:
        """The mean distance to the members of all other clusters; NaN if there are none."""
        others = np.where(np.eye(len(self.sizes), dtype=bool), 0, self.sizes)
        with np.errstate(invalid="ignore"):
            return (self.between * others).sum(axis=1) / others.sum(axis=1)


def separation(
    space: Dissimilarity | Floats, labels: Ints, count: int, weights: Floats | None = None
) -> Separation:
    """Exact up to 2,000 objects; beyond that, large clusters are sampled.

    labels: (n,), −1 for objects in no cluster. weights: how many copies each object stands for.
    """
    space = Precomputed(space) if isinstance(space, np.ndarray) else space
    weights = np.ones(len(labels)) if weights is None else weights
    sizes = np.bincount(labels + 1, weights, count + 1)[1:].astype(np.float64)
    quota = _SAMPLE
    if (labels >= 0).sum() > _SAMPLE:
        quota = max(_LEAST_PER_CLUSTER, _SAMPLE // count)
    rng = np.random.default_rng(0)
    labels = labels.astype(np.min_scalar_type(-count - 1))  # It is scanned for every cluster.
    members = [np.flatnonzero(labels == cluster) for cluster in range(count)]
    samples = [Objects(space, rows, weights[rows]).sample(quota, rng) for rows in members]
    rows = np.concatenate([np.empty(0, int), *(sample.rows for sample in samples)])
    shares = np.zeros((len(rows), count), dtype=np.float32)
    for cluster, sample in enumerate(samples):
        shares[labels[rows] == cluster, cluster] = sample.weights
    between = (shares.T @ space.between(rows, rows) @ shares).astype(np.float64)
    # Pairs of an object with itself are left out; pairs of its copies are not.
    own_pairs = (shares**2 / np.maximum(weights[rows], 1)[:, None]).sum(axis=0)
    between[np.diag_indices(count)] /= np.maximum(1 - own_pairs, 1e-6)
    return Separation(between, sizes, tuple(len(rows) > quota for rows in members))
