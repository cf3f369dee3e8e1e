"""The report, live, for the operator alone."""

from http import HTTPStatus

from ..report.cache import FAILED, ReportCache
from ..report.templating import render_template
from .request_response import HTML, Request, Response, plain
from .site_state import ServedSite

_TYPES = {"html": HTML, "json": "application/json", "csv": "text/csv; charset=utf-8"}
_ASK_AGAIN_SECONDS = "2"
_REFUSAL = "The report is closed until the operator grants access; docs/report.md says how."
_FAILURE = "The report could not be built. See Apache's error log, or run `apache-adaptive report`."


def report(served: ServedSite, request: Request) -> Response:
    if not _is_operator(request):
        return plain(HTTPStatus.FORBIDDEN, _REFUSAL)
    kind = request.path.partition(".")[2] or "html"
    cache = ReportCache(served.settings, served.site, served.histories.store)
    if (text := cache.read(kind)) is not None:
        return Response(text, _TYPES[kind])
    if cache.read(FAILED) is not None:
        return plain(HTTPStatus.INTERNAL_SERVER_ERROR, _FAILURE)
    cache.start_building(request.environ["adaptive_config"])
    again = [("Refresh", _ASK_AGAIN_SECONDS), ("Retry-After", _ASK_AGAIN_SECONDS)]
    if kind == "html":
        return Response(render_template("waiting.html"), status=HTTPStatus.ACCEPTED, headers=again)
    # With a 2xx status, a script would save this message as the export.
    waiting = plain(HTTPStatus.SERVICE_UNAVAILABLE, "The report is being prepared.")
    return waiting._replace(headers=again)


def _is_operator(request: Request) -> bool:
    """Apache's rules alone are not enough: a vhost's `Require all granted` overrides a denial,
    and `Require local` passes behind a proxy. Nor is a login, which any member may have."""
    environ = request.environ
    has_grant = environ.get("adaptive_operator") == "1" and bool(environ.get("REMOTE_USER"))
    return has_grant and not request.is_included


ROUTES = dict.fromkeys(("/report", "/report.json", "/report.csv"), report)
