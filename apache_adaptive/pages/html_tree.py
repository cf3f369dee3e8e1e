"""Parsing HTML within limits, and small questions about its elements."""

from typing import Any

from lxml import etree

from .content import tidy

# libxml2 stops a little deeper than this, unless it is told not to, and then slows with depth.
_USUAL_DEPTH = 250
# Twice the depth at which browsers stop nesting.
_MOST_DEPTH = 1024
_BYTES_AT_ONCE = 2048
_PARSING: dict[str, Any] = {"encoding": "utf-8", "remove_comments": True, "remove_pis": True}

Element = Any  # lxml's stubs type every XPath result as a union of everything.


def parse(text: str) -> tuple[Element, bytes]:
    """The tree, or None; and the unread rest of a page that is nested too deeply."""
    html = text.replace("\0", "").encode()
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


def text_of(element: Element) -> str:
    return tidy(etree.tostring(element, method="text", encoding="unicode", with_tail=False))


def names_of(element: Element) -> str:
    """Its id and classes, with spaces between."""
    return f"{element.get('id', '')} {element.get('class', '')}"


def relations_of(link: Element) -> list[str]:
    return link.get("rel", "").lower().split()


def remove_named(root: Element, names: str) -> None:
    """Empties each element that has one of these words as its id or as a class."""
    if unwanted := set(names.split()):
        for element in root.xpath("/*/*//*[@id or @class]"):
            if unwanted.intersection(names_of(element).split()):
                element.clear(keep_tail=True)


def _depth_at_end(element: Element) -> int:
    depth = 0
    while len(element):
        element, depth = element[-1], depth + 1
    return depth
