"""Each page as a sparse vector of weighted words. The product of two says how related they are.

A word's column is a hash of it and of its language, so there is no vocabulary to keep, and pages
in different languages have nothing in common. The constants were chosen on the manuals that
docs/performance.md names.
"""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import filterfalse, repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ..arrays import TINY, Floats, Ints, Sparse, largest, sparse_matrix

# Far more columns than a site has words, so that two rare ones seldom share a column.
_COLUMNS_PER_PAGE = 2048
_FEWEST_COLUMNS = 1 << 20
_MOST_COLUMNS = 1 << 22
# A page keeps only its weightiest words, and on a large site fewer, which bounds the memory.
_WORDS_PER_SITE = 8_000_000
_MOST_WORDS_PER_PAGE = 400
_FEWEST_WORDS_PER_PAGE = 40
# A word that no other page has would otherwise make all pages of a small site look unrelated.
_UNIQUE_WORD_WEIGHT = 0.4
# The title's length as a vector, where the text's is 1.
_TITLE_WEIGHT = 0.4
# What two pages gain from having the same small category. The larger it is, the less they gain.
_CATEGORY_GAIN = 0.2
# A reader has the rest of a chapter at hand already, so that gains less.
_CHAPTER_GAIN = 0.06


class PageWords(NamedTuple):
    """`title` and `body` are folded terms, with spaces between."""

    language: str
    title: str
    body: str
    categories: list[str]
    chapter: str


@dataclass(frozen=True)
class TermStatistics:
    """
    pages_with: (columns,) how many pages have each word, category or chapter.
    pages_in: how many pages each language has.
    """

    pages_with: Ints
    pages_in: Mapping[str, int]

    @classmethod
    def of(cls, pages: Iterable[PageWords], page_count: int) -> "TermStatistics":
        width = min(max(_FEWEST_COLUMNS, _COLUMNS_PER_PAGE * page_count), _MOST_COLUMNS)
        pages_with = np.zeros(width, np.int32)
        pages_in: Counter[str] = Counter()
        for page in pages:
            terms = {*page.title.split(), *page.body.split(), *_group_gains(page)}
            pages_with[_columns(terms, page.language, width)] += 1
            pages_in[page.language] += 1
        return cls(pages_with, dict(pages_in))

    @property
    def page_count(self) -> int:
        return sum(self.pages_in.values())

    def vectors(self, pages: Iterable[PageWords]) -> Sparse:
        """(pages, columns)"""
        columns, weights, bounds = array("i"), array("f"), [0]
        for page in pages:
            for part_columns, part_weights in (self._words(page), self._groups(page)):
                columns.frombytes(part_columns.astype(np.int32).tobytes())
                weights.frombytes(part_weights.astype(np.float32).tobytes())
            bounds.append(len(columns))
        entries = np.frombuffer(weights, np.float32), np.frombuffer(columns, np.int32), bounds
        return sparse_matrix(entries, (len(bounds) - 1, len(self.pages_with)))

    def _words(self, page: PageWords) -> tuple[Ints, Floats]:
        """Of unit length: √count × idf for the text, plus idf for the title."""
        counts = Counter(_without_numbers(page.title))
        title_length = len(counts)  # Its words come first in what follows.
        counts.update(_without_numbers(page.body))
        columns = _columns(counts, page.language, len(self.pages_with))
        pages_with = self.pages_with[columns]
        rarity = np.log(self._pages_in_language(page) / (pages_with + 0.5)).clip(min=0)
        rarity[pages_with <= 1] *= _UNIQUE_WORD_WEIGHT
        weights = _unit(np.sqrt(np.fromiter(counts.values(), float, len(counts))) * rarity)
        weights[:title_length] += _TITLE_WEIGHT * _unit(rarity[:title_length])
        share = _WORDS_PER_SITE // max(1, self.page_count)
        kept = largest(weights, min(max(_FEWEST_WORDS_PER_PAGE, share), _MOST_WORDS_PER_PAGE))
        return columns[kept], _unit(weights[kept])

    def _groups(self, page: PageWords) -> tuple[Ints, Floats]:
        gains = _group_gains(page)
        columns = _columns(gains, page.language, len(self.pages_with))
        share_outside = (1 - self.pages_with[columns] / self._pages_in_language(page)).clip(min=0)
        return columns, np.sqrt(share_outside * list(gains.values()))

    def _pages_in_language(self, page: PageWords) -> int:
        """With one more, so that a word on every page weighs nearly 0."""
        return self.pages_in.get(page.language, 0) + 1


def _without_numbers(text: str) -> Iterable[str]:
    """Part 2 of one thing is not related to part 2 of another."""
    return filterfalse(str.isdigit, text.split())


def _group_gains(page: PageWords) -> dict[str, float]:
    """Its categories and chapter as terms. No word has a space in it."""
    gains = {f"category {name}": _CATEGORY_GAIN / len(page.categories) for name in page.categories}
    if page.chapter:
        gains[f"chapter {page.chapter}"] = _CHAPTER_GAIN
    return gains


def _columns(terms: Collection[str], language: str, width: int) -> Ints:
    hashes = map(crc32, map(str.encode, terms), repeat(crc32(language.encode())))
    return np.fromiter(hashes, np.int64, len(terms)) % width


def _unit(vector: Floats) -> Floats:
    return vector / max(float(np.sqrt(vector @ vector)), TINY)
