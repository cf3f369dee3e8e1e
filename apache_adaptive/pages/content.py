"""What one page says, before it is compared with the rest of its site."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

MOST_CHARACTERS = 200_000
TITLE_LENGTH = 200
SNIPPET_LENGTH = 220


class Role(IntEnum):
    """What a line is to its page. The values are stored in the catalogue."""

    PARAGRAPH = 0  # Prose, and so the first choice for a snippet.
    TEXT = 1  # A list item, a table cell, code.
    HEADING = 2
    ASIDE = 3  # Beside the main text: a sidebar, a byline, a notice, a hidden panel.
    LINK = 4  # Little but a link to another page of the site.
    EXCERPT = 5  # Part of a teaser for another page.


class Line(NamedTuple):
    """
    level: 1 to 6 if it is marked up as a heading, whatever its role.
    anchor: the fragment that leads to a heading.
    leading_link: how many of its first characters are a link to another page of the site.
    """

    text: str
    role: Role = Role.PARAGRAPH
    level: int = 0
    anchor: str = ""
    leading_link: int = 0


@dataclass(frozen=True)
class Facts:
    """What a page says of itself. Pages and pictures go by their URLs on the site.

    date: as YYYY-MM-DD.
    pictures: the likeliest first. One that many pages share is not the page's own.
    chapter: the title of the page above it.
    """

    language: str = ""
    date: str = ""
    pictures: list[str] = field(default_factory=list)
    translations: list[str] = field(default_factory=list)
    breadcrumb: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    chapter: str = ""
    next_page: str = ""


@dataclass(frozen=True)
class Content:
    """`is_archive`: its CMS marks it as a list of other pages. It then has only its headings."""

    title: str = ""
    description: str = ""
    lines: tuple[Line, ...] = ()
    facts: Facts = field(default_factory=Facts)
    is_archive: bool = False


def tidy(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, length: int) -> str:
    text = tidy(text)
    if len(text) <= length:
        return text
    words = text[:length].rpartition(" ")[0]
    return (words if len(words) > length // 2 else text[:length]).rstrip(" ,;:.") + "…"
