"""The choices that `fit` offers."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    """
    clusters: how many, or None to over-specify and merge.
    algorithm: "swap" minimises the distance to the nearest medoid; "fcmdd" is the papers'
        alternation, and with `trim` it is RFCMdd.
    initialisation: "greedy" k-means++, or the paper's I ("random"), II ("central") and
        III ("farthest").
    fuzzifier: m ≥ 1. At 1, memberships are crisp.
    trim: the share of the weight set aside as noise.
    candidates: p of the linear FCMdd; None examines every object.
    merging: how the count is chosen: "overlap" merges clusters that are about as close to each
        other as to themselves, "jump" cuts the SAHN tree at its largest jump.
    most_clusters: the count to merge down from.
    """

    clusters: int | None = None
    algorithm: Literal["swap", "fcmdd"] = "swap"
    initialisation: Literal["greedy", "random", "central", "farthest"] = "greedy"
    fuzzifier: float = 1.5
    trim: float = 0.0
    candidates: int | None = 30
    merging: Literal["overlap", "jump"] = "overlap"
    most_clusters: int = 48
    seed: int = 0

    def __post_init__(self) -> None:
        counts = (self.clusters, self.candidates, self.most_clusters)
        if any(count is not None and count < 1 for count in counts):
            raise ValueError("clusters, candidates and most_clusters must be at least 1")
        if self.fuzzifier < 1 or not 0 <= self.trim < 1:
            raise ValueError("the fuzzifier must be at least 1, and trim at least 0 and below 1")
