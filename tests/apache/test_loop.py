"""The whole loop on real Apache: the pipe, the miner and the handler, with no step by hand."""

import gc
import re
import time
import weakref
from email.utils import parsedate_to_datetime
from http.cookies import SimpleCookie

import pytest

from apache_adaptive.config import load_settings
from apache_adaptive.search.query import Query
from apache_adaptive.web.history import VisitorHistories
from apache_adaptive.web.site_state import ServedSite
from tests.logs_by_hand import eventually, visits
from tests.rig import SITE, html, sections

HIDDEN = (
    "password",
    "campus",
    "local",
    "noindex",
    "header",
    "login",
    "deleted",
    "robots",
    "orphan",
)


def links(page):
    return re.findall(r'<a href="([^"]+)" ping', page)


@pytest.mark.parametrize("mpm", ["mpm_event", "mpm_worker", "mpm_prefork"])
def test_each_visitor_gets_a_fitting_private_page(rig, mpm):
    rig.modules = mpm
    rig.write(sections()).start().watch()
    painter = rig.visitor().browse("/art/", "/art/0.html", "/art/1.html")
    lawyer = rig.visitor().browse("/law/", "/law/0.html", "/law/1.html")

    for visitor, section in ((painter, "/art/"), (lawyer, "/law/")):

        def fits(visitor=visitor, section=section):
            listed = links(visitor.get("/adaptive/").text)
            return sorted(listed[:4]) == [f"{section}{number}.html" for number in range(2, 6)]

        eventually(fits)
        reply = visitor.get("/adaptive/")
        assert reply.header("Cache-Control") == "private, no-store"
        assert "Pages for you" in reply.text
    eventually(lambda: links(rig.visitor().get("/adaptive/").text))
    assert "Suggested pages" in rig.visitor().get("/adaptive/").text
    assert rig.visitor().suggestions()["personalised"] is False
    eventually(lambda: rig.cli.json("profiles")["profiles"])


def test_cookie_outlives_the_browser_and_is_set_once(rig):
    rig.vhost = "FallbackResource /index.html"
    rig.write(sections()).start()
    for target in ("/", "/art/0.html", "/falls/back"):
        visitor = rig.visitor()
        (header,) = visitor.get(target).headers.get_all("Set-Cookie")
        expires = parsedate_to_datetime(SimpleCookie(header)["adaptive_id"]["expires"])
        assert expires.timestamp() - time.time() == pytest.approx(60 * 86_400, abs=60)
        assert "HttpOnly" in header
        again = visitor.get("/art/1.html")
        assert not again.header("Set-Cookie") and not again.header("Cache-Control")
    expected = [
        ["/", "/art/1.html"],
        ["/art/0.html", "/art/1.html"],
        ["/falls/back", "/art/1.html"],
    ]
    eventually(lambda: rig.cli.sessions() == expected)


def test_private_pages_are_never_listed_though_the_log_shows_200s(rig):
    paths = [f"/art/{name}.html" for name in HIDDEN]
    files = sections() | {path[1:]: html(f"SECRET {path}", "SECRET text") for path in paths}
    files["art/noindex.html"] = html("SECRET", head='<meta name="ROBOTS" content="NoIndex">')
    files["art/index.html"] = html("art", links=[*paths[:-1], "/art/0.html"])
    files["sign-in.html"] = html("SECRET sign in", '<input type="password">')
    files["robots.txt"] = "User-agent: *\nDisallow: /art/rob*.html$\n"
    del files["art/deleted.html"]
    rig.vhost = """
        <Location /art/password.html>
            AuthType Basic
            AuthName staff
            AuthUserFile /dev/null
            Require valid-user
        </Location>
        <Location /art/campus.html>
            Require ip 127.0.0.0/8 10.0.0.0/8
        </Location>
        <Location /art/local.html>
            Require local
        </Location>
        <Location /art/header.html>
            Header set X-Robots-Tag noindex
        </Location>
        Redirect /art/login.html /sign-in.html
    """
    rig.write(files).start()
    rig.cli(
        "import", "-", input=visits([["/art/", *paths, "/art/0.html"]] * 20, time.time() - 9000)
    )
    insider = rig.visitor().browse("/art/", "/art/local.html", "/art/campus.html")
    rig.watch()

    eventually(lambda: "/art/0.html" in insider.suggested("limit=50"))
    for visitor in (insider, rig.visitor()):
        for target in (
            "/",
            "/fragment?limit=50",
            "/suggestions.json?limit=50&page=/art/local.html",
        ):
            text = visitor.get(f"/adaptive{target}").text
            assert "/art/0.html" in text
            assert "SECRET" not in text and not any(path in text for path in paths)
    assert "SECRET" not in rig.cli("profiles")
    fetched = rig.access_log.read_text()
    assert "orphan" not in fetched and "/art/robots.html" not in fetched
    assert "no public link" in rig.cli("explain", "/art/orphan.html")
    assert "refused to anonymous visitors" in rig.cli("explain", f"http://{SITE}/art/local.html")
    assert "robots.txt" in rig.cli("explain", "/art/robots.html")
    assert "is shown" in rig.cli("explain", "/art/0.html")


def test_page_that_turns_private_disappears_but_one_banned_client_delists_nothing(rig):
    rig.vhost = """
        <If "%{HTTP:X-Banned} == 'yes'">
            Require all denied
        </If>
    """
    rig.write(sections()).start().watch()

    def listed():
        return rig.visitor().suggested("limit=50")

    eventually(lambda: {"/art/0.html", "/law/0.html", "/sea/0.html"} <= set(listed()))
    assert rig.visitor(X_Banned="yes").get("/sea/0.html").status == 403
    (rig.docroot / "law/0.html").unlink()
    rig.write({"art/.htaccess": "<Files 0.html>\nRequire all denied\n</Files>"})
    assert rig.visitor(DNT="1").get("/art/0.html").status == 403
    assert rig.visitor(User_Agent="Somebot/1").get("/law/0.html").status == 404
    eventually(lambda: not {"/art/0.html", "/law/0.html"} & set(listed()))
    assert "/sea/0.html" in listed()


def test_refused_page_disappears_even_while_the_crawl_fails(rig):
    rig.write(sections()).start().mine()
    assert "/law/1.html" in rig.visitor().suggested("limit=50")
    rules = "<Files 1.html>\nRequire all denied\n</Files>"
    assert rig.write({".htaccess": rules}).visitor().get("/law/1.html").status == 403
    eventually(rig.events)
    rig.write({".htaccess": "RedirectMatch 503 ^/(?!adaptive)"})
    rig.mine()
    suggested = rig.visitor().suggested("limit=50")
    assert "/law/2.html" in suggested and "/law/1.html" not in suggested


def test_nothing_is_shown_when_the_crawl_cannot_be_anonymous(rig):
    rig.vhost = "RemoteIPHeader X-Client"
    rig.write(sections()).start()
    assert "private pages could pass for public" in rig.cli.run("mine").stderr
    assert rig.visitor().suggested() == []

    rig.settings["sites"][SITE]["address_header"] = "X-Client"
    rig.save_settings()
    rig.mine()
    assert rig.visitor().suggested()


def test_handler_answers_with_no_snapshot_and_keeps_the_last_good_one(rig):
    rig.write(sections()).start()
    reply = rig.visitor().get("/adaptive/")
    assert reply.status == 200 and "nothing to suggest yet" in reply.text

    rig.mine()  # An empty store: the site's own structure stands in.
    first = rig.visitor().suggestions()["pages"]
    assert len(first) == 10 and all(page["path"].endswith(".html") for page in first)
    assert first[0]["reason"] == "From this site’s own links"

    visitor = rig.visitor().browse("/sea/0.html", "/sea/1.html")
    eventually(rig.cli.sessions)
    assert rig.mine()["sessions"] == 1
    assert visitor.suggested()[0].startswith("/sea/")

    snapshots = rig.state / "sites" / SITE / "snapshots"
    (snapshots / "00000099").mkdir()
    (snapshots / "00000099" / "manifest.json").write_text("{")
    assert all(visitor.suggested()[0].startswith("/sea/") for _ in range(8))

    for file in snapshots.glob("*/model.npz"):
        file.write_bytes(file.read_bytes()[:500])
    rig.apache.reload()
    eventually(lambda: "nothing to suggest yet" in visitor.get("/adaptive/").text)


def test_one_vhost_snippet_leaves_other_vhosts_alone(rig):
    rig.before_snippet = "Define ADAPTIVE_PER_VHOST"
    rig.vhost = "Include @CONF@/vhost.conf"
    rig.server = (
        "<VirtualHost *:@PORT@>\nServerName other.example\nDocumentRoot @DOCROOT@\n</VirtualHost>"
    )
    rig.write(sections()).start().mine()
    visitor = rig.visitor().browse("/art/0.html", "/art/1.html")
    eventually(lambda: visitor.suggestions()["personalised"])
    other = rig.visitor("other.example").browse("/law/0.html")
    assert not other.cookies and other.get("/adaptive/").status == 404


def test_old_snapshot_is_freed_without_waiting_for_the_collector(rig, request):
    rig.write(sections()).start().mine()
    settings = load_settings(rig.config)
    served = ServedSite(settings, settings.site(SITE), VisitorHistories(settings))
    served.refresh()
    assert served.recommender.suggest(["/art/"], [], 5)
    assert served.searcher.search(Query.parse("art")).hits
    old = weakref.ref(served.recommender.snapshot)
    gc.disable()
    request.addfinalizer(gc.enable)
    rig.cli("mine", "--full")
    served.refresh()
    assert served.searcher.usage and old() is None
