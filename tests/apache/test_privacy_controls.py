"""Forget me and opting out are always within reach, in Chromium on real Apache."""

import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from playwright.sync_api import Error, expect

from tests.logs_by_hand import FIREFOX, eventually
from tests.rig import SITE, sections


def press(tab, name):
    tab.get_by_role("button", name=name).click()


def cookies(tab):
    return {cookie["name"] for cookie in tab.context.cookies()}


@pytest.mark.parametrize("policy", ["Header set", "Header always set", "meta"])
def test_forget_me_works_on_plain_http_under_no_referrer(rig, tab, policy):
    if policy == "meta":
        header = "<html><head><meta name=referrer content=no-referrer></head><body>"
        (rig.folder / "header.html").write_text(header)
        rig.settings["appearance"] = {"header": "header.html"}
    else:
        rig.vhost = f"{policy} Referrer-Policy no-referrer"
    rig.write(sections()).start()
    url = f"http://{SITE}:{rig.port}"  # To 127.0.0.1, a browser would send Sec-Fetch-Site.
    for page in ("/art/0.html", "/adaptive/"):
        tab.goto(url + page)
    eventually(rig.events)
    press(tab, "Forget me")
    expect(tab.get_by_role("status")).to_contain_text("erased")
    assert rig.cli.sessions() == []


def test_a_locked_store_gives_a_page_that_says_so_and_offers_another_try(rig, tab):
    rig.write(sections()).start()
    for page in ("/art/0.html", "/adaptive/"):
        tab.goto(rig.url + page)
    eventually(rig.events)
    with closing(sqlite3.connect(next(rig.state.glob("store/2*.sqlite")))) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        press(tab, "Forget me")
        expect(tab.get_by_role("alert")).to_contain_text("could not be erased")
    press(tab, "Forget me")
    expect(tab.get_by_role("status")).to_contain_text("erased")
    assert rig.cli.sessions() == []


@pytest.mark.parametrize("when", ["on arrival", "after forget me", "without cookies"])
def test_opting_out_always_has_a_control(rig, tab, when):
    rig.settings["cookie"] = {"mode": "none" if when == "without cookies" else "always"}
    rig.write(sections()).start()
    if when == "after forget me":
        tab.goto(f"{rig.url}/art/0.html")
    tab.goto(f"{rig.url}/adaptive/")
    if when == "after forget me":
        press(tab, "Forget me")
    press(tab, "Stop recording my visits")
    expect(tab.get_by_role("status")).to_contain_text("You have opted out")
    assert cookies(tab) == {"adaptive_off"}
    press(tab, "Record my visits again")
    expect(tab.get_by_role("status")).to_contain_text("recorded again")
    expect(tab.get_by_text("You have opted out")).to_have_count(0)


@pytest.mark.parametrize("why", ["held out", "consent withdrawn"])
def test_default_url_sends_away_nobody_who_has_a_history(rig, why):
    rig.settings["suggestions"] = {"default_url": "/art/", "holdout": 0.5}
    rig.settings["cookie"] = {"mode": "consent"}
    rig.write(sections()).start().mine()
    visitors = [rig.visitor() for _ in range(25)]
    for visitor in visitors:
        visitor.cookies["consent"] = "yes"
        visitor.browse("/law/0.html")
        if why == "consent withdrawn":
            del visitor.cookies["consent"]
    eventually(lambda: len(rig.events()) == 25)
    assert not all(visitor.suggestions()["personalised"] for visitor in visitors)
    assert all("Forget me" in visitor.get("/adaptive/").text for visitor in visitors)
    assert rig.visitor().get("/adaptive/").status == 302


@pytest.fixture
def caching_tab(chromium):
    """With the back/forward cache, which Playwright turns off."""
    browser = chromium.browser_type.launch(
        executable_path=shutil.which("chromium"),
        args=["--disable-background-networking", "--disable-component-update", "--no-proxy-server"],
        ignore_default_args=["--disable-back-forward-cache"],
    )
    with closing(browser):
        yield browser.new_page(user_agent=FIREFOX)


def go_back_until(tab, script):
    """Playwright's own waiting does not follow a page that comes from that cache."""

    def is_true():
        with suppress(Error):
            return tab.evaluate(script)

    tab.evaluate("history.back()")
    eventually(is_true, seconds=10)


def test_going_back_after_forget_me_shows_nothing_of_the_erased_history(rig, caching_tab):
    tab = caching_tab
    # Without no-store, Chromium stands in for browsers that keep a page in spite of it.
    rig.vhost = """
        Include @CONF@/widget.conf
        <Location /adaptive>
            <If true>
                Header always set Cache-Control no-cache
            </If>
        </Location>
    """
    rig.write(sections()).start().mine()
    tab.add_init_script("onpageshow = (event) => (window.restored = event.persisted)")
    tab.goto(f"{rig.url}/law/0.html")
    eventually(rig.events)
    tab.goto(f"{rig.url}/law/1.html")
    tab.get_by_role("link", name="Pages for you").click()
    tab.get_by_role("checkbox").check()
    press(tab, "Forget me")
    expect(tab.get_by_role("status")).to_contain_text("erased")

    go_back_until(tab, "!location.search && document.title == 'Suggested pages'")
    widgets = "[...document.querySelectorAll('.adaptive-widget')]"
    go_back_until(
        tab, f"restored && {widgets}.map((each) => each.lastElementChild.text) == 'Suggested pages'"
    )
