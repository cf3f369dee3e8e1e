"""A visitor's words. Quotes make a phrase; nothing else is syntax."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError
from ..pages.terms import UNSPACED_RUN, WORD, fold, terms

LONGEST_QUERY = 300
_MOST_TERMS = 32
# More is not even looked at, though most of it may be white space.
_LONGEST_INPUT = 5000
_QUOTED_OR_BARE = re.compile(r'["“„]([^"“”]*)["“”]|(\S+)')
_ENGLISH_ENDING = re.compile(r"(?<=\w{3})(ing|ed|ies|es|[sey])$")
_SHORTEST_ROOT = 3
_LONGEST_ENDING = 3


@dataclass(frozen=True)
class Query:
    """Each phrase is a run of folded terms that must be adjacent, as in "mod_rewrite"."""

    text: str
    phrases: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, text: str) -> "Query":
        printable = "".join(c if c.isprintable() else " " for c in text[:_LONGEST_INPUT])
        text = " ".join(printable.split())
        if len(text) > LONGEST_QUERY:
            raise InputError(f"the query is longer than {LONGEST_QUERY} characters")
        phrases = []
        for quoted, bare in _QUOTED_OR_BARE.findall(text):
            phrase = tuple(terms(quoted or bare)[:_MOST_TERMS])
            if phrase and phrase not in phrases:
                phrases.append(phrase)
        return cls(text, tuple(phrases[:_MOST_TERMS]))

    def expression(self, operator: str) -> str:
        """In the query language of FTS5."""
        return f" {operator} ".join(map(_fts5_phrase, self.phrases))

    @cached_property
    def roots(self) -> tuple[str, ...]:
        """How each term's other forms begin, near enough to find and highlight them."""
        words = (term for phrase in self.phrases for term in phrase)
        return tuple(dict.fromkeys(_ENGLISH_ENDING.sub("", word) for word in words))

    def is_form_of_a_term(self, word: str) -> bool:
        for root in self.roots:
            longest_ending = _LONGEST_ENDING if len(root) >= _SHORTEST_ROOT else 0
            if word.startswith(root) and len(word) - len(root) <= longest_ending:
                return True
        return False

    def highlighted(self, text: str) -> Iterator[tuple[str, bool]]:
        """`text` in pieces, each with whether it matches."""
        done = 0
        for start, end in self._matches(text):
            if end > done:
                yield text[done:start], False
                yield text[max(start, done) : end], True
                done = end
        yield text[done:], False

    def _matches(self, text: str) -> Iterator[tuple[int, int]]:
        for word in WORD.finditer(text):
            if not UNSPACED_RUN.match(word[0]):
                if self.is_form_of_a_term(fold(word[0])):
                    yield word.span()
                continue
            for at in range(word.start(), word.end()):
                for root in self.roots:
                    if text.startswith(root, at):
                        yield at, at + len(root)


def _fts5_phrase(phrase: tuple[str, ...]) -> str:
    """Terms hold only letters and digits, so they cannot end the quotes."""
    quoted = f'"{" ".join(phrase)}"'
    last = phrase[-1]
    if len(last) == 1 and UNSPACED_RUN.match(last):
        return f"{quoted}*"  # Such scripts are indexed in bigrams, and this is half of one.
    return quoted
