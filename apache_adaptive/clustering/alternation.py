"""Fuzzy c-medoids (FCMdd), and its trimmed form (RFCMdd): memberships and medoids, in turns."""

import numpy as np

from ..arrays import Flags, Floats, Ints, largest
from .distance_interface import Objects
from .fuzzy import memberships, untrimmed
from .options import Options

_MAX_ITERATIONS = 100
_BLOCK = 512
# A smaller saving is a rounding error, and so a tie.
_LEAST_GAIN = 1e-6


def alternate(objects: Objects, medoids: Ints, options: Options) -> Ints:
    """Move each medoid to argmin_k Σ_j u_ij^m r(x_k, x_j) until none moves."""
    visited: set[bytes] = set()
    while medoids.tobytes() not in visited and len(visited) < _MAX_ITERATIONS:
        visited.add(medoids.tobytes())
        distances = objects.to(medoids)
        kept = untrimmed(distances, objects.weights, options.fuzzifier, options.trim)
        shares = np.where(kept[:, None], memberships(distances, options.fuzzifier), 0)
        pull = shares**options.fuzzifier * objects.weights[:, None]
        eligible = _eligible(shares, options.candidates) & kept[:, None]
        medoids = most_central(objects, pull, eligible, medoids)
    return medoids


def _eligible(shares: Floats, candidates: int | None) -> Flags:
    """The linear variant examines only each cluster's top-p members."""
    if candidates is None:
        return np.ones(shares.shape, dtype=bool)
    eligible = np.zeros(shares.shape, dtype=bool)
    for cluster, its_shares in enumerate(shares.T):
        eligible[largest(its_shares, candidates), cluster] = True
    return eligible


def most_central(objects: Objects, pull: Floats, eligible: Flags, medoids: Ints) -> Ints:
    """For each column of `pull` (n, c), the eligible object with the least weighted distance.

    A medoid stays where it is on a tie, and two clusters never take the same object.
    """
    examined = np.flatnonzero(eligible.any(axis=1))
    pool = np.concatenate([medoids, objects.rows[examined]])
    blocks = [pull.T @ objects.to(pool[at : at + _BLOCK]) for at in range(0, len(pool), _BLOCK)]
    allowed = np.hstack([np.eye(len(medoids), dtype=bool), eligible[examined].T])
    costs = np.where(allowed, np.hstack(blocks), np.inf)
    moved = medoids.copy()
    for cluster, cost in enumerate(costs):
        cost[np.isin(pool, np.delete(moved, cluster))] = np.inf
        if cost.min() < cost[cluster] * (1 - _LEAST_GAIN):
            moved[cluster] = pool[cost.argmin()]
    return moved
