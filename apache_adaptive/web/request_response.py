"""Requests and responses. Plain WSGI: a framework's objects would cost as much as the ranking."""

import json
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote_plus, urlsplit
from wsgiref.types import WSGIEnvironment

from ..logs.visitor_keys import OPT_OUT_COOKIE, cookie_in

HTML = "text/html; charset=utf-8"
JSON = "application/json"
PRIVATE = "private, no-store"

# Far more than any of our own forms or URLs has.
_MOST_FORM_BYTES = 4096
_MOST_FIELDS = 20
_MOST_DIGITS = 9


class Request:
    def __init__(self, environ: WSGIEnvironment, mount: str = "") -> None:
        self.environ = environ
        # How Apache splits the URL between these depends on the vhost; an include is not split.
        rest = "" if is_included(environ) else environ.get("PATH_INFO", "")
        self.path: str = (environ.get("SCRIPT_NAME", "") + rest).removeprefix(mount)
        self.query = _fields(environ.get("QUERY_STRING", ""))
        self.cookies: str = environ.get("HTTP_COOKIE", "")

    @property
    def cookie(self) -> str | None:
        return cookie_in(self.cookies)

    @property
    def pressed_opt_out(self) -> bool:
        return f"{OPT_OUT_COOKIE}=1" in self.cookies

    @property
    def has_opted_out(self) -> bool:
        signals = (self.environ.get("HTTP_SEC_GPC"), self.environ.get("HTTP_DNT"))
        return "1" in signals or self.pressed_opt_out

    @property
    def is_included(self) -> bool:
        return is_included(self.environ)

    @property
    def is_same_origin(self) -> bool:
        if fetched_from := self.environ.get("HTTP_SEC_FETCH_SITE"):
            return fetched_from == "same-origin"
        source = self.environ.get("HTTP_ORIGIN") or self.environ.get("HTTP_REFERER", "")
        try:
            return urlsplit(source).netloc.lower() == self.environ.get("HTTP_HOST", "?").lower()
        except ValueError:
            return False

    def number(self, name: str, default: int, most: int) -> int:
        text = self.query.get(name, "")
        if text.isdecimal() and len(text) <= _MOST_DIGITS:
            return min(int(text), most)
        return default

    @property
    def form_length(self) -> int:
        length = self.environ.get("CONTENT_LENGTH", "")
        return min(int(length), _MOST_FORM_BYTES) if length.isdecimal() else 0

    def form(self) -> dict[str, str]:
        return _fields(self.environ["wsgi.input"].read(self.form_length).decode("latin-1"))


def is_included(environ: WSGIEnvironment) -> bool:
    """Whether this is a server-side include in another page."""
    return environ.get("SERVER_PROTOCOL") == "INCLUDED"


def _fields(encoded: str) -> dict[str, str]:
    if not encoded.isascii():
        encoded = encoded.encode("latin-1").decode(errors="replace")
    pairs = (pair.partition("=") for pair in encoded.split("&", _MOST_FIELDS) if pair)
    return {name: unquote_plus(value) for name, _, value in pairs}


class Response(NamedTuple):
    """`outcome` tells the pipe, through the log, what to record about this request."""

    body: str
    content_type: str = HTML
    status: HTTPStatus = HTTPStatus.OK
    headers: Sequence[tuple[str, str]] = ()
    outcome: str = ""
    caching: str = PRIVATE


def plain(status: HTTPStatus, text: str = "") -> Response:
    return Response(f"{text or status.phrase}\n", "text/plain; charset=utf-8", status)


def redirect(location: str, *headers: tuple[str, str]) -> Response:
    return Response("", status=HTTPStatus.SEE_OTHER, headers=[("Location", location), *headers])


def as_json(value: object) -> Response:
    return Response(json.dumps(value), JSON)
