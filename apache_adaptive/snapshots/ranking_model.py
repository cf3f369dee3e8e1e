"""The arrays that the ranker reads."""

from dataclasses import dataclass
from typing import NamedTuple

from ..arrays import Flags, Floats, Ints
from .packed_lists import PackedLists


class Sources(NamedTuple):
    """Where each kind of list starts. The first four have one list for each page."""

    follows: int
    later: int
    earlier: int
    links: int
    folders: int
    follows_two: int
    profiles: int
    popular: int


@dataclass(frozen=True)
class RankingModel:
    """
    folder: (pages,) each page's list among the folders.
    pairs: the sorted pairs of pages that have a list of their own, and `pair_doubt`, the share
        that each leaves to the list of its second page for lack of data.
    priors: (2, pages) the POPULAR and RECENT features.
    profile_terms: (pages, 2, profiles) what a page adds to M1 and M2 against each medoid.
    twin: (pages,) the same number for pages that look alike to a visitor.
    """

    lists: PackedLists
    sources: Sources
    folder: Ints
    pairs: Ints
    pair_doubt: Floats
    priors: Floats
    profile_terms: Floats
    public: Flags
    twin: Ints
    fuzzifier: float
