"""Walking an HTML tree to get its text, a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from lxml import etree

from .content import MOST_CHARACTERS, tidy
from .html_tree import Element

_LEVELS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_CONTAINERS = """
    div main article section aside header footer form dialog figure blockquote ul ol dl li table td
    p address
"""
_OTHER_BLOCKS = "dt dd th tr pre br hr figcaption caption summary details button label legend"
_IS_CONTAINER = frozenset(_CONTAINERS.split())
_IS_BLOCK = frozenset([*_IS_CONTAINER, *_OTHER_BLOCKS.split(), *_LEVELS])


@dataclass(slots=True)
class Block:
    """Lengths are in characters.

    linked: the length of its links. internal: of those to other pages of the site.
    leading_link: the length of such a link with which it starts.
    """

    text: str
    is_paragraph: bool
    level: int
    anchor: str
    linked: int
    internal: int
    leading_link: int


class Span(NamedTuple):
    """The element holds blocks[start:end]."""

    element: Element
    start: int
    end: int


class BlockReader:
    """`spans` has each container that holds any text, after those inside it."""

    def __init__(self, root: Element, leads_to_another: Callable[[str], bool]) -> None:
        self.blocks: list[Block] = []
        self.spans: list[Span] = []
        self._leads_to_another = leads_to_another
        self._characters = 0
        self._starts: list[int] = []
        self._open_links: list[bool] = []  # For each, whether it is internal.
        self._open_paragraphs = 0
        self._level = 0
        self._anchor = ""  # The last id since the previous block.
        self._start_block()
        self._walk(root)

    def _start_block(self) -> None:
        self._pieces: list[str] = []
        self._linked = self._internal = self._leading_pieces = 0
        self._is_past_leading_link = False

    def _walk(self, root: Element) -> None:
        for event, element in etree.iterwalk(root, ("start", "end")):
            if event == "start":
                self._enter(element)
                text = element.text
            else:
                self._leave(element)
                text = element.tail
            if text:
                self._add(text)
        self._end_block()

    def _enter(self, element: Element) -> None:
        tag = element.tag
        if tag in _IS_BLOCK:
            self._end_block()
            if tag in _IS_CONTAINER:
                self._starts.append(len(self.blocks))
                self._open_paragraphs += tag == "p"
            elif tag in _LEVELS:
                self._level = _LEVELS[tag]
        elif tag == "a":
            if (href := element.get("href")) is not None:
                self._open_links.append(self._leads_to_another(href))
            self._anchor = element.get("name") or self._anchor
        self._anchor = element.get("id") or self._anchor

    def _leave(self, element: Element) -> None:
        tag = element.tag
        if tag in _IS_BLOCK:
            self._end_block()
            if tag in _IS_CONTAINER:
                self._open_paragraphs -= tag == "p"
                start = self._starts.pop()
                if start < len(self.blocks):
                    self.spans.append(Span(element, start, len(self.blocks)))
            elif tag in _LEVELS:
                self._level = 0
        elif tag == "a" and element.get("href") is not None:
            self._open_links.pop()

    def _add(self, text: str) -> None:
        if self._open_links:
            length = len(tidy(text))
            self._linked += length
            if self._open_links[-1]:
                self._internal += length
                if not self._is_past_leading_link:
                    self._leading_pieces = len(self._pieces) + 1
                self._pieces.append(text)
                return
        if not text.isspace():
            self._is_past_leading_link = True
        self._pieces.append(text)

    def _end_block(self) -> None:
        if not self._pieces:
            return
        text = tidy("".join(self._pieces))[: MOST_CHARACTERS - self._characters]
        if text:
            self._characters += len(text)
            self.blocks.append(
                Block(
                    text=text,
                    is_paragraph=self._open_paragraphs > 0,
                    level=self._level,
                    anchor=self._anchor if self._level else "",
                    linked=self._linked,
                    internal=self._internal,
                    leading_link=len(tidy("".join(self._pieces[: self._leading_pieces]))),
                )
            )
            self._anchor = ""
        self._start_block()
