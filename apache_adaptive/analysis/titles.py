"""Giving each page a title that tells it from the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from urllib.parse import unquote

from ..pages.content import TITLE_LENGTH, shorten
from .repeated_text import Outline

_SEPARATOR = re.compile(r" (?:[|·•»–—-]|::) | (?=\[[^][]+\]$)")
# Part of a title is the site's name if a quarter of the titles have it, but within these bounds.
_FEWEST_SHARING_A_NAME = 3
_ENOUGH_SHARING_A_NAME = 12


def choose_titles(outlines: Mapping[str, Outline]) -> dict[str, str]:
    """By the pages' names. Translations may share a title, so each language is taken apart."""
    short = _without_site_name(outline.title for outline in outlines.values())
    by_language: dict[str, dict[str, Outline]] = defaultdict(dict)
    for name, outline in outlines.items():
        by_language[outline.language][name] = outline
    titles: dict[str, str] = {}
    for pages in by_language.values():
        titles |= _told_apart(_titles_or_headings(pages, short), pages)
    return titles


def _titles_or_headings(pages: Mapping[str, Outline], short: Mapping[str, str]) -> dict[str, str]:
    # Copies are alike in all of this, and so count once.
    distinct = {(short[page.title], *page.headings) for page in pages.values()}
    title_uses = Counter(title for title, *_ in distinct)
    heading_uses = Counter(chain.from_iterable(set(headings) for _, *headings in distinct))
    titles = {}
    for name, page in pages.items():
        title = short[page.title]
        if not title or _is_an_id(title, name):
            title = _first_rarer(page.headings, heading_uses, _FEWEST_SHARING_A_NAME) or title
        elif page.is_archive and page.headings and page.headings[0].endswith(f": {title}"):
            title = page.headings[0]  # "Tag: Travel" says more than "Travel".
        elif title_uses[title] > 1 and title not in page.headings[:1]:
            title = _first_rarer(page.headings, heading_uses, title_uses[title]) or title
        elif title_uses[title] >= max(_FEWEST_SHARING_A_NAME, len(distinct) / 2):
            # The first heading is the site's name too.
            title = _first_rarer(page.headings, heading_uses, 2) or title
        titles[name] = shorten(title or _file_name(name), TITLE_LENGTH)
    return titles


def _told_apart(titles: dict[str, str], pages: Mapping[str, Outline]) -> dict[str, str]:
    """Every part of a manual may have its "Introduction", and every PDF its template's title."""
    chapters, files = defaultdict(set), defaultdict(set)
    for name, title in titles.items():
        chapters[title].add(pages[name].chapter)
        if not pages[name].headings:
            files[title].add(_file_name(name))
    for name, title in titles.items():
        chapter = pages[name].chapter
        if len(chapters[title] - {""}) > 1 and chapter not in ("", title):
            titles[name] = f"{title} ({chapter})"
        elif len(files[title]) >= _FEWEST_SHARING_A_NAME:
            titles[name] = f"{title} ({_file_name(name)})"
    return titles


def _first_rarer(headings: list[str], uses: Counter[str], than: int) -> str:
    return next((heading for heading in headings if uses[heading] < than), "")


def _is_an_id(title: str, name: str) -> bool:
    """As a wiki's `manual:first_steps` is, for /doku.php?id=manual:first_steps."""
    address = re.sub("[/=]", ":", unquote(name))
    return title == title.lower() and address.endswith(f":{title}")


def _file_name(name: str) -> str:
    return unquote(re.split("[/=]", name.rstrip("/"))[-1]) or "/"


def _without_site_name(titles: Iterable[str]) -> dict[str, str]:
    """Drops an ending or a beginning, such as " — Example University", that many titles share."""
    affixes = {title: _beginning_and_ending(title) for title in titles}
    uses = Counter(filter(None, chain.from_iterable(affixes.values())))
    least = max(_FEWEST_SHARING_A_NAME, min(len(affixes) // 4, _ENOUGH_SHARING_A_NAME))
    short = {}
    for title, (beginning, ending) in affixes.items():
        if uses[ending] >= least:
            short[title] = title.removesuffix(ending)
        elif uses[beginning] >= least:
            short[title] = title.removeprefix(beginning)
        else:
            short[title] = title
    return short


def _beginning_and_ending(title: str) -> tuple[str, str]:
    """Up to its first separator, and from its last."""
    separators = list(_SEPARATOR.finditer(title))
    if not separators:
        return "", ""
    return title[: separators[0].end()], title[separators[-1].start() :]
