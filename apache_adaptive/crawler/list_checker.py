"""Fetching one of the lists that a site keeps of its pages."""

from ..errors import FetchError
from ..pages.cms import HTML_LISTS, NO_CMS, SITEMAP, Cms
from ..pages.decoding import decode
from ..pages.page_lists import MOST_LIST_BYTES, HalfWritten, Listed, read_html_list, read_sitemap
from ..system.http_client import HttpResponse
from .anonymous_client import AnonymousClient, unless_unavailable
from .fetch_result import FetchResult, PageState
from .link_resolver import LinkResolver
from .list_names import form_and_target, list_name


def check_list(name: str, links: LinkResolver, client: AnonymousClient) -> FetchResult:
    """Raises FetchError if the site cannot say now."""
    form, target = form_and_target(name)
    response = unless_unavailable(target, client.get(target, {}, lambda _: MOST_LIST_BYTES))
    if response.is_redirect:
        moved = links.targets(target, [response.headers.get("Location", "")])
        return FetchResult(PageState.REDIRECT, tuple(list_name(form, each) for each in moved))
    cms, listed = _read(form, target, response)
    if listed is None:
        return FetchResult(PageState.REFUSED)
    stamps: dict[str, int] = {}
    for url, stamp, is_a_list in listed:
        found = links.target(target, url)
        if found and is_a_list:
            found = list_name(form, found)
        elif found:
            found = links.name(found, cms, is_declared=form == SITEMAP)
        if found:
            stamps.setdefault(found, stamp)  # A list of changes has the newest first.
    return FetchResult(PageState.NOT_A_DOCUMENT, tuple(stamps), stamps=stamps)


def _read(form: str, target: str, response: HttpResponse) -> tuple[Cms, list[Listed] | None]:
    if not response.is_success:
        return NO_CMS, None
    if form in HTML_LISTS:
        cms, kind = HTML_LISTS[form]
        text = decode(response.body, response.headers.get_content_charset())
        return cms, read_html_list(text, kind)
    try:
        return NO_CMS, read_sitemap(response.body)
    except HalfWritten:
        raise FetchError(f"{target} is not well-formed") from None
