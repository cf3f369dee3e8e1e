"""Fetching as an anonymous visitor, from a machine that the site trusts.

A plain fetch from the server itself passes `Require local` and `Require ip`. So each request asks
mod_remoteip to replace its address. The canary, a URL of the handler that prints the client's
address, shows whether Apache really does.
"""

from collections.abc import Callable, Mapping
from email.message import Message
from enum import StrEnum
from http import HTTPStatus

from ..config import Settings, Site
from ..errors import FetchError
from ..logs.visitor_keys import VisitorKeys
from ..snapshots.site_manifest import SITE_IS_CLOSED
from ..system.http_client import HttpClient, HttpResponse

ANONYMOUS_ADDRESS = "192.0.2.1"  # Reserved for documentation, so no site has reason to trust it.
CANARY_START = "apache-adaptive sees "
_TIMEOUT_SECONDS = 10


class CanaryResult(StrEnum):
    """The values are stored in the catalogue."""

    ANONYMOUS = "stranger"
    # Some other server answers. The operator may study it, but visitors are shown nothing.
    NOT_APACHE = "not Apache"
    CLOSED = "closed"  # The canary and the home page are both refused.
    FAILED = "failed"


def secret_header(keys: VisitorKeys) -> str:
    """Secret, or any client could choose its own address."""
    return f"X-Adaptive-{keys.token('address header')}"


def canary_text(site: str, address: str) -> str:
    return f"{CANARY_START}{address} on {site}"


def unless_unavailable(target: str, response: HttpResponse) -> HttpResponse:
    if response.status >= 500 or response.status in (408, 429):
        raise FetchError(f"{target} answered {response.status}")
    return response


class AnonymousClient:
    def __init__(self, settings: Settings, site: Site) -> None:
        assert site.origin
        self._site = site
        self._canary = f"{settings.mount}/canary"
        self._http = HttpClient(site.origin, _TIMEOUT_SECONDS, site.connect)
        self._settings = settings
        names = filter(None, (site.address_header, "X-Forwarded-For"))
        self._headers = dict.fromkeys(names, ANONYMOUS_ADDRESS)

    def get(
        self, target: str, headers: Mapping[str, str], limit: Callable[[Message], int]
    ) -> HttpResponse:
        return self._http.get(target, {**self._headers, **headers}, limit)

    def check_canary(self) -> tuple[CanaryResult, str | None]:
        """The result, and what to do about it. Call it before `get`.

        Raises FetchError if the site cannot say now.
        """
        response = self._ask_canary()
        text = response.body.decode("latin-1").strip()
        url = f"{self._site.origin}{self._canary}"
        if response.status >= 500 or response.status == HTTPStatus.TOO_MANY_REQUESTS:
            raise FetchError(f"{url} answered {response.status}")
        if response.is_refusal and self._http.get("/", self._headers).is_refusal:
            return CanaryResult.CLOSED, SITE_IS_CLOSED.text
        if text == canary_text(self._site.name, ANONYMOUS_ADDRESS):
            return CanaryResult.ANONYMOUS, None
        if text.startswith(canary_text("", ANONYMOUS_ADDRESS)):
            return (
                CanaryResult.FAILED,
                f"{url} belongs to another site; correct `origin` or `connect`",
            )
        if text.startswith(CANARY_START):
            return CanaryResult.FAILED, (
                f"{self._site.origin} sees the crawl's own address, so private pages could pass "
                "for public. Enable mod_remoteip and set `connect` to this server; if the site "
                "has its own RemoteIPHeader, name it in `address_header` and add "
                "`RemoteIPInternalProxy 127.0.0.1` beside it"
            )
        is_apache = "Apache" in response.headers.get("Server", "")
        result = CanaryResult.FAILED if is_apache else CanaryResult.NOT_APACHE
        return result, (
            f"{url} answered {response.status} and not the canary; check that `origin` is the "
            "site's final address (behind a proxy that ends TLS, start `connect` with http://), "
            "and run `apache-adaptive doctor`"
        )

    def _ask_canary(self) -> HttpResponse:
        """The secret header is sent only once our own handler has shown a need for it. A vhost
        with a RemoteIPHeader of its own would pass it on to its applications."""
        response = self._http.get(self._canary, self._headers)
        text = response.body.decode("latin-1")
        is_ours = text.startswith(CANARY_START)
        is_anonymous = text.startswith(canary_text("", ANONYMOUS_ADDRESS))
        if is_ours and not is_anonymous and not self._site.address_header:
            self._headers[secret_header(VisitorKeys(self._settings))] = ANONYMOUS_ADDRESS
            return self._http.get(self._canary, self._headers)
        return response

    def close(self) -> None:
        self._http.close()
