"""The search page, its JSON, and the OpenSearch description."""

import logging
import math
from collections.abc import Sequence
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlencode

from ..errors import AdaptiveError, InputError
from ..ranking.ranker import MOST_SUGGESTIONS
from ..search.query import LONGEST_QUERY, Query
from .request_response import Request, Response, as_json
from .site_state import ServedSite

if TYPE_CHECKING:
    from ..search.searcher import Searcher, SearchResults

_PER_PAGE = 10
_MISCELLANEOUS = "-"

log = logging.getLogger(__name__)


class _GroupChoice(NamedTuple):
    """An entry in the list of groups."""

    key: str
    label: str
    keywords: str
    members: frozenset[int]


def page(served: ServedSite, request: Request) -> Response:
    text = request.query.get("q", "")
    try:
        searcher = served.searcher
        results, order = _search(served, searcher, request)
        values = _page_values(served, searcher, request, results, order)
    except AdaptiveError as error:
        status, message = _failure(served, error)
        body = served.theme.render("search.html", query=text[:LONGEST_QUERY], message=message)
        return Response(body, status=status)
    return Response(served.theme.render("search.html", query=results.query.text, **values))


def search_json(served: ServedSite, request: Request) -> Response:
    try:
        searcher = served.searcher
        results, order = _search(served, searcher, request)
        _note_shown(served, results, order)
        return as_json(searcher.as_json(results, order))
    except AdaptiveError as error:
        status, message = _failure(served, error)
        return as_json({"error": message})._replace(status=status)


def description(served: ServedSite, _: Request) -> Response:
    body = served.theme.render("opensearch.xml", site=served.site)
    return Response(body, "application/opensearchdescription+xml; charset=utf-8")


def _search(
    served: ServedSite, searcher: "Searcher", request: Request
) -> tuple["SearchResults", list[int]]:
    results = searcher.search(Query.parse(request.query.get("q", "")))
    current, history = served.histories.visits_of(
        served.site.name, served.histories.visitor(request)
    )
    favoured: set[str] = set()
    recommender = served.recommender
    if recommender and (current or history):
        favoured = {each.path for each in recommender.suggest(current, history, MOST_SUGGESTIONS)}
    return results, results.order(favoured)


def _note_shown(served: ServedSite, results: "SearchResults", positions: Sequence[int]) -> None:
    """Another engine's results may be full URLs, and of other sites."""
    names = (served.visibility.rules.name_of_text(results.hits[at].url) for at in positions)
    served.note_shown(name for name in names if name and served.visibility.shows(name))


def _failure(served: ServedSite, error: AdaptiveError) -> tuple[HTTPStatus, str]:
    words = served.site.appearance.words
    if isinstance(error, InputError):
        return HTTPStatus.BAD_REQUEST, words.search_too_long
    log.error("search: %s", error)
    return HTTPStatus.SERVICE_UNAVAILABLE, words.search_failed


def _page_values(
    served: ServedSite,
    searcher: "Searcher",
    request: Request,
    results: "SearchResults",
    order: Sequence[int],
) -> dict[str, object]:
    query = results.query
    words = served.site.appearance.words
    choices = _group_choices(served, results)
    if not order:
        return {"message": query.text and words.search_nothing.replace("{query}", query.text)}
    chosen = next((each for each in choices if each.key == request.query.get("group")), choices[0])
    listed = [at for at in order if at in chosen.members]
    last = math.ceil(len(listed) / _PER_PAGE)
    number = max(1, request.number("page", 1, last))

    def link(group: str, number: int = 1) -> str:
        fields = {"q": query.text, "group": group, "page": number if number > 1 else ""}
        encoded = urlencode({name: value for name, value in fields.items() if value})
        # With its path, as the site's header may have a <base>.
        return f"{served.settings.mount}/search?{encoded}"

    on_page = listed[(number - 1) * _PER_PAGE : number * _PER_PAGE]
    _note_shown(served, results, on_page)
    rows = []
    for at in on_page:
        hit = results.hits[at]
        snippet = searcher.snippet(results, at)
        rows.append((hit.url, query.highlighted(hit.title), query.highlighted(snippet)))
    summary = words.search_found.replace("{count}", str(len(listed))).replace("{query}", query.text)
    return {
        "summary": summary,
        "results": rows,
        "choices": choices if len(choices) > 1 else [],
        "chosen": chosen,
        "number": number,
        "last": last,
        "link": link,
    }


def _group_choices(served: ServedSite, results: "SearchResults") -> list[_GroupChoice]:
    words = served.site.appearance.words
    grouping = results.grouping
    choices = [_GroupChoice("", words.all_results, "", frozenset(range(len(results.hits))))]
    for group in grouping.groups:
        members = frozenset(group.results + group.also)
        choices.append(_GroupChoice(group.label, group.label, ", ".join(group.keywords), members))
    if grouping.groups and grouping.other:
        members = frozenset(grouping.other)
        choices.append(_GroupChoice(_MISCELLANEOUS, words.miscellaneous, "", members))
    return choices
