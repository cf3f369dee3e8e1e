"""What each block of a page's text is: prose, a heading, an aside, a link or a teaser.

Only menus are left out here. What else is not the page's own shows by repeating across the site.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from lxml import etree

from .content import Line, Role
from .html_tree import Element, names_of
from .text_blocks import Block, BlockReader, Span

# <head> stays: with no <body> tag, libxml2 leaves the elements that it does not know in there.
_NEVER_TEXT = "title script style template noscript svg select textarea iframe nav"
_NAVIGATION = """
    //*[@role='navigation' or @role='search' or @role='contentinfo']
    | //a[contains(@class, 'headerlink') or text() = '¶']
    | //*[contains(@class, 'screen-reader-text')]
"""
_MENU_NAME = re.compile(
    r"(?:^| )(?:(?:site|page|main|top|side|skip)[_-]?)?"
    r"(?:nav(?:bar|igation|header|footer)?|menu(?:bar)?|breadcrumbs?|\w*langs?)(?: |$)",
    re.IGNORECASE,
)
_ASIDE_NAME = re.compile(
    r"(?:^| )(?:(?:site|page|main|top|side|entry|post|article)[_-]?)?"
    r"(?:sidebar|footer|masthead|byline|author|meta|date|related(?:-\w+)?|comments(?:-area)?"
    r"|admonition|deprecated(?:-removed)?|version(?:added|changed)|field-list"
    r"|availability|note|warning|hatnote|infobox|outofdate"
    r"|(?:cookie|gdpr|consent)[\w-]*|(?:site[_-]?|page[_-])header)(?: |$)|^header ",
    re.IGNORECASE,
)
_ASIDE_TAGS = frozenset({"aside", "footer", "form", "dialog", "figure", "address"})
_ASIDE_ROLES = frozenset({"banner", "complementary", "dialog", "alert", "note"})

# A wrapper around this much of the page is its main text, whatever it is called.
_WRAPPER_SHARE = 0.8
# A block with this much of its text in links to other pages is a link; an aside needs less.
_LINK_SHARE = 0.85
_LINK_SHARE_IN_ASIDE = 0.4
# A paragraph with this much of its text in any links is no prose.
_MOST_LINKED_IN_PROSE = 0.5
# No item of a menu is this long.
_LONGEST_MENU_ITEM = 150


def read_lines(
    root: Element, title: str, leads_to_another: Callable[[str], bool]
) -> Iterator[Line]:
    """This removes parts of the tree.

    `leads_to_another` says whether an href is that of another page of the site.
    """
    etree.strip_elements(root, *_NEVER_TEXT.split(), with_tail=False)
    for element in root.xpath(_NAVIGATION):
        element.clear(keep_tail=True)
    reader = BlockReader(root, leads_to_another)
    blocks = reader.blocks
    parts = _smaller_than_the_page(reader)
    linked_before = [0, *accumulate(block.linked > 0 for block in blocks)]
    in_menu = _covered(span for span in parts if _is_menu(span, linked_before))
    in_aside = _covered(span for span in parts if _is_aside(span.element)) | _outside_main(reader)
    in_teaser = _covered(span for span in reader.spans if _is_teaser(span, blocks, title))
    for at, block in enumerate(blocks):
        if at in in_menu and len(block.text) < _LONGEST_MENU_ITEM:
            continue
        is_aside = at in in_aside or at in in_menu
        role = _role(block, title, is_aside, at in in_teaser)
        if role is not None:
            yield Line(block.text, role, block.level, block.anchor, block.leading_link)


def _role(block: Block, title: str, is_aside: bool, is_in_teaser: bool) -> Role | None:
    """None for what an aside says of other pages."""
    length = len(block.text)
    if is_aside:
        is_link = block.internal >= _LINK_SHARE_IN_ASIDE * length
        return None if is_link or is_in_teaser else Role.ASIDE
    if _is_link(block, title):
        return Role.LINK
    if is_in_teaser:
        return Role.EXCERPT
    if block.level:
        return Role.HEADING
    if block.is_paragraph and block.linked < _MOST_LINKED_IN_PROSE * length:
        return Role.PARAGRAPH
    # Links to places on the same page, or to other sites, say little of this one.
    return Role.ASIDE if block.linked >= _LINK_SHARE * length else Role.TEXT


def _is_link(block: Block, title: str) -> bool:
    """A heading that starts the title is the page's own, whatever it links to."""
    is_own_heading = block.level and title.startswith(block.text)
    return block.internal >= _LINK_SHARE * len(block.text) and not is_own_heading


def _smaller_than_the_page(reader: BlockReader) -> list[Span]:
    before = [0, *accumulate(len(block.text) for block in reader.blocks)]
    most = _WRAPPER_SHARE * before[-1]
    return [span for span in reader.spans if before[span.end] - before[span.start] < most]


def _is_menu(span: Span, linked_before: list[int]) -> bool:
    """A restaurant's menu has the name, but not the links."""
    with_links = linked_before[span.end] - linked_before[span.start]
    if 2 * with_links < span.end - span.start:
        return False
    return bool(_MENU_NAME.search(names_of(span.element)))


def _is_aside(element: Element) -> bool:
    attributes = element.attrib
    if element.tag in _ASIDE_TAGS:
        return True
    if element.tag == "header":
        return next(element.iterancestors("main", "article"), None) is None
    if not attributes:
        return False
    if "hidden" in attributes or attributes.get("aria-hidden") == "true":
        return True
    return attributes.get("role") in _ASIDE_ROLES or bool(_ASIDE_NAME.search(names_of(element)))


def _outside_main(reader: BlockReader) -> set[int]:
    inside = _covered(
        span
        for span in reader.spans
        if span.element.tag == "main" or span.element.get("role") == "main"
    )
    return set(range(len(reader.blocks))) - inside if inside else set()


def _is_teaser(span: Span, blocks: list[Block], title: str) -> bool:
    """An <article> or a list item whose first heading is a link to another page."""
    if span.element.tag not in ("article", "li"):
        return False
    # A date or a category may come before the heading.
    for block in blocks[span.start : min(span.start + 3, span.end)]:
        if block.level:
            return _is_link(block, title)
    return False


def _covered(spans: Iterable[Span]) -> set[int]:
    """The positions of their blocks. Nested spans are passed over, or time would be quadratic."""
    positions: set[int] = set()
    reached = 0
    for start, end in sorted((span.start, span.end) for span in spans):
        positions.update(range(max(start, reached), end))
        reached = max(reached, end)
    return positions
