"""The site's own header and footer, made ready to go round our pages."""

import logging
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from .html_tags import Tag, tags_of
from .relative_urls import base_of, resolve_urls

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    """Each field is a variable in the templates.

    `header_start` and `header_end` are the header before and after the place for a <title>.
    `site_title` is the text of the one that it had there, if any.
    """

    header: Markup
    footer: Markup
    header_opens_document: bool
    header_has_main: bool
    header_start: Markup
    site_title: str
    header_end: Markup


def read_frame(header_file: Path | None, footer_file: Path | None) -> Frame:
    header, footer = _read(header_file), _read(footer_file)
    base = base_of(header)
    header, footer = resolve_urls(header, base), resolve_urls(footer, base)
    tags = tags_of(header)
    names = {tag.name for tag in tags}
    has_doctype = header.lstrip().lower().startswith("<!doctype")
    start, title, end = _split_at_title(header, tags)
    return Frame(
        header=Markup(header),
        footer=Markup(footer),
        header_opens_document=has_doctype or bool(names & {"html", "body"}),
        header_has_main="main" in names,
        header_start=Markup(start),
        site_title=Markup(title).striptags(),
        header_end=Markup(end),
    )


def _split_at_title(header: str, tags: list[Tag]) -> tuple[str, str, str]:
    """With no title and no </head>, ours goes at the end, where browsers still find it."""
    opened = None
    for tag in tags:
        if tag.name == "svg":  # Its title names the picture.
            break
        if tag.name == "title":
            opened = tag
        elif tag.name == "/title" and opened:
            return header[: opened.start], header[opened.end : tag.start], header[tag.end :]
        elif tag.name == "/head":
            return header[: tag.start], "", header[tag.start :]
    return header, "", ""


def _read(file: Path | None) -> str:
    if file is None:
        return ""
    from ..pages.decoding import decode  # Slow to import, and most sites have no header.

    try:
        return decode(file.read_bytes(), None)
    except OSError as error:
        log.error("%s: cannot be read: %s", file, error.strerror)
        return ""
