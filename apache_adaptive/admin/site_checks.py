"""Asking a running site, through Apache, whether each part of the loop is in place."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass

from ..config import Settings, Site
from ..crawler.anonymous_client import CANARY_START, AnonymousClient, CanaryResult
from ..errors import FetchError
from ..logs.visitor_keys import COOKIE_NAME, VisitorKeys
from ..system.http_client import HttpClient, HttpResponse
from .httpd_config import HttpdConfig
from .vhost_discovery import vhosts

# The pipe passes over robots, so the probe has to look like a browser. It is no page view.
_BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
_PUBLIC_COOKIE = (
    "a shared cache could store a visitor's cookie; in the vhost's <If> sections, drop `always` "
    "from `Header always set Cache-Control`"
)


@dataclass(frozen=True)
class Finding:
    """A failure's text names its fix."""

    is_ok: bool
    text: str


def get(site: Site, target: str, headers: Mapping[str, str] | None = None) -> HttpResponse:
    with closing(HttpClient(site.origin or "", 8, site.connect)) as client:
        return client.get(target, headers or {})


def send_probe(settings: Settings, site: Site) -> HttpResponse:
    token = VisitorKeys(settings).token("probe")
    headers = {"User-Agent": _BROWSER, "Adaptive-Probe": token, "Cookie": _consent(settings)}
    return get(site, f"{settings.mount}/canary", headers)


def check_site(settings: Settings, site: Site, httpd: HttpdConfig | None) -> Iterator[Finding]:
    """Stops at the first failure. If all is well, the last finding gives the address."""
    if not site.origin:
        yield Finding(False, "has no origin, so nothing is fetched or shown; set it in `sites`")
        return
    try:
        for finding in _stages(settings, site, httpd):
            yield finding
            if not finding.is_ok:
                return
    except FetchError as error:
        yield Finding(False, f"the origin is unreachable: {error}; check `origin` and `connect`")


def _stages(settings: Settings, site: Site, httpd: HttpdConfig | None) -> Iterator[Finding]:
    answer = send_probe(settings, site)
    if answer.status in (401, 403) and get(site, "/").status == answer.status:
        yield _closed(site)
        return
    if not answer.body.startswith(CANARY_START.encode()):
        yield Finding(False, _why_unanswered(settings, site, httpd, answer.status))
    yield Finding(True, f"the handler answers at {settings.mount}")
    if settings.cookie.mode != "none":
        has_cookie = any(COOKIE_NAME in each for each in answer.headers.get_all("Set-Cookie", []))
        problem = "no cookie is set; enable mod_usertrack, and run setup again"
        yield Finding(has_cookie, "the cookie is set" if has_cookie else problem)
        home = get(site, "/", {"Cookie": _consent(settings)}).headers
        cookies, caching = (str(home.get_all(name)) for name in ("Set-Cookie", "Cache-Control"))
        if COOKIE_NAME in cookies and not ("private" in caching or "no-store" in caching):
            yield Finding(False, _PUBLIC_COOKIE)
    with closing(AnonymousClient(settings, site)) as client:
        canary, problem_seen = client.check_canary()
    yield Finding(
        canary is CanaryResult.ANONYMOUS, problem_seen or "the crawl is seen as a stranger"
    )
    suggested = get(site, f"{settings.mount}/suggestions.json")
    if suggested.status == 404:
        yield _closed(site)
    elif suggested.status == 200 and json.loads(suggested.body)["pages"]:
        yield Finding(True, f"Ready: {site.origin}{settings.mount}/")
    else:
        yield Finding(
            False, "no page is suggested; run `apache-adaptive mine` and read its warning"
        )


def _consent(settings: Settings) -> str:
    return settings.cookie.consent + "=1" * ("=" not in settings.cookie.consent)


def _closed(site: Site) -> Finding:
    return Finding(True, f"{site.origin} is closed to strangers, so nothing of it is ever shown")


def _why_unanswered(settings: Settings, site: Site, httpd: HttpdConfig | None, status: int) -> str:
    mount = settings.mount
    own = [v.section for v in (vhosts(httpd) if httpd else ()) if v.origin == site.origin]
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
