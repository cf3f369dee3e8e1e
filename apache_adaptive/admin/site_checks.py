"""Asking a running site, through Apache, whether the handler, the cookie and the crawl work."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus

from ..config import Settings, Site
from ..crawler.anonymous_client import CANARY_START, AnonymousClient, CanaryResult
from ..errors import FetchError
from ..health.recognition import recognised_in
from ..logs.visitor_keys import COOKIE_NAME, VisitorKeys
from ..snapshots.visibility import current_visibility
from ..system.http_client import HttpClient, HttpResponse
from .httpd_config_reader import HttpdConfig
from .vhost_discovery import vhosts

# The pipe passes over robots, so the probe has to look like a browser. It is no page view.
_BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
# Longer than Apache waits for the handler, so that its answer to a hang is seen.
_TIMEOUT_SECONDS = 8
_PUBLIC_COOKIE = (
    "a shared cache could store a visitor's cookie; in the vhost's <If> sections, drop `always` "
    "from `Header always set Cache-Control`"
)


@dataclass(frozen=True)
class Finding:
    """A failure's text names its fix."""

    is_ok: bool
    text: str

    @classmethod
    def either(cls, is_ok: bool, success: str, failure: str) -> "Finding":
        return cls(is_ok, success if is_ok else failure)


FollowProbe = Callable[[Settings, Site], Iterable[Finding]]


def get(site: Site, target: str, headers: Mapping[str, str] | None = None) -> HttpResponse:
    with closing(HttpClient(site.origin or "", _TIMEOUT_SECONDS, site.connect)) as client:
        return client.get(target, headers or {})


def send_probe(settings: Settings, site: Site) -> HttpResponse:
    token = VisitorKeys(settings).token("probe")
    headers = {"User-Agent": _BROWSER, "Adaptive-Probe": token, "Cookie": _consent(settings)}
    return get(site, f"{settings.mount}/canary", headers)


def check_site(
    settings: Settings,
    site: Site,
    httpd: HttpdConfig | None,
    follow_probe: FollowProbe = lambda _settings, _site: (),
) -> Iterator[Finding]:
    """Stops at the first failure. If all is well, the last finding gives the address.

    `follow_probe` is called once the handler has answered. Its failures stop nothing.
    """
    if not site.origin:
        yield Finding(False, "has no origin, so nothing is fetched or shown; set it in `sites`")
        return
    try:
        answer = send_probe(settings, site)
        if answer.is_refusal and get(site, "/").status == answer.status:
            yield _closed(site)
            return
        if not answer.body.startswith(CANARY_START.encode()):
            yield Finding(False, _why_unanswered(settings, site, httpd, answer.status))
            return
        yield Finding(True, f"the handler answers at {settings.mount}")
        yield from follow_probe(settings, site)
        for finding in _later_stages(settings, site, answer):
            yield finding
            if not finding.is_ok:
                return
    except FetchError as error:
        yield Finding(False, f"the origin is unreachable: {error}; check `origin` and `connect`")


def _later_stages(settings: Settings, site: Site, answer: HttpResponse) -> Iterator[Finding]:
    if settings.cookie.mode != "none":
        yield from _check_cookie(settings, site, answer)
    with closing(AnonymousClient(settings, site)) as client:
        canary, problem = client.check_canary()
    is_anonymous = canary is CanaryResult.ANONYMOUS
    yield Finding(is_anonymous, problem or "the crawl is seen as an anonymous visitor")
    yield from _check_pages(settings, site)
    yield _check_suggestions(settings, site)


def _check_pages(settings: Settings, site: Site) -> Iterator[Finding]:
    visibility = current_visibility(settings, site)
    if visibility.snapshot and visibility.snapshot.manifest.too_few:
        yield Finding(False, visibility.snapshot.manifest.too_few)
    elif visibility.shown.any():
        yield Finding(True, f"recognised {recognised_in(visibility)}")


def _check_cookie(settings: Settings, site: Site, answer: HttpResponse) -> Iterator[Finding]:
    yield Finding.either(
        _sets_cookie(answer),
        "the cookie is set",
        "no cookie is set; enable mod_usertrack, and run setup again",
    )
    home = get(site, "/", {"Cookie": _consent(settings)})
    caching = ", ".join(home.headers.get_all("Cache-Control", []))
    if _sets_cookie(home) and not ("private" in caching or "no-store" in caching):
        yield Finding(False, _PUBLIC_COOKIE)


def _sets_cookie(response: HttpResponse) -> bool:
    return any(COOKIE_NAME in each for each in response.headers.get_all("Set-Cookie", []))


def _check_suggestions(settings: Settings, site: Site) -> Finding:
    suggested = get(site, f"{settings.mount}/suggestions.json")
    if suggested.status == HTTPStatus.NOT_FOUND:
        return _closed(site)
    return Finding.either(
        suggested.status == HTTPStatus.OK and bool(json.loads(suggested.body)["pages"]),
        f"Ready: {site.origin}{settings.mount}/",
        "no page is suggested; run `apache-adaptive mine` and read its warning",
    )


def _consent(settings: Settings) -> str:
    consent = settings.cookie.consent
    return consent if "=" in consent else f"{consent}=1"


def _closed(site: Site) -> Finding:
    return Finding(
        True, f"{site.origin} is closed to anonymous visitors, so nothing of it is shown"
    )


def _why_unanswered(settings: Settings, site: Site, httpd: HttpdConfig | None, status: int) -> str:
    mount = settings.mount
    own = []
    if httpd:
        own = [vhost.section for vhost in vhosts(httpd) if vhost.origin == site.origin]
    names = {directive.name for section in own for directive in section.everything()}
    place = f"the vhost at {own[0].place}" if own else "the vhost"
    if httpd and "ADAPTIVE_PER_VHOST" in httpd.defines and "wsgiscriptalias" not in names:
        line = f"IncludeOptional {httpd.defines.get('ADAPTIVE_CONF')}/vhost.conf"
        return f"{place} does not include the snippet; add this line to it:\n    {line}"
    if "rewriterule" in names:
        line = f"RewriteRule ^{mount}(/|$) - [L]"
        return f"{place} shadows {mount}; add this line before its other rules:\n    {line}"
    if "proxypass" in names or "sethandler" in names:
        lines = (
            f"<Location {mount}>\n        ProxyPass !\n        SetHandler adaptive\n    </Location>"
        )
        return f"{place} shadows {mount}; add these lines at its end:\n    {lines}"
    return (
        f"{mount}/canary answered {status}; see Apache's error log, and check that the vhost's "
        f"ServerName is {site.name} or one of its aliases"
    )
