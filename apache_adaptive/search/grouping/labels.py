"""Keywords and a label for each group, spelled as its results spell them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from ...arrays import Floats, Ints, largest
from ...pages.terms import fold
from .phrases import Phrases, family
from .tokens import Tokens, is_bigram
from .vectors import numbered

_KEYWORDS = 5
_CANDIDATES = 30
# Of a word in a title, against one in a snippet. Titles within one site are more reliable.
_TITLE_WEIGHT = 2.0
_SITE_TITLE_WEIGHT = 4.0
# Of a word that only one result of the group uses.
_SINGLE_USE_WEIGHT = 0.3
# Above zero, so that even a word which is as common elsewhere can be the last resort.
_LEAST_CONCENTRATION = 1e-3
_SHORTEST_ROOT = 4
_LONGEST_ENDING = 4


@dataclass(frozen=True)
class GroupName:
    label: str
    keywords: tuple[str, ...]


def name_groups(tokens: Tokens, groups: Ints) -> list[GroupName | None]:
    """groups: (n,) numbered from 0, or −1. None for a group with no word of its own."""
    namer = _Namer(tokens, groups)
    return [namer.name(group) for group in range(groups.max() + 1)]


class _Namer:
    def __init__(self, tokens: Tokens, groups: Ints) -> None:
        self._tokens = tokens
        word_of = numbered(_headwords(tokens))
        self._word_at = word_of[tokens.spelling]
        self._group_at = groups[tokens.result]
        self._scores, self._examples = _score_words(tokens, groups, self._word_at)
        self._phrases = Phrases(tokens, self._word_at)
        self._labels: set[str] = set()

    def name(self, group: int) -> GroupName | None:
        keywords = self._keywords(group)
        for word, keyword in keywords.items():
            # An identifier is a name already.
            label = keyword if "_" in keyword else self._phrases.around(self._places(group, word))
            if label.casefold() not in self._labels:
                self._labels.add(label.casefold())
                return GroupName(label, tuple(keywords.values()))
        return None

    def _keywords(self, group: int) -> dict[int, str]:
        """The best words with their spellings, but no variant of the query or of one another."""
        used = np.flatnonzero(self._scores[group])
        keywords: dict[int, str] = {}
        seen = list(self._tokens.query)
        for word in used[largest(self._scores[group, used], _CANDIDATES)].tolist():
            written, folded = self._spelled(group, word)
            if not folded.strip("_0123456789") or _is_variant(folded, seen):
                continue
            keywords[word] = written
            seen.append(folded)
            if len(keywords) == _KEYWORDS:
                break
        return keywords

    def _spelled(self, group: int, word: int) -> tuple[str, str]:
        """The word as written and as folded. A bigram is not a word until it has been grown."""
        spelling = self._examples[group, word]
        written = self._tokens.spellings[spelling]
        if "_" in written:
            written = self._phrases.word(self._places(group, word))
        elif is_bigram(written):
            written = self._phrases.around(self._places(group, word))
        else:
            return written, self._tokens.words[spelling]
        return written, fold(written)

    def _places(self, group: int, word: int) -> list[int]:
        return np.flatnonzero((self._word_at == word) & (self._group_at == group)).tolist()


def _headwords(tokens: Tokens) -> Iterable[str]:
    """An English plural counts as its singular and, within a site, mod_proxy_ftp as mod_proxy."""
    singulars = map(str.removesuffix, tokens.words, repeat("s"))
    return map(family, singulars) if tokens.one_site else singulars


def _score_words(tokens: Tokens, groups: Ints, word_at: Ints) -> tuple[Floats, Ints]:
    """Two (groups, words) arrays: how well a word names a group, and one of its spellings there.

    The score is how much of the group uses the word × how far its use is concentrated there.
    """
    height = groups.max() + 2  # The first row is for the results in no group.
    width = word_at.max() + 1
    kept = np.flatnonzero(tokens.topical[tokens.spelling])
    # A title precedes its snippet, so a word's first place shows whether the title has it.
    _, firsts = np.unique(tokens.result[kept] * width + word_at[kept], return_index=True)
    places = kept[firsts]
    cells = (groups[tokens.result[places]] + 1) * width + word_at[places]
    title_weight = _SITE_TITLE_WEIGHT if tokens.one_site else _TITLE_WEIGHT
    weights = np.where(tokens.in_title[places], title_weight, 1.0)
    users = np.bincount(cells, minlength=height * width).reshape(height, width)
    use = np.bincount(cells, weights, height * width).reshape(height, width)
    by_chance = np.bincount(groups + 1)[:, None] / len(groups)
    concentration = np.maximum(
        users / np.maximum(users.sum(axis=0), 1) - by_chance, _LEAST_CONCENTRATION
    )
    scores = use * concentration * np.where(users > 1, 1, _SINGLE_USE_WEIGHT)
    # Spellings are numbered in order of appearance, and the earliest is written last.
    examples = np.zeros(height * width, dtype=np.int64)
    order = np.argsort(-tokens.spelling[places])
    examples[cells[order]] = tokens.spelling[places[order]]
    return scores[1:], examples.reshape(height, width)[1:]


def _is_variant(word: str, others: Iterable[str]) -> bool:
    if is_bigram(word[:2]):
        return any(word in other for other in others)
    start = word[:2]
    return any(_same_root(word, other) for other in others if other.startswith(start))


def _same_root(word: str, other: str) -> bool:
    """True of "cache" and "caching", but not of "proxy" and "proxypassreverse"."""
    if len(word) > len(other):
        word, other = other, word
    if len(word) < _SHORTEST_ROOT:
        # Outside ASCII, so short a word may be whole syllables followed by a particle.
        return other in (word, f"{word}s") or (not word.isascii() and other[:-1] == word)
    root = word[: max(_SHORTEST_ROOT, len(word) - 1)]
    return len(other) - len(word) <= _LONGEST_ENDING and other.startswith(root)
