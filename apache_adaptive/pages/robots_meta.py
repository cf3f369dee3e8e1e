"""What a page asks of crawlers, in X-Robots-Tag headers and robots meta tags."""

import re
from collections.abc import Iterable
from enum import Flag, auto

from .. import OWN_AGENT


class Directives(Flag):
    NOINDEX = auto()
    NOFOLLOW = auto()
    NOSNIPPET = auto()


NO_DIRECTIVES = Directives(0)

_MEANINGS = {
    "noindex": Directives.NOINDEX,
    "nofollow": Directives.NOFOLLOW,
    "none": Directives.NOINDEX | Directives.NOFOLLOW,
    "nosnippet": Directives.NOSNIPPET,
    "max-snippet:0": Directives.NOSNIPPET,
}
# A directive with its value, a time, or a word. Any other word before a colon is a crawler's name.
_TOKEN = re.compile(r"max-[\w-]++:[\w-]*|unavailable_after:|t?\d[\d:]*+|[\w-]++(?:/[\d.]++)?:?")


def read_directives(values: Iterable[str]) -> Directives:
    """`values` are whole headers or tags. A crawler's name holds to the end of its value."""
    found = NO_DIRECTIVES
    for value in values:
        is_for_us = True
        compact = ":".join(part.strip() for part in value.lower().split(":"))
        for token in _TOKEN.findall(compact):
            if _names_a_crawler(token):
                is_for_us = re.split("[/:]", token)[0] in (OWN_AGENT, "all", "robots")
            elif is_for_us:
                found |= _MEANINGS.get(token.removesuffix(":"), NO_DIRECTIVES)
    return found


def _names_a_crawler(token: str) -> bool:
    word = token.removesuffix(":")
    is_directive = word in _MEANINGS or word == "unavailable_after"
    return token.endswith(":") and word[0].isalpha() and not is_directive
