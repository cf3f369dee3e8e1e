"""Reading the lists that a site keeps of its pages: sitemaps, feeds, and a wiki's own lists."""

import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from ..system.http_client import ZLIB_OR_GZIP
from .cms import PageList, matches
from .html_tree import Element, parse, text_of

# The sitemap protocol allows no more.
MOST_LIST_BYTES = 50 << 20
_GZIP_START = b"\x1f\x8b"
_XML_LIST = re.compile(rb"<(urlset|sitemapindex|rss|feed|rdf:RDF)\b")
_TEXT_SITEMAP = re.compile(r"\s*https?://")


class Listed(NamedTuple):
    """`stamp` changes when the list says something new of the URL."""

    url: str
    stamp: int = 0
    is_a_list: bool = False


class HalfWritten(Exception):
    """It starts as a list does, but is not well-formed."""


def read_sitemap(body: bytes) -> list[Listed] | None:
    """XML, RSS, Atom or plain text, gzipped or not. None if it is none of these."""
    try:
        if body.startswith(_GZIP_START):
            body = zlib.decompressobj(ZLIB_OR_GZIP).decompress(body, MOST_LIST_BYTES)
        if _TEXT_SITEMAP.match(body[:200].decode("utf-8-sig", "replace")):
            return [Listed(url) for url in body.decode("utf-8-sig", "replace").split()]
        root = etree.fromstring(body.strip(), etree.XMLParser(resolve_entities=False))
    except (etree.XMLSyntaxError, zlib.error):
        if _XML_LIST.search(body[:2000]):
            raise HalfWritten from None
        return None
    return [each for each in _listed_in_xml(root) if each.url]


def read_html_list(text: str, kind: PageList) -> list[Listed]:
    root, _ = parse(text)
    listed = []
    for link in root.xpath(kind.links) if root is not None else ():
        url = link.get("href", "")
        item = next(link.iterancestors("li"), link)
        stamp = 0
        if kind.is_of_changes:  # An item's other links name the revision.
            stamp = _stamp(text_of(item), *item.xpath(".//@href"))
        listed.append(Listed(url, stamp, matches(kind.continuation, url)))
    return listed


def _listed_in_xml(root: Element) -> Iterator[Listed]:
    for tag in root.iterchildren("{*}url", "{*}sitemap"):
        is_a_list = etree.QName(tag).localname == "sitemap"
        stamp = _stamp(tag.findtext("{*}lastmod", ""))
        yield Listed(tag.findtext("{*}loc", "").strip(), stamp, is_a_list)
    for item in root.iter("{*}item", "{*}entry"):
        for link in item.iterfind("{*}link"):
            if link.get("rel", "alternate") == "alternate":
                yield Listed((link.get("href") or link.text or "").strip(), _stamp(text_of(item)))


def _stamp(*texts: str) -> int:
    return zlib.crc32(" ".join(texts).encode())
