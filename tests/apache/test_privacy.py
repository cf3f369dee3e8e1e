"""Nobody receives what is another's, and those who decline are not recorded."""

import re
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from apache_adaptive.admin.private_apache import free_port
from apache_adaptive.config import load_settings
from apache_adaptive.snapshots import usage
from apache_adaptive.store import event_kinds
from apache_adaptive.store.events import PAGE
from apache_adaptive.web import site_state
from apache_adaptive.web.history import VisitorHistories
from tests.logs_by_hand import clock_moved, eventually
from tests.rig import SITE, Visitor, html, sections

SAME_ORIGIN = {"Origin": f"http://{SITE}", "Content-Type": "application/x-www-form-urlencoded"}
# An eager cache: it ignores cookies and Vary, and stores whatever is not marked private.
VCL = """vcl 4.1;
backend apache { .host = "127.0.0.1"; .port = "%d"; }
sub vcl_recv { return (hash); }
sub vcl_backend_response {
    unset beresp.http.Vary;
    if (beresp.http.Cache-Control ~ "private|no-store") { return (pass(1ms)); }
    set beresp.ttl = 1h;
    return (deliver);
}
"""


@contextmanager
def varnish(rig):
    port, file = free_port(), rig.folder / "eager.vcl"
    file.write_text(VCL % rig.port)
    options = [
        "-F",
        "-a",
        f"127.0.0.1:{port}",
        "-T",
        "none",
        "-f",
        file,
        "-n",
        rig.folder / "varnish",
    ]
    with subprocess.Popen(["/usr/sbin/varnishd", *options]) as cache:
        try:
            probe = ["curl", "-so", "/dev/null", f"http://127.0.0.1:{port}/x.css"]
            eventually(lambda: subprocess.run(probe).returncode == 0)
            yield lambda: Visitor(port)
        finally:
            cache.terminate()


@pytest.mark.parametrize("always", ["", "always"])
def test_shared_cache_never_passes_on_a_page_or_a_cookie(rig, always):
    rig.vhost = f"""
        Header {always} set Cache-Control "public, s-maxage=3600"
        ErrorDocument 404 /index.html
        RewriteEngine on
        <Directory @DOCROOT@>
            RewriteEngine on
            RewriteRule ^pretty$ /art/5.html
            RewriteRule ^avatar$ /logo.png
        </Directory>
        <Directory @DOCROOT@/ssi>
            Include @CONF@/include.conf
        </Directory>
    """
    included = html("Included", '<!--#include virtual="/adaptive/fragment" -->')
    rig.write(sections() | {"ssi/index.html": included, "logo.png": b""}).start().mine()
    personal = ("/adaptive/", "/adaptive/fragment", "/adaptive/suggestions.json?limit=4", "/ssi/")
    with varnish(rig) as visitor:
        targets = (
            "/",
            "/sea/",
            "/sea",
            "/missing",
            "/pretty",
            "/avatar",
            "/adaptive/nothing",
            *personal,
        )
        cookies = [visitor().get(target).header("Set-Cookie") for target in targets * 2]
        assert all(cookies) and len({cookie.split(";")[0] for cookie in cookies}) == len(cookies)

        # These two share an address and a browser.
        people = {
            topic: visitor().browse(f"/{topic}/0.html", f"/{topic}/1.html")
            for topic in ("art", "law")
        }
        last_views = {f"/{topic}/1.html" for topic in people}
        eventually(lambda: last_views <= {event[PAGE] for event in rig.events()})
        assert all(each.suggestions()["personalised"] for each in people.values())
        for target in personal * 2:
            for topic, person in people.items():
                reply = person.get(target)
                assert "no-store" in reply.header("Cache-Control")
                assert re.search(r'"/(art|law|sea)/', reply.text)[1] == topic
        assert visitor().suggestions("limit=4")["personalised"] is False
        assert " " in people["art"].get("/art/1.html").header("X-Varnish")  # Site pages are cached.


@pytest.mark.parametrize("seconds_left", [-1, 36])
def test_nothing_is_shown_once_the_crawler_has_been_away_too_long(rig, seconds_left):
    rig.write(sections()).start()
    clock_moved(rig.cli, seconds_left - 36 * 3600)("mine")
    visitor = rig.visitor()
    assert bool(visitor.suggested()) == (seconds_left > 0)
    eventually(lambda: not visitor.suggested())
    assert "the lease has lapsed on 22 of 22 pages" in rig.cli.run("status").stdout
    assert "its lease has lapsed" in rig.cli("explain", "/art/")
    assert rig.cli.json("search", "art")["results"] == []
    for target in ("", "fragment", "search?q=art", "search.json?q=art"):
        assert "/art/" not in visitor.get(f"/adaptive/{target}").text
    assert "in the last 36 hours" in rig.apache.error_log.read_text()
    rig.mine()
    assert visitor.suggested() and "/art/" in visitor.get("/adaptive/search?q=art").text


@pytest.mark.parametrize("age", [0, 60])
def test_large_snapshot_is_loaded_aside_only_while_requests_keep_coming(rig, monkeypatch, age):
    rig.write(sections()).start().mine()
    settings = load_settings(rig.config)
    site = site_state.ServedSite(settings, settings.site(SITE), VisitorHistories(settings))
    site.refresh()
    assert site.recommender.shows("/art/1.html")
    (rig.docroot / "art/1.html").unlink()
    rig.mine()

    loaders, read_snapshot = [], usage.read_snapshot

    def read(folder):
        loaders.append(threading.current_thread())
        return read_snapshot(folder)

    monkeypatch.setattr(usage, "read_snapshot", read)
    monkeypatch.setattr(site_state, "_MANY_PAGES", 1)
    monkeypatch.setattr(site_state, "_FRESH_SECONDS", 30)
    monkeypatch.setattr(site, "_next_poll", time.monotonic() - age)
    site.refresh()
    eventually(lambda: not site.recommender.shows("/art/1.html"))
    assert (loaders == [threading.current_thread()]) == bool(age)


def test_include_without_its_snippet_uses_no_history(rig):
    rig.vhost = """
        <Directory @DOCROOT@>
            Options +IncludesNOEXEC
            AddOutputFilter INCLUDES .html
        </Directory>
    """
    included = html("Included", '<!--#include virtual="/adaptive/fragment" -->')
    rig.write(sections() | {"ssi.html": included}).start().mine()
    visitor = rig.visitor().browse("/law/0.html", "/law/1.html")
    eventually(lambda: visitor.suggestions()["personalised"])
    assert "adaptive-widget" in visitor.get("/ssi.html").text
    assert visitor.get("/ssi.html").text == rig.visitor().get("/ssi.html").text


@pytest.mark.parametrize("signal", ["Sec-GPC", "DNT"])
def test_opting_out_means_no_cookie_and_no_history(rig, signal):
    rig.write(sections()).start().mine()
    assert not rig.visitor(**{signal: "1"}).browse("/art/", "/adaptive/fragment?page=/art/").cookies
    known = rig.visitor().browse("/law/", "/law/0.html")
    eventually(lambda: len(rig.events()) >= 2)
    assert {event[2] for event in rig.events()} == {"/law/", "/law/0.html"}
    known.headers[signal] = "1"
    assert known.suggestions()["personalised"] is False


def test_consent_mode_waits_for_the_consent_cookie(rig):
    rig.settings["cookie"] = {"mode": "consent", "consent": "banner.choice=all"}
    rig.write(sections()).start().mine()
    visitor = rig.visitor()
    visitor.cookies["banner.choice"] = "allergic"
    assert "adaptive_id" not in visitor.browse("/art/").cookies
    visitor.cookies["banner.choice"] = "all"
    visitor.browse("/law/", "/law/0.html")
    eventually(lambda: visitor.suggestions()["personalised"])
    assert rig.cli.sessions() == [["/law/", "/law/0.html"]]
    del visitor.cookies["banner.choice"]
    assert visitor.suggestions()["personalised"] is False


def test_without_cookies_the_page_alone_is_used(rig):
    rig.settings["cookie"] = {"mode": "none"}
    rig.write(sections()).start().mine()
    visitor = rig.visitor().browse("/law/0.html")
    eventually(rig.cli.sessions)
    assert not visitor.cookies and visitor.suggestions()["personalised"] is False
    assert visitor.suggested("page=/sea/0.html")[0].startswith("/sea/")


def test_forget_me_erases_for_good_and_can_opt_out(rig):
    rig.write(sections()).start()
    other = rig.visitor().browse("/art/", "/art/0.html")
    visitor = rig.visitor().browse("/law/", "/law/4.html")
    eventually(lambda: len(rig.cli.sessions()) == 2)
    rig.mine()
    cookie = visitor.cookies["adaptive_id"]
    assert visitor.get("/adaptive/forget").status == 405
    for headers in (
        {},
        {"Origin": "http://evil.example"},
        SAME_ORIGIN | {"Sec-Fetch-Site": "cross-site"},
    ):
        assert visitor.request("POST", "/adaptive/forget", headers).status == 403
    assert visitor.suggestions()["personalised"]

    assert visitor.request("POST", "/adaptive/forget", SAME_ORIGIN, "opt_out=1").status == 303
    assert visitor.browse("/sea/").cookies == {"adaptive_off": "1"}
    assert not list(rig.state.glob("sites/*/corpus.bin"))
    assert rig.visitor(Cookie=f"adaptive_id={cookie}").suggestions()["personalised"] is False
    rig.cli("import", rig.access_log)
    assert rig.cli.sessions() == [["/art/", "/art/0.html"]]
    assert b"/law/4.html" not in b"".join(file.read_bytes() for file in rig.state.glob("store/*"))

    visitor.request("POST", "/adaptive/opt-in", SAME_ORIGIN)
    assert list(visitor.browse("/sea/").cookies) == ["adaptive_id"]
    assert "Erased 2 events" in rig.cli("forget", "--cookie", other.cookies["adaptive_id"])


def test_widget_request_counts_as_a_cached_view_once(rig):
    rig.write(sections()).start().mine()
    visitor = rig.visitor().browse("/art/0.html")
    for page in ("/art/0.html", "/art/1.html", "/art/1.html", "/made/up.html"):
        visitor.get(f"/adaptive/fragment?page={page}")
    visitor.browse("/art/2.html")
    eventually(lambda: rig.cli.sessions() == [["/art/0.html", "/art/1.html", "/art/2.html"]])


def test_holdout_gets_the_popular_list_and_both_arms_are_counted(rig):
    rig.settings["suggestions"] = {"holdout": 0.5}
    rig.write(sections()).start().mine()
    visitors = [rig.visitor().browse("/law/0.html") for _ in range(30)]
    eventually(lambda: len(rig.events()) == 30)
    held_out = [not visitor.suggestions()["personalised"] for visitor in visitors]
    assert 0 < sum(held_out) < 30
    for visitor in visitors:
        for page in ("/law/1.html", "https://evil.example/x"):
            reply = visitor.request("POST", f"/adaptive/click?page={page}")
            assert reply.status == 204 and not reply.header("Location")

    def counts():
        stored = [event[3] for event in rig.events()]
        return [
            stored.count(kind)
            for kind in (
                event_kinds.SHOWN,
                event_kinds.CLICK,
                event_kinds.SHOWN_HOLDOUT,
                event_kinds.CLICK_HOLDOUT,
            )
        ]

    eventually(lambda: counts() == [30 - sum(held_out)] * 2 + [sum(held_out)] * 2)
