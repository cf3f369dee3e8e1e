"""The fuzzy c-means membership model, and trimming."""

import numpy as np

from ..arrays import Flags, Floats

# What stands in for a distance of zero, and for m − 1 when m is 1.
_ZERO = 1e-9
_LEAST_FUZZINESS = 1e-6
_ROUNDING_ERROR = 1e-7


def _exponent(fuzzifier: float) -> float:
    return 1 / max(fuzzifier - 1, _LEAST_FUZZINESS)


def _closeness(distances: Floats, fuzzifier: float) -> Floats:
    """(nearest / distance)^(1 / (m − 1)). Scaling by the nearest keeps m near 1 finite."""
    floored = np.maximum(distances, _ZERO)
    ratio = floored.min(axis=-1, keepdims=True) / floored
    return ratio ** _exponent(fuzzifier)


def memberships(distances: Floats, fuzzifier: float) -> Floats:
    """u_ij = r_ij^(−1/(m−1)) / Σ_k r_ik^(−1/(m−1)), for distances of shape (..., c).

    An object at distance zero from several medoids is shared equally among them.
    """
    closeness = _closeness(distances, fuzzifier)
    return closeness / closeness.sum(axis=-1, keepdims=True)


def membership_of_nearer(nearer: float, farther: float, fuzzifier: float) -> float:
    """`memberships` for one object and two medoids, at a fraction of the cost of arrays."""
    return 1 / (1 + (max(nearer, _ZERO) / max(farther, _ZERO)) ** _exponent(fuzzifier))


def harmonic_distances(distances: Floats, fuzzifier: float) -> Floats:
    """h_j = (Σ_i r_ij^(1/(1−m)))^(1−m): each object's term of the objective. (n, c) → (n,)."""
    return distances.min(axis=1) * _closeness(distances, fuzzifier).sum(axis=1) ** (1 - fuzzifier)


def trim_level(costs: Floats, weights: Floats, trim: float) -> float:
    """The lowest cost with at most `trim` of the weight strictly above it."""
    if trim == 0:
        return float("inf")
    order = np.argsort(costs)
    below = np.cumsum(weights[order], dtype=np.float64)
    return float(costs[order[np.searchsorted(below, below[-1] * (1 - trim - _ROUNDING_ERROR))]])


def untrimmed(distances: Floats, weights: Floats, fuzzifier: float, trim: float) -> Flags:
    """RFCMdd keeps the objects with the smallest harmonic distances; ties are kept."""
    costs = harmonic_distances(distances, fuzzifier)
    return costs <= trim_level(costs, weights, trim)
