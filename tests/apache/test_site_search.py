"""The search page on real Apache."""

import json
import re
from urllib.parse import quote

import pytest
from lxml import etree
from playwright.sync_api import expect

from tests.logs_by_hand import eventually, visits
from tests.rig import Rig, html, serve_manuals

pytestmark = pytest.mark.xdist_group("search")


def found(visitor, query):
    return [
        each["url"]
        for each in json.loads(visitor.get(f"/adaptive/search.json?q={quote(query)}").text)[
            "results"
        ]
    ]


@pytest.fixture(scope="module")
def manuals(runtime):
    rig = serve_manuals(Rig(runtime))
    try:
        rig.settings["crawl"] = {"budget": "10m"}
        rig.start().mine()
        yield rig
    finally:
        rig.close()


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("socket", "/python/library/socket.html"),
        ("format", "/python/library/string.html"),
        ("proxy", "/manual/en/mod/mod_proxy.html"),
        ("cache", "/manual/en/mod/mod_cache.html"),
    ],
)
def test_manuals_give_the_right_pages_first(manuals, query, page):
    assert page in found(manuals.visitor(), query)[:5]


@pytest.mark.parametrize(
    "query",
    [
        "",
        " ",
        '"',
        '"open',
        "a OR",
        "NEAR(a b)",
        "title:*",
        "-x ^y",
        "c++",
        "<b>x</b>",
        "\0",
        "%",
        "東",
    ],
)
def test_odd_queries_get_a_sensible_page(manuals, query):
    reply = manuals.visitor().get(f"/adaptive/search?q={quote(query)}&page=999&group=%ff")
    assert reply.status == 200 and 'type="search"' in reply.text and "<b>" not in reply.text


def test_very_long_query_is_refused_plainly(manuals):
    reply = manuals.visitor().get("/adaptive/search?q=" + "word+" * 1000)
    assert reply.status == 400 and "too long" in reply.text


@pytest.mark.parametrize("width", [1200, 375])
def test_choosing_a_group_filters_the_list(manuals, tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(f"{manuals.url}/adaptive/search")
    tab.get_by_role("searchbox").fill("proxy")
    tab.keyboard.press("Enter")
    group = tab.locator(".adaptive-groups a", has_text="mod_proxy").first
    count = int(group.locator(".adaptive-count").inner_text())
    group.click()
    expect(tab.locator(".adaptive-results h2")).to_have_text(f"Results for “proxy”: {count}")
    tab.get_by_role("link", name="Next", exact=True).click()
    expect(tab.locator(".adaptive-results li")).to_have_count(min(10, count - 10))
    assert "group=mod_proxy" in tab.url
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_opensearch_description_points_at_the_page(manuals):
    root = etree.fromstring(manuals.visitor().get("/adaptive/opensearch.xml").text.encode())
    assert root.find("{*}Url").get("template").endswith("/adaptive/search?q={searchTerms}")


def test_matching_and_highlighting(rig):
    filler = "Nothing of note is said in this opening sentence. " * 9
    texts = {
        "cafe": f"{filler}</p><p>Un CAFÉ crème à Paris.",
        "tokyo": "私は東京に住んでいます。",
        "red": "The red fox jumped over two dogs.",
        "fox": "A fox that is not red.",
        "a/twin": "Identical wording, north.",
        "b/twin": "Identical wording, south.",
    }
    rig.write({f"{name}.html": html("Page", text) for name, text in texts.items()})
    rig.write({"index.html": html("Home", links=[f"/{name}.html" for name in texts])})
    rig.start().cli("import", "-", input=visits([["/b/twin.html"]] * 3))
    rig.mine()
    visitor = rig.visitor()
    assert found(visitor, "Creme") == ["/cafe.html"]
    assert found(visitor, "東京") == found(visitor, "住") == ["/tokyo.html"]
    assert found(visitor, '"red fox"') == found(visitor, "jumping dog") == ["/red.html"]
    assert found(visitor, "identical") == ["/b/twin.html", "/a/twin.html"]  # By popularity.
    assert "Un <mark>CAFÉ</mark> crème" in visitor.get("/adaptive/search?q=cafe").text
    assert "私は<mark>東京</mark>に" in visitor.get("/adaptive/search?q=" + quote("東京")).text


def test_page_that_becomes_private_leaves_the_results(rig):
    rig.write(
        {
            "index.html": html("Home", links=["/a/x.html"]),
            "a/x.html": html("X", "A confidential memo."),
        }
    )
    rig.start().watch()
    eventually(lambda: found(rig.visitor(), "confidential"))
    rig.write({"a/.htaccess": "Require all denied"}).visitor().get("/a/x.html")
    eventually(lambda: not found(rig.visitor(), "confidential"))
    assert not re.search("memo|x.html</", rig.visitor().get("/adaptive/search?q=confidential").text)
