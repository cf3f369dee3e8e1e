"""Finding the text that is not a page's own: the site's boilerplate, and other pages' openings.

Text is compared by 64-bit keys, so that a large site's need not be held in memory.
"""

import re
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from ..pages.content import Content, Line, Role

# A line is boilerplate if it is on this share of the site's pages. One that is as common within a
# language or a folder is boilerplate only there. A folder's pages have more in common anyway.
_SHARE_OF_SITE = 0.4
_FEWEST_OF_SITE = 3
_SHARE_OF_FOLDER = 0.7
_FEWEST_OF_PART = 5
# A share is estimated from this many pages.
_SAMPLE_SIZE = 200
# A description or a picture that this many pages have is the site's.
_FEWEST_SHARING = 3
# An excerpt is known by the title that links to its page, and by this many of its characters.
_OPENING_LENGTH = 40
# An author's or a category's link may come between that title and the excerpt.
_LINKS_BEFORE_EXCERPT = 3
_MOST_HEADINGS = 3
_DIGITS = re.compile(r"\d+")


class _Part(NamedTuple):
    """The pages of one language, or of one top folder in it."""

    language: str
    folder: str
    share: float


@dataclass(frozen=True)
class Outline:
    """The little of a page that is needed to compare it with all the others.

    headings: those that could be its title, the likeliest first.
    labels: the keys of its description and pictures.
    openings: the keys that an excerpt of it would have on another page.
    sole_text: the key of its text, if that is one line.
    """

    title: str
    headings: list[str]
    language: str
    chapter: str
    is_archive: bool
    labels: list[int]
    openings: list[int]
    sole_text: int | None


def outline_of(content: Content) -> Outline:
    headings = _title_headings(content.lines)
    facts = content.facts
    labels = [label_key(text) for text in (content.description, *facts.pictures) if text]
    return Outline(
        title=content.title,
        headings=headings,
        language=facts.language,
        chapter=facts.chapter or next(iter(facts.categories), ""),
        is_archive=content.is_archive,
        labels=labels,
        openings=_openings(content, headings),
        sole_text=_sole_text(content.lines),
    )


def keys_of(content: Content, outline: Outline) -> set[int]:
    """All that `RepeatedText` could find of this page."""
    keys = {*map(line_key, content.lines), *outline.labels}
    return keys.union(key for _, key in excerpt_keys(content.lines, outline.openings))


def line_key(line: Line) -> int:
    """Footers differ in their dates and counters."""
    return _key(_DIGITS.sub("0", line.text) if line.role is Role.ASIDE else line.text)


def label_key(text: str) -> int:
    return _key(f"label\n{text}")


def excerpt_keys(lines: Sequence[Line], own: Collection[int]) -> Iterator[tuple[int, int]]:
    """Each line's position, with the keys that it has if it opens a page linked just before it.

    `own` are the page's own openings.
    """
    titles: deque[str] = deque(maxlen=_LINKS_BEFORE_EXCERPT)
    for at, line in enumerate(lines):
        if line.role is Role.LINK:
            titles.append(line.text)
        elif len(line.text) >= _OPENING_LENGTH:
            keys = [_opening_key(title, line.text) for title in titles]
            if cut := line.leading_link:
                keys.append(_opening_key(line.text[:cut], line.text[cut:]))
            yield from ((at, key) for key in keys if key not in own)
            if line.role is Role.PARAGRAPH and len(line.text) > 2 * _OPENING_LENGTH:
                titles.clear()


class RepeatedText:
    """Both arguments go by the pages' names, and `keys` gives what `keys_of` gave."""

    def __init__(
        self, outlines: Mapping[str, Outline], keys: Callable[[str], Iterable[int]]
    ) -> None:
        self._outlines = outlines
        self._keys = keys
        distinct = _without_copies(outlines)
        labels = Counter(key for name in distinct for key in set(outlines[name].labels))
        self._of_site = _common_keys(distinct, self._votes, _SHARE_OF_SITE, _FEWEST_OF_SITE)
        self._of_site.update(key for key, count in labels.items() if count >= _FEWEST_SHARING)
        self._of_site.update(key for outline in outlines.values() for key in outline.openings)
        members = defaultdict(list)
        for name in distinct:
            for part in self._parts_with(name):
                members[part].append(name)
        self._of_part = {
            part: _common_keys(names, self._votes, part.share, _FEWEST_OF_PART)
            for part, names in members.items()
            if len(names) >= _FEWEST_OF_PART
        }

    def on_page(self, name: str) -> set[int]:
        """Those of its keys that are not its own."""
        keys = set(self._keys(name))
        repeated = keys & self._of_site
        for part in self._parts_with(name):
            repeated |= keys & self._of_part.get(part, set())
        return repeated

    def _votes(self, name: str) -> set[int]:
        """Boilerplate comes with other text. A line that is all that its pages say is their own."""
        sole_text = self._outlines[name].sole_text
        return {key for key in self._keys(name) if key != sole_text}

    def _parts_with(self, name: str) -> Iterator[_Part]:
        language = self._outlines[name].language
        yield _Part(language, "", _SHARE_OF_SITE)
        folder, _, rest = name[1:].partition("/")
        if rest:
            yield _Part(language, folder, _SHARE_OF_FOLDER)


def _without_copies(outlines: Mapping[str, Outline]) -> list[str]:
    """Roughly: several versions of one page must not make its text look like boilerplate.

    They come in an order that has nothing to do with the site's, so that the first are a sample.
    """
    distinct: dict[tuple[str, ...], str] = {}
    for name in sorted(outlines, key=lambda name: zlib.crc32(name.encode())):
        outline = outlines[name]
        if not outline.is_archive:
            marks = outline.headings or [name.rstrip("/").rpartition("/")[2]]
            distinct.setdefault((_DIGITS.sub("0", outline.title), *marks), name)
    return list(distinct.values())


def _common_keys(
    names: list[str], keys: Callable[[str], Iterable[int]], share: float, fewest: int
) -> set[int]:
    sample = names[:_SAMPLE_SIZE]
    counts: Counter[int] = Counter()
    for name in sample:
        counts.update(keys(name))
    least = max(fewest, share * len(sample))
    return {key for key, count in counts.items() if count >= least}


def _title_headings(lines: Sequence[Line]) -> list[str]:
    """A page's header often counts as an aside, and may hold its <h1>."""
    headings = [
        line
        for line in lines
        if line.role is Role.HEADING or (line.role is Role.ASIDE and line.level == 1)
    ]
    headings.sort(key=lambda line: (line.level != 1, line.role is Role.ASIDE))
    return [line.text for line in headings[:_MOST_HEADINGS]]


def _sole_text(lines: Sequence[Line]) -> int | None:
    text = [line for line in lines if line.role in (Role.PARAGRAPH, Role.TEXT)]
    return line_key(text[0]) if len(text) == 1 else None


def _openings(content: Content, headings: list[str]) -> list[int]:
    """The first paragraph may be a byline, so the second counts too."""
    paragraphs = [
        line.text
        for line in content.lines
        if line.role is Role.PARAGRAPH and len(line.text) >= _OPENING_LENGTH
    ]
    texts = filter(None, [content.description, *paragraphs[:2]])
    return [
        _opening_key(title, text) for text in texts for title in headings[:1] or [content.title]
    ]


def _opening_key(title: str, text: str) -> int:
    opening = text.lstrip(" :–—-·|")[:_OPENING_LENGTH]
    return _key(f"{title}\n{opening}")


def _key(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
