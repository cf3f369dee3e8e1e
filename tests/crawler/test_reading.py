import tracemalloc

import pytest
from hypothesis import given
from hypothesis.strategies import lists, sampled_from

from apache_adaptive.analysis.repeated_text import keys_of, outline_of
from apache_adaptive.analysis.summary import summarise
from apache_adaptive.crawler.robots_txt import RobotsTxt
from apache_adaptive.pages.decoding import decode
from apache_adaptive.pages.extraction import read_html
from apache_adaptive.pages.robots_meta import Directives, read_directives


def test_blocks_do_not_run_together_and_inline_markup_does_not_split_words():
    content = read_html("<h1>One</h1><ul><li>t<b>w</b>o<li>three<br>four</ul>").content
    assert [line.text for line in content.lines] == ["One", "two", "three", "four"]


@pytest.mark.parametrize(
    ("name", "allowed"),
    [
        ("/a/b", False),
        ("/a/open/x", True),
        ("/x.pdf", False),
        ("/x.pdfs", True),
        ("/caf%C3%A9", False),
        ("/b", True),
    ],
)
def test_robots_txt_takes_the_longest_match_in_our_group(name, allowed):
    text = (
        "\ufeffUser-agent: other\r\nDisallow: /\r\n\r\nUSER-AGENT: x\nUser-agent: * # all\n"
        "Allow: /a/open\nDisallow: /a/\nDisallow: /*.pdf$\n"
        "Disallow: /café\nDisallow:\nCrawl-delay: 99"
    )
    assert RobotsTxt(text).allows(name) == allowed and RobotsTxt(text).delay == 10


@pytest.mark.parametrize(
    ("title", "charset"),
    [("朱镕基".encode("gbk"), "gb2312"), (b"a\x81b", "windows-1252"), (b"caf\xe9", "utf-8")],
)
def test_stray_bytes_and_old_markup_hide_neither_noindex_nor_links(title, charset):
    rest = b'<meta name=robots content=noindex>%s<a href="/next">x</a>' % (b"<font>" * 300)
    document = read_html(decode(b"<title>%s</title>%s" % (title, rest), charset))
    assert document.directives == Directives.NOINDEX and document.links == ("/next",)


def test_refresh_for_browsers_without_scripts_is_no_redirect():
    refresh = '<meta http-equiv="refresh" content="0; url=/plain">'
    assert read_html(refresh).refresh == "/plain"
    assert read_html(f"<head><noscript>{refresh}</noscript></head>").refresh is None


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["max-image-preview:large,noindex"], "NOINDEX"),
        (["max-image-preview: none, max-snippet:-1"], ""),
        (["MAX-SNIPPET : 0"], "NOSNIPPET"),
        (["max-snippet:05"], ""),
        (["None"], "NOINDEX NOFOLLOW"),
        (["noindex nofollow;nosnippet"], "NOINDEX NOFOLLOW NOSNIPPET"),
        (["otherbot: noindex, nofollow"], ""),
        (["otherbot/1.0: noindex"], ""),
        (["unavailable_after: 2090-01-01 T10:00, noindex"], "NOINDEX"),
        (["otherbot: nofollow", "noindex"], "NOINDEX"),
        (["nosnippet, otherbot: noindex, apache-adaptive: nofollow"], "NOSNIPPET NOFOLLOW"),
        (["unavailable_after: Fri, 25 Jun 2090 15:00:00 GMT, noindex"], "NOINDEX"),
        (["unavailable_after: 2090-06-25T15:00:00Z, noindex"], "NOINDEX"),
    ],
)
def test_directives_are_read_as_search_engines_read_them(values, expected):
    assert {each.name for each in read_directives(values)} == set(expected.split())


@pytest.mark.parametrize("label", ["utf-16", "UTF-16BE", "unicode"])
def test_a_page_that_wrongly_calls_itself_utf_16_is_still_read(label):
    page = f"<meta charset={label}><meta name=robots content=noindex>".encode()
    assert read_html(decode(page, None)).directives == Directives.NOINDEX


@pytest.mark.parametrize(
    "page",
    [
        "<div data-nosnippet><main><h1>Secret</h1><p>Secret</main></div>",
        "<main data-nosnippet><p>Secret</main>",
        "<body data-nosnippet><main><p>Secret</main>",
        "<html data-nosnippet><main><p>Secret</main>",
    ],
)
def test_data_nosnippet_covers_all_that_is_inside_it(page):
    assert "Secret" not in repr(read_html(page).content)


@pytest.mark.parametrize(
    "unclosed", ["<div><h3>word ", "<div class=menu>word ", "<p><b><a href=/>word ", "<b></i>"]
)
def test_endless_nesting_takes_little_memory_and_hides_no_noindex(unclosed):
    page = "<title>Deep</title>" + unclosed * (1_000_000 // len(unclosed))
    tracemalloc.start()
    try:
        assert read_html(page).content.title == "Deep"
        assert tracemalloc.get_traced_memory()[1] < 40 * len(page)
    finally:
        tracemalloc.stop()
    assert Directives.NOINDEX in read_html(f"{page}<meta name=robots content=noindex>").directives


MARKUP = """
    <p> </p> <div> </div> <main> </main> <h1> <h2> </h2> <li> <article> </article> <aside> <nav>
    </nav> </a> <table><td> <br> <body> </html> <time> <frameset> <button> word 2026-13-45 é \0
"""
PIECES = [*MARKUP.split(), "<a href=/x>", "<a href=#y>", "<div class=menu>", "<img src=a.jpg>", " "]


@given(lists(sampled_from(PIECES), max_size=60))
def test_any_markup_gives_tidy_lines_and_a_summary(pieces):
    content = read_html("".join(pieces)).content
    for line in content.lines:
        assert line.text == " ".join(line.text.split()) != ""
        assert 0 <= line.leading_link <= len(line.text)
    keys = keys_of(content, outline_of(content))
    assert summarise(content, "Title", keys, is_home=False).lines == []
