"""Forget me, opt out and opt in."""

import logging
import time
from collections import deque
from http import HTTPStatus

from ..errors import AdaptiveError
from ..logs.visitors import COOKIE_NAME, OPT_OUT_COOKIE
from ..mining.forgetting import forget
from .messages import Request, Response, plain, redirect
from .served import ServedSite

# Browsers keep no cookie for longer.
_OPT_OUT_SECONDS = 400 * 86_400
# Each erasure is remembered for good, so their rate is limited, per process.
_MOST_PER_MINUTE = 60

_recent: deque[float] = deque(maxlen=_MOST_PER_MINUTE)

log = logging.getLogger(__name__)


def forget_me(served: ServedSite, request: Request) -> Response:
    if not request.is_same_origin:
        return plain(HTTPStatus.FORBIDDEN)
    failed = served.site.appearance.words.forget_failed
    if request.cookie:
        if len(_recent) == _MOST_PER_MINUTE and time.monotonic() - _recent[0] < 60:
            return plain(HTTPStatus.TOO_MANY_REQUESTS, failed)
        _recent.append(time.monotonic())
        try:
            visitor = served.visits.keys.of_cookie(request.cookie)
            forget(served.settings, served.visits.store, [visitor])
        except AdaptiveError as error:
            log.error("%s", error)
            return plain(HTTPStatus.SERVICE_UNAVAILABLE, failed)
    cookies = [_cookie(COOKIE_NAME, "", 0)]
    if request.form().get("opt_out"):
        cookies.append(_cookie(OPT_OUT_COOKIE, "1", _OPT_OUT_SECONDS))
    return redirect(f"{served.settings.mount}/?notice=forgotten", *cookies)


def opt_in(served: ServedSite, request: Request) -> Response:
    if not request.is_same_origin:
        return plain(HTTPStatus.FORBIDDEN)
    return redirect(f"{served.settings.mount}/", _cookie(OPT_OUT_COOKIE, "", 0))


def _cookie(name: str, value: str, seconds: int) -> tuple[str, str]:
    return "Set-Cookie", f"{name}={value}; Max-Age={seconds}; Path=/; SameSite=Lax; HttpOnly"
