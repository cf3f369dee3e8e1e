"""Choosing the few words that stand for a page under its title."""

import re
from collections.abc import Collection, Iterable, Sequence

from ..pages.content import SNIPPET_LENGTH, Line, Role, shorten

# A shorter paragraph is likely to be a label.
_SHORTEST_PROSE = 30
# The lines that are tried in turn: their roles, and their least length.
_CHOICES = (
    ({Role.PARAGRAPH}, _SHORTEST_PROSE),
    ({Role.TEXT}, _SHORTEST_PROSE),
    ({Role.PARAGRAPH, Role.TEXT}, 1),
    ({Role.ASIDE}, _SHORTEST_PROSE),
)
# A snippet is made from no more than this much of the start of a page.
_LINES_TRIED = 200
_LONGEST_BYLINE = 120
_BYLINE = re.compile(
    r"""^(?i:(?:posted|published|written|filed|updated|last\ (?:updated|modified|edited))\b
             |(?:authors?|date|tags?|tagged|categor(?:y|ies)|keywords|source\ code)\s?:)
        |^(?:[Bb]y|[Vv]on|[Pp]ar|[Pp]or)\ [A-Z]\w*\.?(?:\ [A-Z]|\ on\ |,|\ [|·•–—-]|$)
        |\b(?:19|20)\d\d\b[^.!?。]*$""",
    re.VERBOSE,
)
# A list of keywords has this many items, with fewer than this many words in each on average.
_FEWEST_KEYWORDS = 3
_WORDS_PER_KEYWORD = 2.5


def choose_snippet(
    description: str, lines: Sequence[Line], titles: Collection[str], is_article: bool
) -> str:
    """`titles` are all the forms of the page's title."""
    repeats = {_letters(title) for title in titles}
    if description and _says_something(description, repeats):
        return description
    start = lines[:_LINES_TRIED]
    if not is_article:  # All else in a listing is about its links.
        start = [line for line in start if _is_prose(line)]
    for roles, shortest in _CHOICES:
        texts = (line.text for line in start if line.role in roles and len(line.text) >= shortest)
        useful = (text for text in texts if _says_something(text, repeats))
        if snippet := _joined(_without_title(text, repeats) for text in useful):
            return snippet
    return ""


def _joined(texts: Iterable[str]) -> str:
    """As many as it takes to fill half a snippet."""
    joined = ""
    for text in texts:
        if joined[-1:].isalnum():
            joined += "."
        joined = f"{joined} {text[: 2 * SNIPPET_LENGTH]}"
        if len(joined) >= SNIPPET_LENGTH // 2:
            break
    return shorten(joined, SNIPPET_LENGTH)


def _is_prose(line: Line) -> bool:
    is_sentence = len(line.text) >= _SHORTEST_PROSE or line.text[-1] in ".!?。"
    return line.role is Role.PARAGRAPH and is_sentence


def _without_title(text: str, titles: Collection[str]) -> str:
    """A reference page starts as in "ABORT — abort the current transaction"."""
    start, *rest = re.split(" [—–-] ", text, maxsplit=1)
    return rest[0] if rest and _letters(start) in titles else text


def _says_something(text: str, titles: Collection[str]) -> bool:
    if len(text) > 2 * SNIPPET_LENGTH:
        return True
    is_byline = len(text) < _LONGEST_BYLINE and _BYLINE.search(text)
    letters = _letters(text)
    return bool(letters) and letters not in titles and not is_byline and not _is_keywords(text)


def _is_keywords(text: str) -> bool:
    items = len(re.split("[,;|]", text))
    if items < _FEWEST_KEYWORDS or re.search(r"[.!?。]$| [-–—] ", text):
        return False
    return len(text.split()) < _WORDS_PER_KEYWORD * items


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.casefold())
