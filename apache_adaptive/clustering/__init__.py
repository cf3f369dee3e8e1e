"""Fuzzy medoids over any dissimilarity. docs/profiles.md describes the algorithms."""

from .cluster_distances import Separation, separation
from .distance_interface import Dissimilarity, Precomputed
from .fitting import Clustering, fit
from .fuzzy import harmonic_distances, memberships
from .options import Options

__all__ = [
    "Clustering",
    "Dissimilarity",
    "Options",
    "Precomputed",
    "Separation",
    "fit",
    "harmonic_distances",
    "memberships",
    "separation",
]
