"""Forget me, opt out and opt in."""

import logging
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import closing, suppress
from http import HTTPStatus

from ..backend import open_store
from ..config import Settings
from ..errors import AdaptiveError
from ..logs.handler_events import HandlerEvent
from ..logs.visitor_keys import COOKIE_NAME, OPT_OUT_COOKIE
from ..mining.erasure import forget
from ..units import DAY, MINUTE
from .notices import Notice
from .request_response import Request, Response, plain, redirect
from .site_state import ServedSite

# Browsers keep no cookie for longer.
_OPT_OUT_SECONDS = 400 * DAY
# Each erasure is remembered for good, so their rate is limited, per process.
_MOST_PER_MINUTE = 60
# Apache gives up on the handler after five seconds.
_ERASURE_SECONDS = 3.5
_FORM_SECONDS = 0.1

_recent: deque[float] = deque(maxlen=_MOST_PER_MINUTE)
_reading_a_form = threading.Lock()

log = logging.getLogger(__name__)


def forget_me(served: ServedSite, request: Request) -> Response:
    if not request.is_same_origin:
        return plain(HTTPStatus.FORBIDDEN)
    if not _wants_to_opt_out(request):
        return _forget(served, request, opts_out=False)
    return _forget(served, request, opts_out=True)._replace(outcome=HandlerEvent.OPTED_OUT)


def _forget(served: ServedSite, request: Request, opts_out: bool) -> Response:
    cookies = [_cookie(OPT_OUT_COOKIE, "1", _OPT_OUT_SECONDS)] if opts_out else []
    if request.cookie is None:
        return _to_the_page(served, Notice.OPTED_OUT if opts_out else Notice.PRIVACY, *cookies)
    if failure := _erase(served, request.cookie):
        # The cookie stays, so that another attempt can find the history.
        body = served.theme.render("forget_failed.html", opted_out=opts_out)
        return Response(body, status=failure, headers=cookies)
    return _to_the_page(served, Notice.FORGOTTEN, *cookies, _cookie(COOKIE_NAME, "", 0))


def opt_in(served: ServedSite, request: Request) -> Response:
    if not request.is_same_origin:
        return plain(HTTPStatus.FORBIDDEN)
    return _to_the_page(served, Notice.OPTED_IN, _cookie(OPT_OUT_COOKIE, "", 0))


def _to_the_page(served: ServedSite, notice: Notice, *cookies: tuple[str, str]) -> Response:
    return redirect(f"{served.settings.mount}/?notice={notice}", *cookies)


def _wants_to_opt_out(request: Request) -> bool:
    """A client can stall half-way through its form, so only one thread ever waits for one.

    The built-in form is empty unless it opts out, which is therefore assumed of an unread one.
    """
    if not request.form_length:
        return False
    if not _reading_a_form.acquire(timeout=_FORM_SECONDS):
        return True
    try:
        return bool(request.form().get("opt_out"))
    except OSError:
        return True
    finally:
        _reading_a_form.release()


def _erase(served: ServedSite, cookie: str) -> HTTPStatus | None:
    """Returns the status of a failure. A slow erasure goes on after the answer has been sent."""
    if len(_recent) == _MOST_PER_MINUTE and time.monotonic() - _recent[0] < MINUTE:
        return HTTPStatus.TOO_MANY_REQUESTS
    _recent.append(time.monotonic())
    succeeded: Future[bool] = Future()
    arguments = served.settings, served.histories.keys.of_cookie(cookie), succeeded
    threading.Thread(target=_erase_visitor, args=arguments, name="forget").start()
    with suppress(TimeoutError):
        if succeeded.result(_ERASURE_SECONDS):
            return None
    return HTTPStatus.SERVICE_UNAVAILABLE


def _erase_visitor(settings: Settings, visitor: int, succeeded: Future[bool]) -> None:
    try:
        with closing(open_store(settings)) as store:
            forget(settings, store, [visitor])
    except (AdaptiveError, OSError) as error:
        log.error("%s", error)
        succeeded.set_result(False)
    else:
        succeeded.set_result(True)


def _cookie(name: str, value: str, seconds: int) -> tuple[str, str]:
    return "Set-Cookie", f"{name}={value}; Max-Age={seconds}; Path=/; SameSite=Lax; HttpOnly"
