"""No shared cache may store a cookie or a personal response."""

import shutil

import pytest

from tests.logs_by_hand import eventually
from tests.rig import html, sections

SURROGATE_HEADERS = (
    *("CDN-Cache-Control", "Cloudflare-CDN-Cache-Control", "Surrogate-Control", "X-Accel-Expires"),
)


@pytest.mark.parametrize("ignores_clients", ["On", "Off"])
@pytest.mark.parametrize("quick", ["On", "Off"])
def test_mod_cache_replays_no_cookie_and_sends_none_without_private(rig, quick, ignores_clients):
    (cache := rig.folder / "cache").mkdir()
    if rig.runtime.account:
        shutil.chown(cache, *rig.runtime.account)
    rig.modules += " cache cache_disk"
    rig.vhost = f"""
        CacheRoot {cache}
        CacheEnable disk /
        CacheHeader On
        CacheQuickHandler {quick}
        CacheIgnoreCacheControl {ignores_clients}
        CacheStorePrivate On
        CacheStoreNoStore On
        CacheIgnoreNoLastMod On
        FallbackResource /index.html
        Header set Cache-Control "public, max-age=3600"
    """
    rig.write(sections()).start().mine()
    known = rig.visitor().browse("/law/0.html", "/law/1.html")
    cookies = []
    for target in ("/art/0.html", "/art/", "/falls/back", "/adaptive/fragment") * 3:
        reply = rig.visitor().get(target)
        if cookie := reply.header("Set-Cookie"):
            cookies.append(cookie.split(";")[0])
            assert "private" in reply.header("Cache-Control"), target
        assert not known.get(target).header("Set-Cookie")
    assert len(set(cookies)) == len(cookies) >= 6
    assert "HIT" in known.get("/art/0.html").header("X-Cache")
    eventually(lambda: known.suggestions()["personalised"])
    assert rig.visitor().suggestions()["personalised"] is False


@pytest.mark.parametrize("source", ["Header set", "Header always set", "CGI"])
def test_headers_for_cdns_go_from_cookies_and_personal_responses(rig, source):
    fields = "".join(f"{name}: 3600\\n" for name in SURROGATE_HEADERS) if source == "CGI" else ""
    rig.modules = "mpm_prefork cgi"
    rig.vhost = """
        <Directory @DOCROOT@>
            Options +ExecCGI
            AddHandler cgi-script .cgi
        </Directory>
        <Directory @DOCROOT@/ssi>
            Include @CONF@/include.conf
        </Directory>
    """
    if source != "CGI":
        rig.vhost += "".join(f"{source} {name} 3600\n" for name in SURROGATE_HEADERS)
    script = f"#!/bin/sh\nprintf 'Content-Type: text/html\\n{fields}\\nHello'"
    rig.write(sections() | {"page.cgi": script, "ssi/index.html": html("Included")})
    (rig.docroot / "page.cgi").chmod(0o755)
    visitor = rig.start().visitor()
    for target in ("/page.cgi", "/adaptive/", "/adaptive/search.json?q=a", "/ssi/"):
        reply = visitor.get(target)
        assert reply.status == 200 and not any(map(reply.header, SURROGATE_HEADERS)), target
    assert all(map(visitor.get("/page.cgi").header, SURROGATE_HEADERS))
