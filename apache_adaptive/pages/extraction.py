"""From HTML to a page's content, its links, and what it asks of a crawler."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from .. import OWN_AGENT
from .cms import NO_CMS, Cms, recognise
from .content import (
    MOST_CHARACTERS,
    SNIPPET_LENGTH,
    TITLE_LENGTH,
    Content,
    Line,
    Role,
    shorten,
    tidy,
)
from .facts import read_facts
from .html_tree import Element, parse, relations_of, remove_named
from .line_roles import read_lines
from .robots_meta import NO_DIRECTIVES, Directives, read_directives

_REFRESH = re.compile(r"\s*[0-5]\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
_FEED_TYPE = re.compile(r"application/(?:rss|atom)\+xml")
_SCHEME_OR_HOST = re.compile(r"\s*(?:(?:https?:)?//([^/?#:]*)|[a-z][a-z0-9+.-]*:)", re.IGNORECASE)
# A page with a password field and less text than this is there only for logging in.
_LOGIN_CHARACTERS = 400
# Where a CMS says what kind of page it is.
_PAGE_CLASSES = "//body/@class | //body/div/@class | //body/div/div/@class"


@dataclass(frozen=True)
class Document:
    """Its URLs are as the page spells them.

    files: the URLs in its <link>s. feed: the first of those that is one.
    is_utility, is_refusal: its CMS marks it so, though the status is 200.
    may_be_hidden: a noindex was passed over, as its CMS also says that of a page just edited.
    """

    content: Content = field(default_factory=Content)
    links: tuple[str, ...] = ()
    base: str = ""
    directives: Directives = NO_DIRECTIVES
    canonical: str | None = None
    refresh: str | None = None
    cms: Cms = NO_CMS
    files: tuple[str, ...] = ()
    feed: str | None = None
    is_login: bool = False
    is_utility: bool = False
    is_refusal: bool = False
    may_be_hidden: bool = False


def read_html(text: str, hosts: Collection[str] = (), address: str = "") -> Document:
    """`hosts` are the site's own, and `address` is the page's path and query."""
    root, unread = parse(text)
    if root is None:
        return Document()
    meta = _meta_tags(root)
    refresh = _REFRESH.match(meta.get("refresh", ""))
    canonical = next(iter(root.xpath("//link[@rel='canonical']/@href")), None)
    files = tuple(root.xpath("//link/@href", smart_strings=False))
    cms = recognise(root.xpath("//meta[@name='generator']/@content"), files)
    robots = _robots_tags(root, unread)
    # Only a page that exists and that anyone may read has a canonical link.
    may_be_hidden = bool(cms.delayed_robots and canonical) and cms.delayed_robots in robots
    if may_be_hidden:
        robots.remove(cms.delayed_robots)
    base = root.xpath("string(//base/@href)")
    feed = _first_feed(root)
    asks_for_password = any(tag.get("type", "").lower() == "password" for tag in root.iter("input"))
    is_utility = _has_class(root, _PAGE_CLASSES, cms.utilities)
    is_refusal = _has_class(root, "//@class", cms.refusals)
    remove_named(root, cms.tools)
    links = tuple(_links(root))
    leads_to_another = partial(_leads_to_another_page, hosts, (address, canonical or address))
    # This takes the tree apart, so it comes last.
    content = _content(root, meta, cms, leads_to_another)
    return Document(
        content=content,
        links=links,
        base=base,
        directives=read_directives(robots),
        canonical=canonical,
        refresh=refresh[1] if refresh else None,
        cms=cms,
        files=files,
        feed=feed,
        is_login=asks_for_password and _has_little_text(content),
        is_utility=is_utility,
        is_refusal=is_refusal and not content.is_archive,  # It may list a protected post.
        may_be_hidden=may_be_hidden,
    )


def read_text(text: str, title: str = "") -> Content:
    """Blank lines part its paragraphs."""
    paragraphs = map(tidy, re.split(r"\n\s*\n", text[:MOST_CHARACTERS]))
    lines = tuple(Line(paragraph) for paragraph in paragraphs if paragraph)
    return Content(shorten(title, TITLE_LENGTH), lines=lines)


def _meta_tags(root: Element) -> dict[str, str]:
    meta: dict[str, str] = {}
    for tag in root.iter("meta"):
        name = (tag.get("name") or tag.get("property") or tag.get("http-equiv") or "").lower()
        if name == "refresh" and any(True for _ in tag.iterancestors("noscript")):
            continue
        meta[name] = meta.get(name) or tag.get("content", "")
    return meta


def _robots_tags(root: Element, unread: bytes) -> list[str]:
    robots = [
        tag.get("content", "")
        for tag in root.iter("meta")
        if tag.get("name", "").strip().lower() in ("robots", OWN_AGENT)
    ]
    if re.search(rb"(?i)noindex|nosnippet", unread):
        robots.append("noindex")
    return robots


def _first_feed(root: Element) -> str | None:
    """Any others are of comments, or of one category."""
    for link in root.iter("link"):
        if "alternate" in relations_of(link) and _FEED_TYPE.match(link.get("type", "")):
            return link.get("href")
    return None


def _has_class(root: Element, places: str, classes: str) -> bool:
    if not classes:
        return False
    return not set(classes.split()).isdisjoint(" ".join(root.xpath(places)).split())


def _links(root: Element) -> Iterator[str]:
    for tag in root.iter("a", "area", "frame"):
        target = tag.get("href") or tag.get("src")
        if target and "nofollow" not in tag.get("rel", "").lower():
            yield target.partition("#")[0].strip()


def _content(
    root: Element, meta: dict[str, str], cms: Cms, leads_to_another: Callable[[str], bool]
) -> Content:
    title = shorten(root.xpath("string(//title[not(ancestor::svg)])"), TITLE_LENGTH)
    description = shorten(meta.get("description") or meta.get("og:description", ""), SNIPPET_LENGTH)
    is_archive = _has_class(root, "//body/@class", cms.archives)
    for tag in root.xpath("//*[@data-nosnippet]"):
        tag.clear(keep_tail=True)
    facts = read_facts(root, meta, cms)
    remove_named(root, cms.not_text)
    lines = tuple(read_lines(root, title, leads_to_another))
    if is_archive:
        headings = [line for line in lines if line.role is Role.HEADING and line.level == 1]
        lines = tuple(headings[:1])
    return Content(title, description, lines, facts, is_archive)


def _leads_to_another_page(hosts: Collection[str], own: Collection[str], href: str) -> bool:
    """Of the same site. Many a post's heading links to the post, which has the `own` URLs."""
    link, _, _ = href.partition("#")
    if start := _SCHEME_OR_HOST.match(link):
        if (start[1] or "").lower() not in hosts:
            return False
        link = link[start.end() :].lstrip(":0123456789") or "/"
    if link == "/":
        return "/" not in own
    # Only roughly, as resolving every link would take long.
    ending = f"/{link.strip('/')}"
    return bool(link) and not any(url.rstrip("/").endswith(ending) for url in own)


def _has_little_text(content: Content) -> bool:
    main_text = (line.text for line in content.lines if line.role is not Role.ASIDE)
    return sum(map(len, main_text)) < _LOGIN_CHARACTERS and not content.is_archive
