"""What a page's markup says of its language, date, picture, translations and place in the site."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import islice

from .cms import Cms
from .content import TITLE_LENGTH, Facts, shorten
from .html_tree import Element, relations_of, text_of

_MOST_PICTURES = 3
_MOST_LABELS = 8
_MOST_TRANSLATIONS = 50
_UNDER_100_PIXELS = re.compile(r"\d{1,2}(?:px)?")
_PHOTO = re.compile(r"\.(?:jpe?g|png|webp|avif)\b", re.IGNORECASE)
_ICON = re.compile("logo|icon|avatar|emoji|smiley|button|badge", re.IGNORECASE)

_DATE_TAGS = ("article:published_time", "date", "dc.date", "dcterms.date", "dcterms.created")
_DATE_IN_JSON = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')
_NUMERIC_DATE = re.compile(r"(?<!\d)(\d{4})[-/](\d\d)[-/](\d\d)(?!\d)")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ENGLISH_DATE = re.compile(rf"\b(\d\d?) ({'|'.join(_MONTHS)})[a-z]* (\d{{4}})\b")
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")

_BREADCRUMBS = """
    (//@class[contains(., 'readcrumb')] | //@aria-label[contains(., 'readcrumb')]
     | //@id[contains(., 'readcrumb') or . = 'path'])/parent::*[not(self::body)][.//a]
"""


def read_facts(root: Element, meta: Mapping[str, str], cms: Cms) -> Facts:
    """Its URLs are as the page spells them."""
    related = root.xpath("//link[@href][@rel] | //a[@href][@rel or @accesskey]")
    above = [_title_of(link) for link in related if _leads_up(link)]
    following = [link.get("href") for link in related if "next" in relations_of(link)]
    translations = [link.get("href") for link in related if _is_translation(link)]
    categories = map(text_of, root.xpath(cms.categories)) if cms.categories else ()
    breadcrumbs = root.xpath(_BREADCRUMBS)
    return Facts(
        language=language_code(root.get("lang") or root.get("xml:lang") or ""),
        date=next(filter(None, map(date_in, _dates(root, meta, cms))), ""),
        pictures=list(islice(_pictures(root, meta), _MOST_PICTURES)),
        translations=translations[:_MOST_TRANSLATIONS],
        breadcrumb=_labels(map(text_of, breadcrumbs[0].iter("a"))) if breadcrumbs else [],
        categories=_labels([*categories, meta.get("article:section", "")]),
        chapter=above[0] if above else "",
        next_page=following[0] if following else "",
    )


def language_code(tag: str) -> str:
    """`pt` for `pt-BR`, and nothing for what is no language tag."""
    found = _LANGUAGE.fullmatch(tag.strip().lower())
    return found[1] if found else ""


def date_in(text: str) -> str:
    """As YYYY-MM-DD, or nothing."""
    with suppress(ValueError):
        if found := _NUMERIC_DATE.search(text):
            return date(*map(int, found.groups())).isoformat()
        if found := _ENGLISH_DATE.search(text):
            return date(int(found[3]), _MONTHS.index(found[2]) + 1, int(found[1])).isoformat()
    return ""


def _dates(root: Element, meta: Mapping[str, str], cms: Cms) -> Iterator[str]:
    """The likeliest first."""
    yield from (meta.get(name, "") for name in _DATE_TAGS)
    for script in root.xpath("//script[@type='application/ld+json']/text()"):
        yield from _DATE_IN_JSON.findall(script)
    if cms.date:
        yield from map(text_of, root.xpath(cms.date))
    for time in root.iter("time"):
        if _is_in_the_text(time):
            yield time.get("datetime") or text_of(time)


def _pictures(root: Element, meta: Mapping[str, str]) -> Iterator[str]:
    if declared := meta.get("og:image"):
        yield declared
    for image in root.iter("img"):
        source = image.get("data-src") or image.get("src", "")
        sides = [image.get("width", ""), image.get("height", "")]
        is_small = any(map(_UNDER_100_PIXELS.fullmatch, sides))
        is_photo = _PHOTO.search(source) and not _ICON.search(source) and not is_small
        if is_photo and _is_in_the_text(image):
            yield source


def _is_in_the_text(element: Element) -> bool:
    """Not in a sidebar or a list, where it is likely to be about another page or a comment."""
    return next(element.iterancestors("aside", "nav", "li"), None) is None


def _leads_up(link: Element) -> bool:
    """Sphinx and DocBook say so only by an access key."""
    return "up" in relations_of(link) or link.get("accesskey", "").lower() == "u"


def _is_translation(link: Element) -> bool:
    return bool(link.get("hreflang")) and "alternate" in relations_of(link)


def _title_of(link: Element) -> str:
    return shorten(link.get("title") or text_of(link), TITLE_LENGTH)


def _labels(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(shorten(text, TITLE_LENGTH) for text in texts if text))[:_MOST_LABELS]
