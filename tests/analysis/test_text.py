"""What counts as a page's own text, title and snippet."""

import pytest

from apache_adaptive.store import event_kinds
from tests.analysis.blog import WORDS, link, opening, page, post, posts

PROSE = "The first real paragraph says what this page is about."
NOTICE = "<div><p>Our office is closed on Mondays, and on the first Friday of each month.</p></div>"


@pytest.mark.parametrize(
    "body",
    [
        f"<nav><p>A long menu sentence that is not the page at all.</p></nav><p>{PROSE}</p>",
        f"<div id=sidebar>A menu</div><div class='x nav-open'><p>{PROSE}</div>",
        f"<p><a href=/>Home of the site</a> | <a href=/a>About the site</a></p><p>{PROSE}</p>",
        f"<p>A cookie banner that comes before all.</p><main><h1>Title</h1>{PROSE}</main>",
        f"<script>var a = 'a string in a script, not text'</script><p hidden>Secret</p>{PROSE}",
        f"<p>Posted on 3 March 2026 by the editor, in News.</p><p>{PROSE}</p>",
        f"<p>By Editor | 12 comments | 5 minutes to read</p><p>{PROSE}</p>",
        f"<div class=deprecated><p>Deprecated since version 3.4: use another.</p></div><p>{PROSE}",
        f"<meta name=description content='trains, cheap travel, tickets, rail'><p>{PROSE}</p>",
        f"<p>A title — {PROSE}</p>",
        f"<meta name=description content='A title.'><p>{PROSE}</p>",
    ],
)
def test_the_snippet_comes_from_the_main_text(crawled, body):
    facts = crawled({"/a": f"<title> A\n title </title>{body}"}).explain("/a")
    assert (facts["Title"], facts["Snippet"]) == ("A title", PROSE)


@pytest.mark.parametrize(
    "body",
    [
        "<main><p>Text</p><aside>needle</aside></main>",
        "<main><p>Text</p></main><div>needle</div>",
        "<main><p>Text</p></main><main hidden><p>needle</p></main>",
        "<p>Text</p><details><summary>More</summary>needle</details>",
        "<p>Text</p><h3><button aria-expanded=false>needle</button></h3>",
        "<p>Text</p><div role=tabpanel aria-hidden=true>needle</div>",
        "<article><p>Text</p><footer>1. needle</footer></article>",
        "<p>What we serve at noon.</p><div id=menu><p>Soup</p><p>needle</p></div>",
        "<form><p>Text</p><p>needle</p></form>",
        "<meta charset=utf-8><main><p>needle</p></main>",
        "<meta charset=utf-8><site-page><section>needle</section></site-page>",
    ],
)
def test_all_that_a_page_says_is_found(crawled, body):
    assert crawled({"/a": f"<!doctype html><title>A</title>{body}"}).found("needle") == ["/a"]


def test_what_repeats_across_the_site_is_not_found(crawled):
    description = "<meta name=description content='The finest outings anywhere.'>"
    pages = {
        path: text.replace("</title>", f" | Wanderlust</title>{description}").replace(
            "</body>", f"<footer>Rendered in {len(path)} ms</footer></body>"
        )
        for path, text in posts(NOTICE).items()
    }
    site = crawled(pages)
    assert not any(map(site.found, ["mondays", "finest", "wanderlust", "rendered"]))
    assert site.explain("/tram/")["Snippet"].startswith(opening("tram"))


def test_a_line_that_is_all_that_its_pages_say_is_found_unless_others_have_it_too(crawled):
    stubs = {f"/{number}": page(f"Room {number}", NOTICE) for number in range(4)}
    assert len(crawled(stubs).found("mondays")) == 4
    assert crawled(stubs | posts(NOTICE)).found("mondays") == []


def test_each_language_and_folder_has_boilerplate_of_its_own(crawled):
    others = {f"/{n}": page(f"Page {n}", f"<h1>Page {n}</h1><p>Number {n}.</p>") for n in range(30)}
    french = {path: text.replace("lang=en", "lang=fr") for path, text in posts(NOTICE).items()}
    shop = {f"/shop{path}": text for path, text in posts("<p>Free postage.</p>").items()}
    others["/terms"] = page("Terms", f"{NOTICE}<p>Free postage.</p>")
    for pages, word in ((french, "mondays"), (shop, "postage")):
        assert crawled(others | pages).found(word) == ["/terms"]


def test_a_line_that_stops_being_boilerplate_is_found_again(crawled):
    assert crawled(posts(NOTICE)).found("mondays") == []
    assert crawled(posts() | {"/tram/": post("tram", NOTICE)}).found("mondays") == ["/tram/"]


def test_a_withdrawn_notice_does_not_become_the_text_of_pages_not_yet_fetched(crawled):
    site = crawled(posts(NOTICE))
    site.site.pages |= posts()
    site.site.wait(100)
    site.site.log(event_kinds.VIEW, "/")
    assert site.mine(names=list(posts())[:5]).found("mondays") == []


@pytest.mark.parametrize(
    ("title", "header"),
    [
        ("Wanderlust", ""),
        ("Wanderlust", "<h1>Wanderlust</h1>"),
        ("", ""),
        ("trips:{word} [Wanderlust]", "<header><h1><a href=/>Wanderlust</a></h1></header>"),
        ("By {word} – Wanderlust", ""),
    ],
)
def test_the_title_tells_the_page_apart(crawled, title, header):
    pages = {
        f"/trips/{word}": page(
            title.format(word=word), f"{header}<h2>By {word}</h2><p>{opening(word)}</p>"
        )
        for word in WORDS
    }
    assert crawled(pages).explain("/trips/tram")["Title"] == "By tram"


def test_pages_with_one_title_and_heading_are_told_apart_by_their_chapters(crawled):
    pages = {
        f"/{word}/intro": page(
            "Introduction",
            f"<h1>Introduction</h1><h2>A {word}</h2><p>{opening(word)}</p>",
            f"<link rel=up href=./ title='By {word}'>",
        )
        for word in WORDS[:3]
    }
    assert crawled(pages | posts()).explain("/canoe/intro")["Title"] == "Introduction (By canoe)"


def test_a_page_has_its_facts(crawled):
    logo = "<meta property=og:image content=/site.jpg>"
    body = f"""
        <nav aria-label=Breadcrumb><a href=/>Home</a> <a href=/canoe/>Trips</a></nav>
        <aside><time datetime=2020-01-01>Then</time><img src=/other.jpg></aside>
        <h1>By tram</h1><time datetime=2026-03-04T10:00>Today</time>
        <img src=//elsewhere.example/a.jpg><img src=dot.png width=16><img src=tram.jpg>
        <section id=route><div><h2>Route</h2></div><p>North.</p></section>
        <h2><a name=fares></a>Fares</h2><p>Low.</p>
        <p><a rel=next href=/ferry/>On</a> {link("canoe")}</p>
    """
    head = f"{logo}<meta property=article:section content=Rail>"
    pages = {path: text.replace("</head>", f"{logo}</head>") for path, text in posts().items()}
    expected = {
        "Language": "en",
        "Date": "2026-03-04",
        "Picture": "/tram/tram.jpg",
        "Breadcrumb": "Home > Trips",
        "Categories": "Rail",
        "Next page": "/ferry/",
        "Sections": "Route (#route), Fares (#fares)",
    }
    site = crawled(pages | {"/tram/": page("By tram", body, head)})
    assert site.explain("/tram/").items() >= expected.items()
    assert "Picture" not in site.explain("/canoe/")
