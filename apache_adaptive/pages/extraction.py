"""From HTML to a title, a description, the main text and the links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import webencodings
from lxml import etree

from .. import OWN_AGENT
from .robots_meta import NO_DIRECTIVES, Directives, read_directives

MOST_CHARACTERS = 200_000
_SNIPPET_LENGTH = 220
_TITLE_LENGTH = 200
_HEADINGS_LENGTH = 5000
# A snippet is made from no more than this much of the start of a page.
_PARAGRAPHS_TRIED = 100
_PIECES_TRIED = 200
_LEAD_LENGTH = 2000
# A paragraph is prose if it is this long, and less than this much of it is links.
_SHORTEST_PROSE = 30
_MOST_LINKED = 0.4
# A wrapper around this much of the page is no menu, though it may happen to have a menu's name.
_WRAPPER_SHARE = 0.8
# Four times what the HTML standard allows before the charset is declared.
_CHARSET_WITHIN_BYTES = 4096
# libxml2 stops a little deeper than this, unless it is told not to, and then slows with depth.
_USUAL_DEPTH = 250
# Twice the depth at which browsers stop nesting.
_MOST_DEPTH = 1024
_BYTES_AT_ONCE = 2048
_PARSING: dict[str, Any] = {"encoding": "utf-8", "remove_comments": True, "remove_pis": True}

_NEVER_TEXT = ("script", "style", "template", "noscript", "svg", "select", "button", "iframe")
_BLOCKS = (
    *("p", "div", "li", "dt", "dd", "td", "th", "pre", "br", "blockquote", "section", "article"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "figcaption", "address", "hr"),
)
_MENU_NAME = re.compile(
    r"(?:^| )(?:(?:site|page|main|top|side|skip)[_-]?)?(?:nav(?:bar|igation)?|menu(?:bar)?|sidebar"
    r"|footer|header(?:link)?|masthead|breadcrumbs?|toc|cookies?(?:-\w+)?|\w*langs?)(?: |$)",
    re.IGNORECASE,
)
_MENUS = etree.XPath(
    """.//nav | .//aside | .//footer | .//header[not(ancestor::main or ancestor::article)]
    | .//*[@hidden or @aria-hidden='true' or @role='navigation'
           or @role='banner' or @role='contentinfo' or @role='search']"""
)
_META_CHARSET = re.compile(rb"""<meta[^>]+charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_REFRESH = re.compile(r"\s*[0-5]\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)

Element = Any  # lxml's stubs type every XPath result as a union of everything.


@dataclass(frozen=True)
class Content:
    title: str = ""
    description: str = ""
    lead: str = ""
    headings: str = ""
    text: str = ""  # A line for each paragraph.


@dataclass(frozen=True)
class Document:
    content: Content
    links: tuple[str, ...] = ()
    base: str = ""
    directives: Directives = NO_DIRECTIVES
    canonical: str | None = None
    refresh: str | None = None
    asks_for_password: bool = False


def decode(body: bytes, charset: str | None) -> str:
    """With a browser's reading of charset labels. libxml2 would stop at the first stray byte."""
    encoding = webencodings.lookup(charset or _declared_charset(body))
    text, _ = webencodings.decode(body, encoding or "utf-8")
    return text


def _declared_charset(body: bytes) -> str:
    declared = _META_CHARSET.search(body[:_CHARSET_WITHIN_BYTES])
    encoding = webencodings.lookup(declared[1].decode()) if declared else None
    # A tag that could be read as ASCII is not in UTF-16, whatever it says.
    if encoding is None or encoding.name.startswith("utf-16"):
        return "utf-8"
    return encoding.name


def read_html(text: str) -> Document:
    root, unread = _parse(text.replace("\0", "").encode())
    if root is None:
        return Document(Content())
    robots = [
        tag.get("content", "")
        for tag in root.iter("meta")
        if tag.get("name", "").strip().lower() in ("robots", OWN_AGENT)
    ]
    if re.search(rb"(?i)noindex|nosnippet", unread):
        robots.append("noindex")
    meta: dict[str, str] = {}
    for tag in root.iter("meta"):
        name = (tag.get("name") or tag.get("property") or tag.get("http-equiv") or "").lower()
        if name == "refresh" and any(True for _ in tag.iterancestors("noscript")):
            continue
        meta[name] = meta.get(name) or tag.get("content", "")
    refresh = _REFRESH.match(meta.get("refresh", ""))
    canonical = root.xpath("//link[@rel='canonical']/@href")
    return Document(
        links=tuple(_links(root)),
        base=root.xpath("string(//base/@href)"),
        directives=read_directives(robots),
        canonical=canonical[0] if canonical else None,
        refresh=refresh[1] if refresh else None,
        asks_for_password=any(
            tag.get("type", "").lower() == "password" for tag in root.iter("input")
        ),
        content=_content(root, meta.get("description") or meta.get("og:description", "")),
    )


def read_text(text: str) -> Content:
    paragraphs = (_tidy(part) for part in re.split(r"\n\s*\n", text[:MOST_CHARACTERS]))
    return Content(lead=shorten(text[:_LEAD_LENGTH]), text="\n".join(filter(None, paragraphs)))


def shorten(text: str, length: int = _SNIPPET_LENGTH) -> str:
    text = _tidy(text)
    if len(text) <= length:
        return text
    words = text[:length].rpartition(" ")[0]
    return (words if len(words) > length // 2 else text[:length]).rstrip(" ,;:.") + "…"


def _parse(html: bytes) -> tuple[Element, bytes]:
    """The tree, and the unread rest of a page that is nested too deeply."""
    root = etree.fromstring(html, etree.HTMLParser(**_PARSING)) if html.strip() else None
    if root is None or _depth_at_end(root) < _USUAL_DEPTH:
        return root, b""
    parser = etree.HTMLPullParser(("start", "end"), huge_tree=True, **_PARSING)
    depth = 0
    for at in range(0, len(html), _BYTES_AT_ONCE):
        parser.feed(html[at : at + _BYTES_AT_ONCE])
        depth += sum(1 if event == "start" else -1 for event, _ in parser.read_events())
        if depth > _MOST_DEPTH:
            return parser.close(), html[at:]
    return parser.close(), b""


def _depth_at_end(element: Element) -> int:
    depth = 0
    while len(element):
        element, depth = element[-1], depth + 1
    return depth


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _links(root: Element) -> Iterator[str]:
    for tag in root.iter("a", "area", "frame"):
        target = tag.get("href") or tag.get("src")
        if target and "nofollow" not in tag.get("rel", "").lower():
            yield target.partition("#")[0].strip()


def _content(root: Element, description: str) -> Content:
    title = root.xpath("string(//title[not(ancestor::svg)])").strip()
    for tag in root.xpath("//*[@data-nosnippet]"):
        tag.clear(keep_tail=True)
    title = title or root.xpath("string(//h1)")
    main = _main_part(root)
    headings, prose = _headings(main), _prose(main)
    text = _paragraphs(main)[:MOST_CHARACTERS]
    lead = shorten(prose or _without_links_and_heading(main) or text[:_LEAD_LENGTH])
    return Content(shorten(title, _TITLE_LENGTH), shorten(description), lead, headings, text)


def _main_part(root: Element) -> Element:
    etree.strip_elements(root, "head", *_NEVER_TEXT, with_tail=False)
    main = next(iter(root.xpath("//main | //*[@role='main']")), root)
    named = (
        tag
        for tag in main.iterdescendants("div", "ul", "ol", "p", "a", "td", "table", "section")
        if _MENU_NAME.search(f"{tag.get('id', '')} {tag.get('class', '')}")
    )
    lengths = _text_lengths(main)
    menus = [tag for tag in named if lengths[tag] < _WRAPPER_SHARE * lengths[main]]
    for tag in [*_MENUS(main), *menus]:  # type: ignore[misc]
        tag.clear(keep_tail=True)
    return main


def _text_lengths(main: Element) -> dict[Element, int]:
    """For every element in one pass: asking each would read nested text over and over."""
    lengths: dict[Element, int] = {}
    for _, tag in etree.iterwalk(main):
        inner = sum(lengths[child] + len(child.tail or "") for child in tag)
        lengths[tag] = len(tag.text or "") + inner
    return lengths


def _headings(main: Element) -> str:
    found = ""
    for tag in main.iter("h1", "h2", "h3"):
        found = f"{found} {_text_of(tag)}"
        if len(found) >= _HEADINGS_LENGTH:
            break
    return found[:_HEADINGS_LENGTH].strip()


def _text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def _paragraphs(main: Element) -> str:
    """Line breaks in the source mean nothing, so U+2029 marks the edges of blocks."""
    pieces = []
    for event, tag in etree.iterwalk(main, ("start", "end")):
        if tag.tag in _BLOCKS:
            pieces.append("\u2029")
        if event == "start":
            pieces.append(tag.text or "")
        elif tag is not main:
            pieces.append(tag.tail or "")
    return "\n".join(filter(None, map(_tidy, "".join(pieces).split("\u2029"))))


def _prose(main: Element) -> str:
    """The first paragraphs that are sentences and not rows of links."""
    found = ""
    for paragraph in islice(main.iter("p"), _PARAGRAPHS_TRIED):
        if next(paragraph.iterancestors("p"), None) is not None:
            continue  # It has been read as part of the outer one.
        text = _tidy(_text_of(paragraph))
        lengths = _text_lengths(paragraph)
        linked = sum(lengths[link] for link in paragraph.iter("a"))
        if len(text) >= _SHORTEST_PROSE and linked < _MOST_LINKED * len(text):
            found = f"{found} {text}"
            if len(found) >= _SNIPPET_LENGTH // 2:
                break
    return found


def _without_links_and_heading(main: Element) -> str:
    """This removes them from the tree."""
    for tag in list(main.iter("a", "h1")):
        tag.clear(keep_tail=True)
    pieces = islice(main.itertext(), _PIECES_TRIED)
    text = " ".join(piece for piece in pieces if re.search(r"\w", piece))
    return text[:_LEAD_LENGTH].strip()
