"""In Chromium, on real Apache."""

import pytest
from playwright.sync_api import expect

from apache_adaptive.store import event_kinds
from tests.cms.php import enable_php
from tests.logs_by_hand import eventually
from tests.rig import html, sections

STRICT = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; "
    "img-src 'self'; require-trusted-types-for 'script'"
)


@pytest.fixture
def site(rig):
    rig.vhost = f'Include @CONF@/widget.conf\nHeader always set Content-Security-Policy "{STRICT}"'
    rig.write(sections() | {"favicon.ico": b""})
    for n in range(6):
        picture = f'<meta property="og:image" content="/law/{n}.jpg">'
        rig.write({f"law/{n}.html": html(f"law {n}", head=picture), f"law/{n}.jpg": b""})
    rig.start().mine()
    return rig


def test_widget_follows_the_visit_and_forget_me_ends_that(site, tab):
    complaints = []
    tab.on("console", lambda message: complaints.append(message.text))
    for page in ("/law/0.html", "/law/1.html"):
        tab.goto(site.url + page)
    links = tab.locator(".adaptive-widget li a")
    expect(links).to_have_count(4, timeout=2000)
    first = {link.get_attribute("href") for link in links.all()}
    assert first == {f"/law/{number}.html" for number in range(2, 6)}
    expect(links.first.locator("img")).to_be_visible()
    links.first.click()
    eventually(lambda: event_kinds.CLICK in [event[3] for event in site.events()])

    tab.goto(f"{site.url}/adaptive/")
    expect(tab.locator("h1")).to_have_text("Pages for you")
    tab.get_by_role("button", name="Forget me").click()
    expect(tab.locator("h1")).to_have_text("Suggested pages")
    expect(tab.get_by_role("status")).to_contain_text("erased")
    assert complaints == []


def test_visitor_with_gpc_gets_suggestions_but_no_cookie(site, tab):
    tab.set_extra_http_headers({"Sec-GPC": "1"})
    tab.goto(f"{site.url}/sea/0.html")
    expect(tab.locator(".adaptive-widget li a").first).to_contain_text("sea")
    assert tab.context.cookies() == []


def test_widget_is_silent_when_the_handler_fails(site, tab):
    errors = []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.route(
        "**/adaptive/fragment*", lambda route: route.fulfill(status=503, body="<h1>Down</h1>")
    )
    tab.goto(f"{site.url}/sea/0.html", wait_until="networkidle")
    assert "Down" not in tab.content() and errors == []


def test_adding_the_widget_harms_no_page(site):
    script = '<script>document.write("<body></body>")</script>'
    site.write({"long.html": html("Long", "x" * 3_000_000), "script.html": html("Script", script)})
    site.write({"notes.txt": "</body>\n"})
    for page in ("/long.html", "/script.html"):
        reply = site.visitor().get(page)
        assert reply.status == 200 and reply.text.count("widget.js") == 1
    assert script in reply.text and site.visitor().get("/notes.txt").text == "</body>\n"


def test_the_widget_stays_out_of_back_offices_and_is_never_doubled(rig, tab):
    own = '<script src="/adaptive/widget.js" defer></script>'
    rig.vhost = "Include @CONF@/widget.conf"
    editors = {"wp-admin/index.html": html("Dashboard"), "staff/edit.html": html("Editor")}
    framed = html("Framed", '<iframe src="/law/1.html"></iframe>')
    pages = {"art/0.html": html("Own", own), "art/1.html": framed}
    rig.write(sections() | editors | pages).start().mine()
    assert "widget.js" not in rig.visitor().get("/wp-admin/").text
    expected = {
        "/law/0.html": 1,
        "/art/0.html": 1,
        "/art/1.html": 1,
        "/law/0.html?preview_id=7": 0,
        "/staff/edit.html": 0,
    }
    for page, count in expected.items():
        tab.goto(rig.url + page, wait_until="networkidle")
        assert sum(frame.locator(".adaptive-widget").count() for frame in tab.frames) == count, page


def test_a_sites_own_substitute_rules_run_once(rig):
    enable_php(rig)
    filters = {
        "type": "AddOutputFilterByType SUBSTITUTE text/html application/json",
        "set": "SetOutputFilter SUBSTITUTE",
        "ending": "AddOutputFilter SUBSTITUTE html",
        "ssi": "Options +Includes\nAddOutputFilter INCLUDES html",
    }
    rig.vhost += "Include @CONF@/widget.conf"
    for folder, directive in filters.items():
        rig.write({f"{folder}/.htaccess": f"{directive}\nSubstitute s/All/All!/"})
        rig.write({f"{folder}/a.html": html("A"), f"{folder}/a.php": html("A")})
    rig.write({"type/data.php": "<?php header('Content-Type: application/json') ?>All"}).start()
    for page in (*(f"/{folder}/a.html" for folder in filters), "/type/a.php"):
        text = rig.visitor().get(page).text
        assert "All! about" in text and text.count("widget.js") == 1, page
    assert rig.visitor().get("/type/data.php").text == "All!"
