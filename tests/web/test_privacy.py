from collections import deque

import pytest

from apache_adaptive.web import privacy
from tests.web.handler import COOKIE, OTHER_COOKIE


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
