"""Routing, and the rules that hold for every response."""

import logging
from collections.abc import Callable, Iterable
from functools import cache
from http import HTTPStatus
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

from ..config import LiveSettings, Settings
from ..crawler.anonymous_client import canary_text
from ..errors import is_a_bug
from ..logs.handler_events import OUTCOME_HEADER, HandlerEvent
from ..memo import Memo
from . import privacy, report, search, suggestions
from .history import VisitorHistories
from .request_response import PRIVATE, Request, Response, is_included, plain, redirect
from .site_state import ServedSite

Route = Callable[[ServedSite, Request], Response]

_STATIC_TYPES = {
    "/widget.js": "text/javascript",
    "/placement.js": "text/javascript",
    "/article.js": "text/javascript",
    "/page.js": "text/javascript",
    "/style.css": "text/css",
}
_STATUS_LINES = {status: f"{status.value} {status.phrase}" for status in HTTPStatus}
_PRIVATE_HEADERS = (
    ("Vary", "Cookie"),
    ("X-Frame-Options", "SAMEORIGIN"),
    ("X-Robots-Tag", "noindex"),
)
# More than a server has. With no `sites` in the settings, a client can make up names.
_MOST_VHOSTS = 5000

log = logging.getLogger(__name__)


def _static(_: ServedSite, request: Request) -> Response:
    return _static_file(request.path)


@cache
def _static_file(path: str) -> Response:
    text = (Path(__file__).with_name("static") / path[1:]).read_text("utf-8")
    return Response(text, f"{_STATIC_TYPES[path]}; charset=utf-8", caching="public, max-age=3600")


def _canary(served: ServedSite, request: Request) -> Response:
    """Tells the crawl which address Apache's access rules see, and `doctor` that it got here."""
    response = plain(
        HTTPStatus.OK, canary_text(served.site.name, request.environ.get("REMOTE_ADDR", ""))
    )
    if request.environ.get("HTTP_ADAPTIVE_PROBE") == served.histories.keys.token("probe"):
        return response._replace(outcome=HandlerEvent.PROBE)
    return response


_GET: dict[str, Route] = {
    "": lambda served, _: redirect(f"{served.settings.mount}/"),
    "/": suggestions.page,
    "/fragment": suggestions.fragment,
    "/suggestions.json": suggestions.suggestions_json,
    "/search": search.page,
    "/search.json": search.search_json,
    "/opensearch.xml": search.description,
    "/canary": _canary,
    **report.ROUTES,
    **dict.fromkeys(_STATIC_TYPES, _static),
}
_POST: dict[str, Route] = {
    "/click": suggestions.click,
    "/forget": privacy.forget_me,
    "/opt-in": privacy.opt_in,
}
_ROUTES = {"GET": _GET, "HEAD": _GET, "POST": _POST}


class _Sites:
    """The sites under one version of the settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        histories = VisitorHistories(settings)
        self._named: Memo[str, ServedSite] = Memo(
            lambda name: ServedSite(settings, settings.site(name), histories), _MOST_VHOSTS
        )
        self.by_vhost = Memo(self._serving, _MOST_VHOSTS)

    def _serving(self, vhost: str) -> ServedSite | None:
        site = self.settings.site_serving(vhost)
        return self._named[site.name] if site else None


class Application:
    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        self._sites: _Sites | None = None

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            response = self._respond(environ)
        except Exception as error:
            log.error("%s", error, exc_info=is_a_bug(error))
            response = plain(HTTPStatus.SERVICE_UNAVAILABLE)
        if is_included(environ) and response.status != HTTPStatus.OK:
            response = Response("")  # Apache would print an error in the middle of the page.
        body = response.body.encode(errors="replace")
        start_response(_STATUS_LINES[response.status], _headers_of(response, len(body)))
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

    def _respond(self, environ: WSGIEnvironment) -> Response:
        settings = self._settings.get()
        sites = self._sites
        if sites is None or sites.settings is not settings:
            sites = self._sites = _Sites(settings)
        served = sites.by_vhost[environ["SERVER_NAME"]]
        if served is None:
            return plain(HTTPStatus.NOT_FOUND)
        served.refresh()
        request = Request(environ, settings.mount)
        route = _ROUTES.get(environ["REQUEST_METHOD"], {}).get(request.path)
        # The mount is outside a vhost's <Directory> rules, so it must close itself.
        if served.is_closed and route not in (_canary, privacy.forget_me):
            return plain(HTTPStatus.NOT_FOUND)
        if route is None:
            return _no_route(request.path)
        return route(served, request)


def _no_route(path: str) -> Response:
    allowed = [method for method, routes in _ROUTES.items() if path in routes]
    if not allowed:
        return plain(HTTPStatus.NOT_FOUND)
    return plain(HTTPStatus.METHOD_NOT_ALLOWED)._replace(headers=[("Allow", ", ".join(allowed))])


def _headers_of(response: Response, length: int) -> list[tuple[str, str]]:
    headers = [
        ("Cache-Control", response.caching),
        ("X-Content-Type-Options", "nosniff"),
        *response.headers,
    ]
    if response.status is not HTTPStatus.NO_CONTENT:
        headers += [("Content-Type", response.content_type), ("Content-Length", str(length))]
    if response.caching == PRIVATE:
        headers += _PRIVATE_HEADERS
    outcome = response.outcome
    if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
        outcome = HandlerEvent.FAILED
    if outcome:
        headers.append((OUTCOME_HEADER, str(outcome)))  # WSGI takes no subclass of str.
    return headers
