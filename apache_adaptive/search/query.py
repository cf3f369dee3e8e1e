"""A visitor's words. Quotes make a phrase; nothing else is syntax."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError
from ..pages.terms import UNSPACED_RUN, WORD, fold, terms

LONGEST_QUERY = 300
_MOST_TERMS = 32


@dataclass(frozen=True)
class Query:
    """Each phrase is a run of folded terms that must be adjacent, as in "mod_rewrite"."""

    text: str
    phrases: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, text: str) -> "Query":
        text = " ".join("".join(c if c.isprintable() else " " for c in text[:5000]).split())
        if len(text) > LONGEST_QUERY:
            raise InputError(f"the query is longer than {LONGEST_QUERY} characters")
        parts = (quoted or bare for quoted, bare in re.findall(r'["“„]([^"“”]*)["“”]|(\S+)', text))
        phrases = dict.fromkeys(filter(None, (tuple(terms(part)[:_MOST_TERMS]) for part in parts)))
        return cls(text, tuple(phrases)[:_MOST_TERMS])

    def expression(self, joiner: str) -> str:
        """For FTS5. Terms hold only letters and digits, so they cannot end the quotes."""
        return f" {joiner} ".join(
            f'"{" ".join(phrase)}"' + "*" * _is_half_a_bigram(phrase[-1]) for phrase in self.phrases
        )

    @cached_property
    def roots(self) -> tuple[str, ...]:
        """How each term's other forms begin, near enough to find and highlight them."""
        words = (term for phrase in self.phrases for term in phrase)
        return tuple(
            dict.fromkeys(re.sub(r"(?<=\w{3})(ing|ed|ies|es|[sey])$", "", w) for w in words)
        )

    def is_form_of_a_term(self, word: str) -> bool:
        return any(
            word.startswith(root) and len(word) - len(root) <= (3 if len(root) > 2 else 0)
            for root in self.roots
        )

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
                yield from (
                    (at, at + len(root)) for root in self.roots if text.startswith(root, at)
                )


def _is_half_a_bigram(term: str) -> bool:
    return len(term) == 1 and bool(UNSPACED_RUN.match(term))
