"""Keywords and a label for each group, spelled as its results spell them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints, largest
from .tokens import Tokens, is_bigram, numbered

_KEYWORDS = 5
_CANDIDATES = 30
_TITLE_WEIGHT = 2.0
_LONGEST_PHRASE = 4
_LONGEST_UNSPACED = 9
# A word grows into a phrase if this share of the results that use it use the phrase.
_PHRASE_SHARE = 0.6


@dataclass(frozen=True)
class Name:
    label: str
    keywords: tuple[str, ...]


def name_groups(tokens: Tokens, groups: Ints, count: int) -> list[Name | None]:
    """groups: (n,) from 0 to count − 1, or −1. None for a group with no word of its own."""
    text = _Text(tokens)
    scores = text.scores(groups, count)
    group_at = groups[tokens.result]
    taken: set[str] = set()
    return [
        _name(text, scores[group], np.where(group_at == group, text.word_at, -1), taken)
        for group in range(count)
    ]


def _name(text: "_Text", scores: Floats, word_at: Ints, taken: set[str]) -> Name | None:
    """word_at is −1 outside the group. `taken` holds the labels given so far, and gains one."""
    label = None
    keywords: list[str] = []
    for word in largest(scores, _CANDIDATES).tolist():
        if scores[word] <= 0 or (label and len(keywords) == _KEYWORDS):
            break
        places = np.flatnonzero(word_at == word).tolist()
        keyword = text.keyword(places)
        if text.echoes_query(places[0]) or any(_overlap(keyword, other) for other in keywords):
            continue
        keywords = [*keywords, keyword][:_KEYWORDS]
        if not label and (phrase := text.phrase(places)).casefold() not in taken:
            label = phrase
            taken.add(label.casefold())
    return Name(label, tuple(keywords)) if label else None


def _overlap(keyword: str, other: str) -> bool:
    if is_bigram(keyword[:2]):
        return keyword in other or other in keyword
    return _same_root(keyword.casefold(), other.casefold())


def _same_root(word: str, other: str) -> bool:
    """True of "cache" and "caching", but not of "proxy" and "ProxyPassReverse"."""
    if len(word) > len(other):
        word, other = other, word
    if len(word) < 4:
        return other in (word, f"{word}s")
    return len(other) - len(word) < 5 and other.startswith(word[: max(4, len(word) - 1)])


class _Text:
    """The tokens, with the spellings and plural of a word counted as one."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._word_of = numbered([word.removesuffix("s") or word for word in tokens.words])
        self.word_at = self._word_of[tokens.spelling]
        self._words: list[int] = self.word_at.tolist()
        self._spellings: list[int] = tokens.spelling.tolist()
        self._results: list[int] = tokens.result.tolist()

    def scores(self, groups: Ints, count: int) -> Floats:
        """(count, words): how much of a group uses a word × how much of its use is there."""
        tokens, width = self._tokens, len(self._word_of)
        lettered = np.array([not word[:1].isdigit() for word in tokens.words])
        kept = np.flatnonzero((tokens.topical & lettered)[tokens.spelling])
        # A title precedes its snippet, so a word's first place shows whether the title has it.
        _, first = np.unique(tokens.result[kept] * width + self.word_at[kept], return_index=True)
        places = kept[first]
        cells = (groups[tokens.result[places]] + 1) * width + self.word_at[places]
        weights = np.where(tokens.in_title[places], _TITLE_WEIGHT, 1.0)
        users = np.bincount(cells, minlength=(count + 1) * width).reshape(-1, width)
        weight = np.bincount(cells, weights, (count + 1) * width).reshape(-1, width)
        share = users / np.maximum(users.sum(axis=0), 1)
        by_chance = np.bincount(groups + 1, minlength=count + 1)[:, None] / len(groups)
        # One use may be an accident. Words that are no commoner here than elsewhere come last.
        return (weight * np.where(users > 1, 1, 0.3) * np.maximum(share - by_chance, 1e-3))[1:]

    def echoes_query(self, place: int) -> bool:
        word = self._tokens.words[self._spellings[place]]
        return any(_same_root(word, asked) for asked in self._tokens.query)

    def keyword(self, places: list[int]) -> str:
        """The word at `places`. A bigram is not a word until it has been grown."""
        return self.phrase(places) if self._is_bigram(places[0]) else self._spell(places, 0, 0)

    def phrase(self, places: list[int]) -> str:
        """The word at `places`, with the neighbours that usually accompany it."""
        needed = max(2, _PHRASE_SHARE * len({self._results[place] for place in places}))
        longest = _LONGEST_UNSPACED if self._is_bigram(places[0]) else _LONGEST_PHRASE
        places, after = self._grow(places, 1, longest - 1, needed)
        places, before = self._grow(places, -1, longest - 1 - after, needed)
        return self._spell(places, -before, after)

    def _grow(
        self, places: list[int], step: int, room: int, needed: float
    ) -> tuple[list[int], int]:
        """Where the phrase can be extended in one direction, and by how many tokens."""
        best = places, 0
        unspaced = self._is_bigram(places[0])
        for length in range(1, room + 1):
            offset = step * length
            uses = {(self._words[place + offset], self._results[place]) for place in places}
            users = Counter(word for word, _ in uses)
            word = max(users, key=users.__getitem__)
            places = [place for place in places if self._words[place + offset] == word]
            spelling = self._spellings[places[0] + offset]
            is_word = self._tokens.spellings[spelling][0].isalnum()
            if (
                users[word] < needed
                or not is_word
                or self._is_bigram(places[0] + offset) != unspaced
            ):
                break
            if self._tokens.meaningful[spelling]:
                best = places, length
        return best

    def _spell(self, places: list[int], first: int, last: int) -> str:
        """The commonest spelling of the tokens from `first` to `last` around each place."""
        forms = Counter(tuple(self._spellings[at + first : at + last + 1]) for at in places)
        words = [self._tokens.spellings[number] for number in max(forms, key=forms.__getitem__)]
        if not is_bigram(words[0]):
            return " ".join(words)
        return words[0] + "".join(word[1:] for word in words[1:])

    def _is_bigram(self, place: int) -> bool:
        return is_bigram(self._tokens.spellings[self._spellings[place]])
