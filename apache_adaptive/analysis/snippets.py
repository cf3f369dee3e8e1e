"""Choosing the few words that stand for a page under its title."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from ..pages.content import SNIPPET_LENGTH, Line, Role, shorten

# A shorter paragraph is likely to be a label.
_SHORTEST_PROSE = 30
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


def choose_snippet(description: str, lines: Sequence[Line], titles: Collection[str]) -> str:
    """`titles` are all the forms of the page's title."""
    repeats = {_letters(title) for title in titles}
    if description and _says_something(description, repeats):
        return description
    start = [line for line in islice(lines, _LINES_TRIED) if _says_something(line.text, repeats)]
    long = [line for line in start if len(line.text) >= _SHORTEST_PROSE]
    choices = (
        (line for line in long if line.role is Role.PARAGRAPH),
        (line for line in long if line.role is Role.TEXT),
        (line for line in start if line.role in (Role.PARAGRAPH, Role.TEXT)),
        (line for line in long if line.role is Role.ASIDE),
    )
    return next(filter(None, map(_joined, choices)), "")


def _joined(lines: Iterable[Line]) -> str:
    text = ""
    for line in lines:
        text = f"{text} {line.text[: 2 * SNIPPET_LENGTH]}"
        if len(text) >= SNIPPET_LENGTH // 2:
            break
    return shorten(text, SNIPPET_LENGTH)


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
