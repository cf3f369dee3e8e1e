"""Telling articles from listings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from ..pages.content import Line, Role

# A listing has this many links. One with no text at all needs fewer.
_FEWEST_LINKS = 5
_FEWEST_LINKS_ALONE = 3
# This much text after a link describes the link, and is not the page's own.
_DESCRIPTION_LENGTH = 150
# An archive's introduction is shorter than this, or than this share of its excerpts.
_SHORTEST_ARTICLE = 80
_INTRODUCTION_SHARE = 0.25


class Kind(IntEnum):
    """The values are stored in the site snapshot. Only articles are suggested."""

    ARTICLE = 0
    INDEX = 1  # A listing of links. Its own text is searched.
    ARCHIVE = 2  # A listing of excerpts. Only its title is searched.


class Evidence(StrEnum):
    """Each value is a reason that `explain` gives."""

    OWN_TEXT = "most of its text is its own"
    NO_TEXT = "nothing marks it as a listing"
    HOME = "it is the home page"
    LINKS = "it is made of links to other pages"
    EXCERPTS = "it is made of excerpts of other pages"
    MARKED_AS_ARCHIVE = "its CMS marks it as an archive"


KIND_OF = {
    Evidence.OWN_TEXT: Kind.ARTICLE,
    Evidence.NO_TEXT: Kind.ARTICLE,
    Evidence.HOME: Kind.INDEX,
    Evidence.LINKS: Kind.INDEX,
    Evidence.EXCERPTS: Kind.ARCHIVE,
    Evidence.MARKED_AS_ARCHIVE: Kind.ARCHIVE,
}


@dataclass
class _Amounts:
    """`links` is a count, and the others are characters."""

    links: int = 0
    link_text: int = 0
    excerpts: int = 0
    own_text: int = 0


def judge(lines: Sequence[Line], quotations: Collection[int], is_home: bool) -> Evidence:
    """`lines` are without the site's boilerplate. Those at `quotations` open other pages."""
    amounts = _measure(lines, quotations)
    longest_introduction = max(_SHORTEST_ARTICLE, _INTRODUCTION_SHARE * amounts.excerpts)
    if amounts.excerpts and amounts.own_text < longest_introduction:
        return Evidence.EXCERPTS
    if is_home:
        return Evidence.HOME
    if amounts.links >= _FEWEST_LINKS and amounts.link_text > amounts.own_text:
        return Evidence.LINKS
    if amounts.own_text:
        return Evidence.OWN_TEXT
    return Evidence.LINKS if amounts.links >= _FEWEST_LINKS_ALONE else Evidence.NO_TEXT


def _measure(lines: Sequence[Line], quotations: Collection[int]) -> _Amounts:
    amounts = _Amounts()
    follows_link = follows_linked_heading = False
    is_in_whole_post = False  # An archive may give each post in full.
    for at, line in enumerate(lines):
        length = len(line.text)
        if line.role is Role.LINK:
            amounts.links += 1
            amounts.link_text += length
            follows_linked_heading |= bool(line.level)
        elif at in quotations:
            amounts.excerpts += length
            is_in_whole_post = follows_linked_heading
        elif line.role is Role.EXCERPT:
            amounts.excerpts += length
        elif line.role in (Role.PARAGRAPH, Role.TEXT):
            is_entry = line.leading_link > 0 and line.role is Role.TEXT
            amounts.links += is_entry
            amounts.link_text += line.leading_link
            if is_in_whole_post:
                amounts.excerpts += length
            elif is_entry or (follows_link and amounts.links > 1):
                amounts.own_text += max(0, length - _DESCRIPTION_LENGTH)
            else:
                amounts.own_text += length
        follows_link = line.role is Role.LINK
    return amounts
