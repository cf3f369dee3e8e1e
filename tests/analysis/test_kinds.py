"""Articles and listings, told apart with no help from a CMS."""

import pytest

from tests.analysis.blog import WORDS, ending, link, opening, page, post, posts

ENTRIES = {
    "articles": lambda word: f"<article><h2>{link(word)}</h2><p>A {word} story.</p></article>",
    "flat": lambda word: f"<h2>{link(word)}</h2><p>{opening(word)[:60]}…</p>",
    "items": lambda word: f"<li>{link(word)} – {opening(word)}</li>",
    "bylines": lambda word: (
        f"<div><p>{link(word)}</p><p><a href=/>Editor</a></p><p>{opening(word)}</p></div>"
    ),
    "whole posts": lambda word: f"<h2>{link(word)}</h2><p>{opening(word)}</p><p>{ending(word)}</p>",
}


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("entry", ENTRIES)
def test_an_archive_is_known_by_its_title_alone(crawled, entry, count):
    entries = "".join(map(ENTRIES[entry], WORDS[:count]))
    site = crawled(posts() | {"/list/": page("Outings", f"<h1>Outings</h1>{entries}")})
    assert site.explain("/list/")["Kind"].endswith("because it is made of excerpts of other pages")
    assert site.found("zeppelin") == ["/zeppelin/"] and site.found("outings") == ["/list/"]
    assert set(site.suggested()) == set(posts())


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_deleted_post_is_not_found_through_an_archive_that_still_has_it(crawled, entry):
    pages = posts() | {"/list/": page("Outings", "".join(map(ENTRIES[entry], WORDS)))}
    crawled(pages)
    site = crawled(pages | {"/zeppelin/": 404}).mine()
    assert site.found("zeppelin") == []


def test_an_archive_comes_after_the_articles_and_only_if_asked_for_by_name(crawled):
    entries = "".join(map(ENTRIES["flat"], WORDS))
    titles = {"/tag/": "Tag: Journey", "/other/": "Every journey so far"}
    site = crawled(posts() | {path: page(title, entries) for path, title in titles.items()})
    assert site.found("journey")[len(WORDS) :] == ["/tag/"]


def test_a_list_of_links_keeps_its_own_text_but_is_not_suggested(crawled):
    links = "".join(f"<li>{link(word)}</li>" for word in WORDS)
    site = crawled(
        posts() | {"/list/": page("Contents", f"<p>Pick a vehicle.</p><p>Table</p>{links}")}
    )
    assert site.explain("/list/")["Kind"].endswith("because it is made of links to other pages")
    assert site.explain("/list/")["Snippet"] == "Pick a vehicle."
    assert site.found("vehicle") == ["/list/"] and site.found("tram") == ["/tram/"]
    assert set(site.suggested()) == set(posts())


def test_a_post_stays_an_article_beside_teasers_and_under_a_link_to_itself(crawled):
    teasers = "".join(map(ENTRIES["articles"], WORDS[1:4]))
    permalink = f"<article><h2>{link('canoe')}</h2><p>{opening('canoe')}</p></article>"
    pages = {"/zeppelin/": post("zeppelin", teasers), "/canoe/": page("By canoe", permalink)}
    site = crawled(posts() | pages)
    assert {site.explain(path)["Kind"].split(",")[0] for path in pages} == {"article"}
    assert site.found("canoe") == ["/canoe/"] and site.found("story") == []


def test_a_listing_can_be_pinned(crawled):
    site = crawled(posts())
    site.configure(suggestions={"pin": ["/"]})
    assert site.suggested()[0] == "/"


@pytest.mark.parametrize("key", ["hide", "exclude"])
def test_without_its_home_page_the_rest_of_the_site_is_shown(crawled, key):
    site = crawled({})
    site.configure(pages={key: ["/"]})
    assert crawled(posts()).site.shown() == set(posts())
    assert f"pages.{key} matches it" in site.explain("/")[""]


def test_a_hidden_page_goes_at_once_and_its_links_are_still_followed(crawled):
    pages = {"/": page("Home", "<a href=/2026/>Year</a>"), "/2026/post/": post("tram")}
    site = crawled(pages | {"/2026/": page("Year", "<a href=post/>Post</a>")})
    site.configure(pages={"hide": ["/2026/$"]})
    assert site.site.shown() == site.mine().site.shown() == {"/", "/2026/post/"}


@pytest.mark.parametrize(
    "href", ["/2026/tram.html", "tram.html", "//site.example/2026/tram.html#a"]
)
def test_a_heading_that_links_to_its_own_page_makes_no_teaser(crawled, href):
    body = f"<article><h2><a href='{href}'>By tram</a></h2><p>{opening('tram')}</p></article>"
    assert crawled({"/2026/tram.html": page("A blog", body)}).found("journey") == [
        "/2026/tram.html"
    ]
