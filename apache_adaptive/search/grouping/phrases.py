"""A word grown into the phrase in which results usually have it."""

from collections import Counter

from ...arrays import Ints
from .tokens import BREAKS, Tokens, is_bigram

_MOST_WORDS = 4
_MOST_BIGRAMS = 9
# Of the results that use the word, the share that must use the phrase.
_PHRASE_SHARE = 0.6


def family(word: str) -> str:
    """mod_proxy for mod_proxy_ftp. Other words are their own family."""
    return word if word.startswith("_") else "_".join(word.split("_")[:2])


class Phrases:
    """`word_at` numbers the word at each place in the text, whatever its spelling."""

    def __init__(self, tokens: Tokens, word_at: Ints) -> None:
        self._tokens = tokens
        # Views index as fast as lists do, with nothing to convert.
        self._words = word_at.data
        self._spellings = tokens.spelling.data
        self._results = tokens.result.data

    def around(self, places: list[int]) -> str:
        """The word at `places`, with the neighbours that usually accompany it there."""
        needed = max(2, _PHRASE_SHARE * len({self._results[place] for place in places}))
        room = (_MOST_BIGRAMS if is_bigram(self._written(places[0])) else _MOST_WORDS) - 1
        places, after = self._grow(places, 1, room, needed)
        places, before = self._grow(places, -1, room - after, needed)
        return self._spell(places, before, after)

    def word(self, places: list[int]) -> str:
        return self._spell(places, 0, 0)

    def _grow(
        self, places: list[int], step: int, room: int, needed: float
    ) -> tuple[list[int], int]:
        """Where the phrase goes on in one direction, and for how many tokens."""
        grown = places, 0
        for length in range(1, room + 1):
            places = self._commonest(places, step * length)
            neighbour = places[0] + step * length
            users = len({self._results[at] for at in places})
            if users < needed or self._written(neighbour) in BREAKS:
                break
            # "of" may stand inside a phrase, but not at its end.
            if self._tokens.meaningful[self._spellings[neighbour]]:
                grown = places, length
        return grown

    def _commonest(self, places: list[int], offset: int) -> list[int]:
        """The places that have the commonest word at `offset` from them."""
        by_word: dict[int, list[int]] = {}
        for place in places:
            by_word.setdefault(self._words[place + offset], []).append(place)
        return max(by_word.values(), key=len)

    def _spell(self, places: list[int], before: int, after: int) -> str:
        forms = Counter(tuple(self._spellings[at - before : at + after + 1]) for at in places)
        words = [self._tokens.spellings[number] for number in max(forms, key=forms.__getitem__)]
        if is_bigram(words[0]):
            return words[0] + "".join(word[1:] for word in words[1:])
        if len(forms) > 1 and self._tokens.one_site:
            return " ".join(map(family, words))
        return " ".join(words)

    def _written(self, place: int) -> str:
        return self._tokens.spellings[self._spellings[place]]
