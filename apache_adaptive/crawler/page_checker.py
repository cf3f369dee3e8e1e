"""Fetching one page, and deciding whether an anonymous visitor can open it."""

import re
from dataclasses import replace
from email.message import Message
from http import HTTPStatus

from lxml import etree

from ..pages.cms import FEED
from ..pages.content import Content, Facts
from ..pages.decoding import decode
from ..pages.extraction import Document, read_html, read_text
from ..pages.facts import language_code
from ..pages.pdf import MOST_PDF_BYTES, read_pdf
from ..pages.robots_meta import Directives, read_directives
from ..pages.url_normalisation import is_document_type
from ..system.http_client import MOST_BYTES, HttpResponse
from .anonymous_client import AnonymousClient, unless_unavailable
from .fetch_result import FetchResult, PageState
from .link_resolver import LinkResolver
from .list_names import list_name

MOST_LINKS = 5000
_MOST_REDIRECTS = 5
_ACCEPT = {"Accept": "text/html,*/*;q=0.8"}
_PDF = "application/pdf"
_OPENED = (HTTPStatus.OK, HTTPStatus.NON_AUTHORITATIVE_INFORMATION)


class PageChecker:
    """Its methods raise FetchError if the site cannot say now."""

    def __init__(self, links: LinkResolver, client: AnonymousClient) -> None:
        self._links = links
        self._client = client

    def check(self, name: str, etag: str, modified: str) -> FetchResult | None:
        """None if the page has not changed."""
        validators = {"If-None-Match": etag, "If-Modified-Since": modified}
        headers = {header: value for header, value in validators.items() if value}
        target = name
        for _ in range(_MOST_REDIRECTS):
            response = self._get(target, headers)
            if response.status == 304 and (etag or modified):
                if _header_directives(response):  # They can change while the page does not.
                    return self.check(name, "", "")
                return None
            if not response.is_redirect:
                return self._interpret(target, response)
            moved = self._links.targets(target, [response.headers.get("Location", "")])
            destination = self._links.names(moved)
            # /guide/ may redirect to /guide/index.html, which is the same page.
            if destination != (name,):
                return FetchResult(PageState.REDIRECT, destination)
            (target,) = moved
        return FetchResult(PageState.REDIRECT)

    def content_at(self, target: str) -> Content | None:
        """None unless a page is there. Nothing is learned from it."""
        response = self._get(target, {})
        if response.status in _OPENED and is_document_type(response.headers.get_content_type()):
            return self._read(target, response).content
        return None

    def _get(self, target: str, headers: dict[str, str]) -> HttpResponse:
        return unless_unavailable(target, self._client.get(target, _ACCEPT | headers, _most_bytes))

    def _interpret(self, target: str, response: HttpResponse) -> FetchResult:
        if response.status not in _OPENED:
            return FetchResult(PageState.REFUSED)
        if not is_document_type(response.headers.get_content_type()):
            return FetchResult(PageState.NOT_A_DOCUMENT)
        document = self._read(target, response)
        if document.refresh:
            destination = self._links.names(self._links.targets(target, [document.refresh]))
            if destination != (self._links.rules.name(target),):  # Else it only reloads itself.
                return FetchResult(PageState.REDIRECT, destination)
        if document.is_refusal:
            return FetchResult(PageState.REFUSED)
        if document.is_login:
            return FetchResult(PageState.LOGIN)
        if document.is_utility:
            return FetchResult(PageState.UTILITY)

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
        canonical = self._declared(target, document, [document.canonical or ""])
        content = replace(document.content, facts=self._resolved_facts(target, document))
        links: tuple[str, ...] = ()
        if Directives.NOFOLLOW not in directives:
            linked = self._links.targets(target, document.links, document.base)
            pages = self._links.names(linked, document.cms)[:MOST_LINKS]
            links = (*self._lists(target, document), *pages, *content.facts.translations)
        if Directives.NOINDEX in directives:
            return FetchResult(PageState.NOINDEX, tuple(dict.fromkeys(links)))
        if Directives.NOSNIPPET in directives:
            content = replace(
                content, description="", lines=(), facts=Facts(content.facts.language)
            )
        return FetchResult(
            state=PageState.OPEN,
            links=tuple(dict.fromkeys(links + canonical)),
            content=content,
            canonical=canonical[0] if canonical else None,
            cms=document.cms.name,
            may_be_hidden=document.may_be_hidden,
        )

    def _declared(self, target: str, document: Document, links: list[str]) -> tuple[str, ...]:
        targets = self._links.targets(target, filter(None, links), document.base)
        return self._links.names(targets, document.cms, is_declared=True)

    def _resolved_facts(self, target: str, document: Document) -> Facts:
        facts = document.content.facts
        following = self._links.targets(target, filter(None, [facts.next_page]), document.base)
        return replace(
            facts,
            pictures=self._links.targets(target, facts.pictures, document.base),
            translations=list(self._declared(target, document, facts.translations)),
            next_page=next(iter(self._links.names(following, document.cms)), ""),
        )

    def _lists(self, target: str, document: Document) -> list[str]:
        """Those that its CMS keeps, or else its feed."""
        if document.cms.lists:
            for file in self._links.targets(target, document.files, document.base):
                if folder := re.match(document.cms.folder, file):
                    return [
                        list_name(each.form, folder[1] + each.url) for each in document.cms.lists
                    ]
        feeds = self._links.targets(target, filter(None, [document.feed]), document.base)
        return [list_name(FEED, feed) for feed in feeds]

    def _read(self, target: str, response: HttpResponse) -> Document:
        kind, charset = response.headers.get_content_type(), response.headers.get_content_charset()
        if kind == _PDF:
            title, text = read_pdf(response.body)
            return Document(read_text(text, title))
        if "html" not in kind:
            is_text = kind.startswith("text/")
            return Document(read_text(decode(response.body, charset)) if is_text else Content())
        try:
            document = read_html(decode(response.body, charset), self._links.hosts, target)
        except (ValueError, etree.LxmlError):
            # Unread, it may have said just that.
            return Document(directives=Directives.NOINDEX)
        return _with_language(document, response.headers.get("Content-Language", ""))


def _most_bytes(headers: Message) -> int:
    """Of anything but text and PDFs, only the headers are of use."""
    kind = headers.get_content_type()
    if kind == _PDF:
        return MOST_PDF_BYTES
    return MOST_BYTES if re.search("text/|html", kind) else 1


def _with_language(document: Document, header: str) -> Document:
    content = document.content
    facts = replace(content.facts, language=content.facts.language or language_code(header))
    return replace(document, content=replace(content, facts=facts))


def _header_directives(response: HttpResponse) -> Directives:
    return read_directives(response.headers.get_all("X-Robots-Tag", []))
