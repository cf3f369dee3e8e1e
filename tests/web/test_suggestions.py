import pytest

from apache_adaptive.health.overall import check_health
from tests.rig import html
from tests.web.handler import COOKIE, OTHER_COOKIE


def test_each_visitor_is_offered_what_follows_their_own_reading(handler):
    handler.browse(COOKIE, "/art/0.html", "/art/1.html")
    handler.browse(OTHER_COOKIE, "/law/0.html")
    assert handler.suggested("limit=1", COOKIE) == ["/art/2.html"]
    assert handler.suggested("limit=1", OTHER_COOKIE) == ["/law/1.html"]
    assert handler.suggestions(cookie=COOKIE)["personalised"]
    assert not handler.suggestions()["personalised"]


@pytest.mark.parametrize("signal", ["HTTP_DNT", "HTTP_SEC_GPC"])
def test_history_is_not_used_against_the_browsers_wish(handler, signal):
    handler.browse(COOKIE, "/art/0.html")
    assert handler.suggestions(cookie=COOKIE, **{signal: "1"}) == handler.suggestions()


@pytest.mark.parametrize(
    ("limit", "count"), [("3", 3), ("0", 0), ("", 10), ("-1", 10), ("many", 10), ("9" * 50, 10)]
)
def test_a_limit_that_is_no_number_is_ignored(handler, limit, count):
    assert len(handler.suggested(f"limit={limit}")) == count


def test_a_private_page_gets_the_same_answer_as_a_missing_one(handler):
    handler.site.pages["/art/1.html"] = 403
    handler.mine(names=("/art/1.html",))
    private, missing = (handler.get(f"/fragment?page=/art/{n}.html") for n in (1, 99))
    assert (private.text, private.headers.items()) == (missing.text, missing.headers.items())
    assert private.text != handler.get("/fragment?page=/art/2.html").text


def test_the_next_request_sees_a_new_snapshot(handler):
    assert "/art/1.html" in handler.suggested("page=/art/0.html")
    asked_at = handler.site.elapsed
    del handler.site.pages["/art/1.html"]
    handler.mine(names=("/art/1.html",))
    handler.site.elapsed = asked_at
    assert "/art/1.html" not in handler.suggested("page=/art/0.html")


def test_markup_in_a_title_stays_text(handler):
    handler.site.pages["/art/1.html"] = html("&lt;script&gt;art&lt;/script&gt;")
    handler.mine(names=("/art/1.html",))
    for target in ("/?limit=50", "/fragment?page=/art/0.html", "/search?q=script"):
        text = handler.get(target).text
        assert "&gt;art&lt;" in text and "<script>art" not in text


def test_a_click_counts_only_from_a_known_visitor_on_a_public_page(handler):
    def outcome(page, cookie):
        return handler.post(f"/click?page={page}", cookie).header("Adaptive-Outcome")

    handler.configure(suggestions={"holdout": 0})
    assert outcome("/art/1.html", COOKIE) == "click"
    assert outcome("/art/1.html", None) == outcome("/private.html", COOKIE) == ""


def test_a_missing_header_file_costs_only_the_header_and_is_reported(handler):
    handler.configure(appearance={"header": "gone.html"})
    assert "/art/" in handler.get("/?limit=50").text
    warnings = check_health(handler.settings).warnings
    assert any("appearance.header" in each and "gone.html" in each for each in warnings)
