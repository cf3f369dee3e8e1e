import re
from collections import deque
from http import HTTPStatus

import pytest

from apache_adaptive.config import Words
from apache_adaptive.web import privacy
from tests.web.handler import COOKIE, OTHER_COOKIE

ERASED, OPTED_OUT = Words.forgotten, Words.why_opted_out


@pytest.fixture
def handler(handler, monkeypatch):
    monkeypatch.setattr(privacy, "_recent", deque(maxlen=privacy._MOST_PER_MINUTE))
    handler.browse(COOKIE, "/art/0.html")
    handler.browse(OTHER_COOKIE, "/law/0.html")
    return handler


def test_forget_me_erases_that_visitor_and_no_other(handler):
    reply = handler.post("/forget", COOKIE)
    assert (reply.status, reply.header("Location")) == (303, "/adaptive/?notice=forgotten")
    assert reply.header("Set-Cookie").startswith("adaptive_id=; Max-Age=0;")
    assert not handler.suggestions(cookie=COOKIE)["personalised"]
    assert handler.suggestions(cookie=OTHER_COOKIE)["personalised"]


@pytest.mark.parametrize(
    "headers",
    [{}, {"HTTP_SEC_FETCH_SITE": "cross-site"}, {"HTTP_ORIGIN": "http://elsewhere.example"}],
)
def test_another_site_cannot_erase_or_opt_in(handler, headers):
    for target in ("/forget", "/opt-in"):
        assert handler.request("POST", target, COOKIE, **headers).status == 403
    assert handler.suggestions(cookie=COOKIE)["personalised"]


def test_opting_out_and_in_sets_and_clears_its_cookie(handler):
    out = handler.post("/forget", COOKIE, b"opt_out=1")
    assert out.header("Set-Cookie").startswith("adaptive_off=1;")
    assert handler.post("/opt-in").header("Set-Cookie").startswith("adaptive_off=; Max-Age=0;")


def test_too_many_erasures_are_refused_for_a_minute_and_keep_the_cookie(handler, monkeypatch):
    monkeypatch.setattr(privacy, "_MOST_PER_MINUTE", 1)
    monkeypatch.setattr(privacy, "_recent", deque(maxlen=1))
    assert handler.post("/forget", COOKIE).status == 303
    refusal = handler.post("/forget", OTHER_COOKIE)
    assert (refusal.status, refusal.header("Set-Cookie")) == (429, "")
    handler.site.wait(61)
    assert handler.post("/forget", OTHER_COOKIE).status == 303


def notice(handler, target, cookies="", **variables):
    reply = handler.get(target.removeprefix("/adaptive"), HTTP_COOKIE=cookies, **variables)
    assert reply.status == 200
    return " ".join(" ".join(re.findall(r'(?s)role="status">(.*?)<', reply.text)).split())


def test_opting_out_and_in_is_confirmed_even_with_a_default_url(handler):
    handler.configure(suggestions={"default_url": "/art/"})
    erased_too = handler.post("/forget", COOKIE, b"opt_out=1").header("Location")
    assert notice(handler, erased_too, "adaptive_off=1") == f"{ERASED} {OPTED_OUT}"
    only_out = handler.post("/forget", None, b"opt_out=1").header("Location")
    assert notice(handler, only_out, "adaptive_off=1") == OPTED_OUT
    assert notice(handler, handler.post("/opt-in").header("Location")) == Words.opted_in


def test_no_notice_outlasts_what_it_says(handler):
    assert notice(handler, "/?notice=forgotten") == ERASED
    assert notice(handler, "/?notice=forgotten", f"adaptive_id={COOKIE}") == ""
    assert notice(handler, "/?notice=opted-out") == ""
    assert notice(handler, "/?notice=opted-in", "adaptive_off=1") == ""
    assert notice(handler, "/?notice=privacy", "adaptive_off=1") == ""


def test_without_cookies_a_link_cannot_claim_an_erasure(handler):
    handler.configure(cookie={"mode": "none"})
    assert notice(handler, "/?notice=forgotten") == ""
    assert notice(handler, "/?notice=forgotten", HTTP_SEC_FETCH_SITE="same-origin") == ERASED


def test_opting_in_says_what_still_prevents_recording(handler):
    assert notice(handler, "/?notice=opted-in", HTTP_SEC_GPC="1") == Words.opted_in_browser_refuses
    handler.configure(cookie={"mode": "consent"})
    assert notice(handler, "/?notice=opted-in") == Words.opted_in_needs_consent
    assert notice(handler, "/?notice=opted-in", "consent=yes") == Words.opted_in


def test_opting_out_is_confirmed_when_the_erasure_fails(handler, monkeypatch):
    monkeypatch.setattr(privacy, "_erase", lambda *_: HTTPStatus.TOO_MANY_REQUESTS)
    assert OPTED_OUT in handler.post("/forget", COOKIE, b"opt_out=1").text
    assert OPTED_OUT not in handler.post("/forget", COOKIE).text
