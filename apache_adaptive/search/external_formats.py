"""Reading another search engine's answer: OpenSearch RSS or Atom, or JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree

from ..errors import FetchError
from ..pages.content import shorten
from .results import Result

_LONGEST_TITLE = 200
_LONGEST_SNIPPET = 400
_LONGEST_URL = 2000
# Even heavy markup is less than this many times as long as its text.
_MARKUP_RATIO = 20


@dataclass(frozen=True)
class Fields:
    """Dotted paths into a JSON answer; the last three start from one result."""

    results: str = "results"
    url: str = "url"
    title: str = "title"
    snippet: str = "snippet"


def read_feed(body: bytes) -> list[Result]:
    try:
        root = etree.fromstring(body.strip(), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise FetchError(f"the engine's answer is not XML: {error}") from None
    if etree.QName(root).localname not in ("rss", "feed", "RDF"):
        raise FetchError("the engine's answer is neither RSS nor Atom")
    return [
        _result(
            next(_links(item), ""),
            _text(item, "title"),
            _text(item, "description", "summary", "content"),
        )
        for item in root.iter("{*}item", "{*}entry")
    ]


def read_json(body: bytes, fields: Fields) -> list[Result]:
    try:
        listed = _at(json.loads(body), fields.results)
    except (ValueError, RecursionError):
        raise FetchError("the engine's answer is not JSON") from None
    if not isinstance(listed, list):
        raise FetchError(f'the engine\'s answer has no list at "{fields.results}"')
    paths = (fields.url, fields.title, fields.snippet)
    return [_result(*(_scalar(_at(item, path)) for path in paths)) for item in listed]


def without_markup(text: str, length: int) -> str:
    text = text[: _MARKUP_RATIO * length].encode(errors="replace").decode()
    if "<" in text or "&" in text:
        parser = etree.HTMLParser(encoding="utf-8")
        root = etree.fromstring(f"<body>{text}".encode(), parser)
        etree.strip_elements(root, "script", "style", with_tail=False)
        text = etree.tostring(root, method="text", encoding="unicode")
    # Xapian Omega escapes its highlighting twice.
    return shorten(re.sub("</?strong>", "", text), length)


def _result(url: str, title: str, snippet: str) -> Result:
    url = url.strip() if len(url) <= _LONGEST_URL else ""
    title = without_markup(title, _LONGEST_TITLE) or url
    return Result(url, title, without_markup(snippet, _LONGEST_SNIPPET))


def _links(item: Any) -> Iterator[str]:
    for link in item.iterfind("{*}link"):
        if link.get("rel", "alternate") == "alternate":
            yield link.get("href") or link.text or ""


def _text(item: Any, *names: str) -> str:
    found = (tag for name in names for tag in item.iterfind(f"{{*}}{name}"))
    return next(("".join(tag.itertext()) for tag in found), "")


def _at(value: Any, path: str) -> Any:
    for key in filter(None, path.split(".")):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _scalar(value: Any) -> str:
    """Solr gives a field as a list when its schema allows several values."""
    if isinstance(value, list) and value:
        value = value[0]
    return value if isinstance(value, str) else ""
