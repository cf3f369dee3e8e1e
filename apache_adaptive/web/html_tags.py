"""Where the tags are in a piece of HTML, so that it can be edited in place.

A header leaves elements open for the footer to close, so it cannot go through a tree.
"""

from html.parser import HTMLParser
from itertools import accumulate
from typing import NamedTuple


class Tag(NamedTuple):
    """An end tag's name starts with a slash. `start` and `end` are offsets in the HTML."""

    name: str
    attributes: dict[str, str | None]
    start: int
    end: int


def tags_of(html: str) -> list[Tag]:
    """In order. What looks like a tag in a comment or a script is not one."""
    parser = _TagParser(html)
    parser.feed(html)
    return parser.tags


class _TagParser(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: list[Tag] = []
        self._html = html
        self._line_starts = [0, *accumulate(len(line) + 1 for line in html.split("\n"))]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        start = self._offset()
        end = start + len(self.get_starttag_text() or "")
        self.tags.append(Tag(tag, dict(attrs), start, end))

    def handle_endtag(self, tag: str) -> None:
        start = self._offset()
        self.tags.append(Tag(f"/{tag}", {}, start, self._html.index(">", start) + 1))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers take `<![…>` for a comment, where older Pythons may raise an error."""
        return self.parse_bogus_comment(i)

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column
