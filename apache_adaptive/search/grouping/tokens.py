"""The text of all results as one array of tokens, read once for grouping and for labels."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Flags, Ints
from ...site.folding import MARKS, UNSPACED_RUN, fold, split_unspaced
from ..results import Result
from .boilerplate import bare_titles
from .stop_words import WEB_WORDS, function_words

LONGEST_TEXT = 600
_FIELD_END = "\0"
# Punctuation is a token so that no phrase runs across it. Identifiers such as mod_ssl stay whole.
_TOKEN = re.compile(rf"[\w{MARKS}]+|[^\s-]")
_HIRAGANA = re.compile(r"[\u3041-\u309f]+")
# Korean has spaces, and a run of katakana is a word. The other unspaced scripts need bigrams.
_WHOLE_WORD = re.compile(r"([\u30a1-\u30ff]+|[\uac00-\ud7a3]+)")


@dataclass(frozen=True)
class Tokens:
    """
    For each distinct spelling:
        spellings: as written. words: folded.
        meaningful: not punctuation, a single letter or a function word.
        topical: meaningful, and neither in the query nor web jargon.
    For each position in the text:
        spelling: which one stands there. result: in which result. in_title: or in the snippet.
    """

    spellings: list[str]
    words: list[str]
    meaningful: Flags
    topical: Flags
    spelling: Ints
    result: Ints
    in_title: Flags
    result_count: int
    query: frozenset[str]


def read_tokens(query: str, results: Sequence[Result]) -> Tokens:
    fields = [
        field[:LONGEST_TEXT].replace(_FIELD_END, " ")
        for title, result in zip(bare_titles(results), results, strict=True)
        for field in (title, result.snippet)
    ]
    # The text begins and ends with a mark, so that every word has two neighbours.
    text = _split(_FIELD_END.join(["", *fields, ""]))
    spellings = list(dict.fromkeys(text))
    spelling = numbered(text)
    field = np.maximum(np.cumsum(spelling == 0) - 1, 0).clip(max=len(fields) - 1)
    words = fold("\n".join(spellings)).split("\n")
    asked = frozenset(map(fold, _split(query[:LONGEST_TEXT])))
    meaningful = _meaningful(words, np.bincount(spelling))
    unwanted = asked | WEB_WORDS
    topical = meaningful & np.array([word not in unwanted for word in words])
    in_title = field % 2 == 0
    return Tokens(
        spellings, words, meaningful, topical, spelling, field // 2, in_title, len(results), asked
    )


def numbered(values: Sequence[Hashable]) -> Ints:
    """Equal values get equal numbers, from 0 in order of first appearance."""
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(numbers.__getitem__, values), np.int64, len(values))


def is_bigram(word: str) -> bool:
    """Whether `word` was cut from an unspaced run, and so overlaps its neighbours."""
    return len(word) == 2 and bool(UNSPACED_RUN.match(word)) and not _WHOLE_WORD.match(word)


def _split(text: str) -> list[str]:
    return _TOKEN.findall(text if text.isascii() else UNSPACED_RUN.sub(_spaced, text))


def _spaced(run: re.Match[str]) -> str:
    # Hiragana mostly spells particles and endings, so it serves as punctuation.
    parts = _WHOLE_WORD.split(_HIRAGANA.sub(",", run[0]))
    words = [
        part if _WHOLE_WORD.match(part) else " , ".join(map(_bigrams, part.split(",")))
        for part in parts
    ]
    return f" {' '.join(words)} "


def _bigrams(run: str) -> str:
    return " ".join(split_unspaced(run))


def _meaningful(words: list[str], counts: Ints) -> Flags:
    totals: Counter[str] = Counter()
    for word, count in zip(words, counts.tolist(), strict=True):
        totals[word] = totals.get(word, 0) + count
    empty = function_words(totals)
    return np.array([len(word) > 1 and word not in empty and word[0] != "." for word in words])
