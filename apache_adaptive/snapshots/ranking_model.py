"""The arrays that the ranker reads."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..arrays import Flags, Floats, Ints
from .packed_lists import PackedLists

NO_LANGUAGE = -1


@dataclass(frozen=True)
class RankingModel:
    """
    lists: the rows of all tables, end to end. A row is a short list of (page, value).
    table_starts: for each table, by name, the number of its first row in `lists`.
    page_values: (pages,) for each signal that is a property of the page alone, by name.
    folder: (pages,) each page's row in the table of folders.
    pairs: the sorted keys of the pairs of pages that have a row of their own.
    pair_backoff: for each pair, the weight that it leaves to its second page for lack of data.
    page_backoff: (pages,) near 1 where nobody has gone on from a page, so related pages decide.
    profile_terms: (pages, 2, profiles) what a page adds to M1 and M2 against each medoid.
    suggestible: (pages,) whether the page may be suggested.
    language: (pages,) a number from 0, or NO_LANGUAGE.
    lookalike: (pages,) the same number for pages with the same title and snippet.
    series: (pages,) the same number for pages whose titles differ only in a number.
    """

    lists: PackedLists
    table_starts: Mapping[str, int]
    page_values: Mapping[str, Floats]
    folder: Ints
    pairs: Ints
    pair_backoff: Floats
    page_backoff: Floats
    profile_terms: Floats
    suggestible: Flags
    language: Ints
    lookalike: Ints
    series: Ints
    fuzzifier: float
