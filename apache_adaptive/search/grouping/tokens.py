"""The text of all results as one array of tokens, read once for grouping and for labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ...arrays import Flags, Ints
from ...pages.terms import MARKS, UNSPACED_RUN, fold, split_unspaced
from ..results import Result
from .stop_words import VAGUE_WORDS, WEB_WORDS, are_function_words
from .title_boilerplate import read_titles

LONGEST_TEXT = 600
_FIELD_END = "\0"
BREAKS = (",", _FIELD_END)
# Identifiers such as mod_ssl stay whole. The common characters come first only for speed.
_PUNCTUATION = re.compile(rf"[^a-zA-Z0-9 \0{MARKS}\u00ad\u200c\u200d-](?<![\w\s])")
_HIRAGANA = re.compile(r"[\u3041-\u309f]+")
# Korean has spaces, and a run of katakana is a word. The other unspaced scripts need bigrams.
_WHOLE_WORD = re.compile(r"([\u30a1-\u30ff]+|[\uac00-\ud7a3]+)")


@dataclass(frozen=True)
class Tokens:
    """
    For each distinct spelling:
        spellings: as written. words: folded.
        meaningful: not punctuation, a single letter or a function word.
        topical: meaningful, and neither vague nor in the query or the site's name.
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
    one_site: bool
    query: frozenset[str]


def read_tokens(query: str, results: Sequence[Result]) -> Tokens:
    titles = read_titles(results)
    fields = [
        field[:LONGEST_TEXT].replace(_FIELD_END, " ")
        for title, result in zip(titles.bare, results, strict=True)
        for field in (title, result.snippet)
    ]
    # The text begins and ends with a mark, so that every word has two neighbours.
    text = f" {_FIELD_END} ".join(["", *fields, ""])
    spellings, spelling = _indexed(_split(text))
    field = np.minimum(np.cumsum(spelling == 0), len(fields)) - 1
    words = fold("\n".join(spellings)).split("\n")
    asked = frozenset(map(fold, _split(query[:LONGEST_TEXT])))
    meaningful = _long_enough(words) & ~are_function_words(words, np.bincount(spelling))
    vague = VAGUE_WORDS if titles.one_site else WEB_WORDS
    everywhere = vague.union(asked, map(fold, _split(titles.site_name)))
    unwanted = np.fromiter(map(everywhere.__contains__, words), bool, len(words))
    return Tokens(
        spellings=spellings,
        words=words,
        meaningful=meaningful,
        topical=meaningful & ~unwanted,
        spelling=spelling,
        result=field // 2,
        in_title=field % 2 == 0,
        result_count=len(results),
        one_site=titles.one_site,
        query=asked,
    )


def _indexed(text: list[str]) -> tuple[list[str], Ints]:
    numbers: dict[str, int] = defaultdict(count().__next__)
    positions = np.fromiter(map(numbers.__getitem__, text), np.int64, len(text))
    return list(numbers), positions


def _long_enough(words: list[str]) -> Flags:
    return np.fromiter(map(len, words), np.int64, len(words)) > 1


def is_bigram(word: str) -> bool:
    """Whether `word` was cut from an unspaced run, and so overlaps its neighbours."""
    return len(word) == 2 and bool(UNSPACED_RUN.match(word)) and not _WHOLE_WORD.match(word)


def _split(text: str) -> list[str]:
    """Punctuation becomes a comma token, so that no phrase runs across it."""
    text = _PUNCTUATION.sub(" , ", text).replace(" - ", " , ").replace("-", " ")
    return (text if text.isascii() else UNSPACED_RUN.sub(_spaced, text)).split()


def _spaced(run: re.Match[str]) -> str:
    # Hiragana mostly spells particles and endings, so it serves as punctuation.
    parts = _WHOLE_WORD.split(_HIRAGANA.sub(",", run[0]))
    words = [part if _WHOLE_WORD.match(part) else _bigrams(part) for part in parts if part]
    return f" {' '.join(words)} "


def _bigrams(runs: str) -> str:
    """With commas around each run, so that neighbouring bigrams always overlap."""
    return " , ".join(["", *(" ".join(split_unspaced(run)) for run in runs.split(",")), ""])
