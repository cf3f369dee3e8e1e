"""Fetching one URL, and deciding whether an anonymous visitor can open it."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from email.message import Message
from enum import StrEnum
from http import HTTPStatus
from urllib.parse import quote, unquote, urljoin, urlsplit

from lxml import etree

from ..config import Site
from ..errors import FetchError
from ..pages.extraction import Content, Document, decode, read_html, read_text
from ..pages.robots_meta import Directives, read_directives
from ..pages.url_normalisation import PageRules, is_document_type
from ..system.http_client import MOST_BYTES, ZLIB_OR_GZIP, HttpResponse
from .anonymous_client import AnonymousClient

# Sitemaps are nodes of the link graph too, under names that no page can have.
SITEMAP = "sitemap:"
MOST_LINKS = 5000
_GZIP_START = b"\x1f\x8b"

# The sitemap protocol allows no more.
_SITEMAP_BYTES = 50 << 20
_MOST_REDIRECTS = 5
# A page with a password field and less text than this is there only for logging in.
_LOGIN_CHARACTERS = 400
# A relative link that is wrong can make paths grow for ever: /a/b/a/b/a/b/.
_MOST_SEGMENTS = 20
_LOOPING = re.compile(r"(/[^/]+(?:/[^/]+)?)\1\1(?=/|$)")


class PageState(StrEnum):
    """Each value completes "The page …" for `explain`."""

    NEW = "has not been fetched yet"
    OPEN = "is open to anonymous visitors"
    NOINDEX = "is marked noindex"
    REDIRECT = "redirects elsewhere"
    LOGIN = "is a login form"
    REFUSED = "is refused to anonymous visitors, or is missing"
    NOT_A_DOCUMENT = "is not a document"
    FAILED = "could not be fetched"


@dataclass(frozen=True)
class FetchResult:
    state: PageState
    links: tuple[str, ...] = ()
    content: Content = Content()  # noqa: RUF009 (it is frozen)
    canonical: str | None = None
    etag: str = ""
    modified: str = ""


class PageChecker:
    def __init__(self, site: Site, rules: PageRules, client: AnonymousClient) -> None:
        self._origin = site.origin or ""
        self._hosts = site.host_names
        self._rules = rules
        self._client = client

    def check(self, name: str, etag: str, modified: str) -> FetchResult | None:
        """None if the page has not changed. Raises FetchError if the site cannot say now."""
        if name.startswith(SITEMAP):
            return self._sitemap(name.removeprefix(SITEMAP))
        validators = {"If-None-Match": etag, "If-Modified-Since": modified}
        headers = {"Accept": "text/html,*/*;q=0.8"}
        headers |= {header: value for header, value in validators.items() if value}
        target = name
        for _ in range(_MOST_REDIRECTS):
            response = self._get(target, headers)
            if response.status == 304 and (etag or modified):
                if _header_directives(response):  # They can change while the page does not.
                    return self.check(name, "", "")
                return None
            if not response.is_redirect:
                return self._interpret(target, response)
            moved = self.local_target(target, response.headers.get("Location", ""))
            # /guide/ may redirect to /guide/index.html, which is the same page.
            if moved is None or self._rules.name(moved) != name:
                return FetchResult(
                    PageState.REDIRECT, self._names(target, [moved] if moved else [])
                )
            target = moved
        return FetchResult(PageState.REDIRECT)

    def local_target(self, base: str, link: str) -> str | None:
        """The path and query of a link, if it stays on the site."""
        try:
            url = urlsplit(urljoin(urljoin(self._origin, base), link))
            if url.port not in (None, 80, 443, urlsplit(self._origin).port):
                return None
        except ValueError:
            return None
        if url.scheme not in ("http", "https") or url.hostname not in self._hosts:
            return None
        target = "/" + url.path.lstrip("/") + (f"?{url.query}" if url.query else "")
        return quote(target, "%/?&=;:@+,$!'()*[]", errors="replace")

    def _get(self, target: str, headers: dict[str, str]) -> HttpResponse:
        def limit(headers: Message) -> int:
            """Of anything but text, only the headers are of use."""
            is_text = re.search("text/|html", headers.get_content_type())
            return MOST_BYTES if is_text else 1

        return unless_unavailable(target, self._client.get(target, headers, limit))

    def _interpret(self, target: str, response: HttpResponse) -> FetchResult:
        if response.status not in (HTTPStatus.OK, HTTPStatus.NON_AUTHORITATIVE_INFORMATION):
            return FetchResult(PageState.REFUSED)
        if not is_document_type(response.headers.get_content_type()):
            return FetchResult(PageState.NOT_A_DOCUMENT)
        document = _read(response)
        if document.refresh:
            destination = self._names(target, [document.refresh])
            if destination != (self._rules.name(target),):  # Else it only reloads itself.
                return FetchResult(PageState.REDIRECT, destination)
        if document.asks_for_password and len(document.content.text) < _LOGIN_CHARACTERS:
            return FetchResult(PageState.LOGIN)

        in_headers = _header_directives(response)
        result = self._under_directives(target, document, in_headers | document.directives)
        # With directives in the headers, a 304 would not show that they have been lifted.
        if in_headers or result.state is not PageState.OPEN:
            return result
        etag = response.headers.get("ETag", "")
        return replace(result, etag=etag, modified=response.headers.get("Last-Modified", ""))

    def _under_directives(
        self, target: str, document: Document, directives: Directives
    ) -> FetchResult:
        links: tuple[str, ...] = ()
        if Directives.NOFOLLOW not in directives:
            links = self._names(target, document.links, document.base)[:MOST_LINKS]
        if Directives.NOINDEX in directives:
            return FetchResult(PageState.NOINDEX, links)
        content = document.content
        if Directives.NOSNIPPET in directives:
            content = Content(content.title)
        canonical = self._names(target, [document.canonical] if document.canonical else [])
        return FetchResult(
            state=PageState.OPEN,
            links=tuple(dict.fromkeys(links + canonical)),
            content=replace(content, title=content.title or _title_from(target)),
            canonical=canonical[0] if canonical else None,
        )

    def _sitemap(self, target: str) -> FetchResult:
        response = self._client.get(target, {}, lambda _: _SITEMAP_BYTES)
        body = unless_unavailable(target, response).body
        if response.is_redirect:
            moved = self.local_target(target, response.headers.get("Location", ""))
            return FetchResult(PageState.REDIRECT, (SITEMAP + moved,) if moved else ())
        try:
            if body.startswith(_GZIP_START):
                body = zlib.decompressobj(ZLIB_OR_GZIP).decompress(body, _SITEMAP_BYTES)
            root = etree.fromstring(body.strip(), etree.XMLParser(resolve_entities=False))
        except (etree.XMLSyntaxError, zlib.error):
            if response.status == 200 and re.search(rb"<(urlset|sitemapindex)", body[:2000]):
                # It may be half written.
                raise FetchError(f"{target} is not well-formed") from None
            return FetchResult(PageState.REFUSED)
        pages = (tag.text or "" for tag in root.iterfind("{*}url/{*}loc"))
        maps = (
            self.local_target("/", tag.text or "") for tag in root.iterfind("{*}sitemap/{*}loc")
        )
        nested = tuple(SITEMAP + target for target in maps if target)
        return FetchResult(
            PageState.NOT_A_DOCUMENT, self._names("/", map(str.strip, pages)) + nested
        )

    def _names(self, page: str, links: Iterable[str], base: str = "") -> tuple[str, ...]:
        """The names of the pages on this site that the links lead to, each once."""
        if base:
            page = self.local_target(page, base) or ""
            if not page:  # The base is on another site, and so are relative links.
                links = [link for link in links if "//" in link]
        names = []
        for link in dict.fromkeys(links):
            target = self.local_target(page, link)
            name = self._rules.name(target) if target else None
            if name and self._is_worth_fetching(name):
                names.append(name)
        return tuple(dict.fromkeys(names))

    def _is_worth_fetching(self, name: str) -> bool:
        is_trap = name.count("/") > _MOST_SEGMENTS or _LOOPING.search(name)
        return not is_trap and self._rules.is_page(name)


def unless_unavailable(target: str, response: HttpResponse) -> HttpResponse:
    if response.status >= 500 or response.status in (408, 429):
        raise FetchError(f"{target} answered {response.status}")
    return response


def _read(response: HttpResponse) -> Document:
    kind, charset = response.headers.get_content_type(), response.headers.get_content_charset()
    if "html" not in kind:
        is_text = kind.startswith("text/")
        return Document(read_text(decode(response.body, charset)) if is_text else Content())
    try:
        return read_html(decode(response.body, charset))
    except (ValueError, etree.LxmlError):
        # Unread, it may have said just that.
        return Document(Content(), directives=Directives.NOINDEX)


def _header_directives(response: HttpResponse) -> Directives:
    return read_directives(response.headers.get_all("X-Robots-Tag", []))


def _title_from(target: str) -> str:
    return unquote(target.rstrip("/").rpartition("/")[2]) or "/"
