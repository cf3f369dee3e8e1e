"""The site's own header, footer and templates."""

import lxml.html
import pytest

from tests.rig import SITE, html
from tests.web.handler import COOKIE

PAGES = ("/", "/search?q=art")


def frame(handler, **parts):
    for name, content in parts.items():
        (handler.folder / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    handler.configure(appearance={name: name for name in parts})


def tree(handler, target, cookie=None):
    return lxml.html.document_fromstring(handler.get(target, cookie).text)


def test_header_and_footer_may_be_in_any_encoding(handler):
    header, footer = "<header>Bücherei Köln</header>", "<footer>© Université de Genève</footer>"
    for encoding in ("latin-1", "utf-8", "utf-8-sig", "utf-16"):
        frame(handler, header=header.encode(encoding), footer=footer.encode(encoding))
        text = handler.get("/").text
        assert header in text and footer in text, encoding
    frame(handler, header='<meta charset="iso-8859-2">Łódź'.encode("iso-8859-2"))
    assert "Łódź" in handler.get("/").text


def test_relative_urls_lead_where_they_would_from_the_home_page(handler):
    header = """
        <LINK rel=stylesheet href=~css/site.css><a href='~a.html?b=1&amp;c=2#d' title="a.html">
        <img src="~logo.png" srcset="~logo.png 1x, ~big/a,b.png 2x" alt="src=x">
        <form action="~find"><video poster="~still.jpg"></video></form>
        <p style="background: url('~sky.png')">url(text)</p>
        <style>@import "~more.css"; p { background: url( ~sky.png ) }</style>
        <script src="~menu.js">let a = '<a href="as-it-is">'</script><!-- <a href="as-it-is"> -->
        <a href="#top"><a href="?lang=de"><a href=""><a href="/art/"><a href="//other.example/">
        <a href="mailto:ann"><a href="http://[broken"><img srcset="data:image/png;base64,AA 1x">
    """
    relative, absolute = header.replace("~", ""), header.replace("~", "/")
    frame(handler, header=relative, footer='<a href="../legal.html">')
    for target in PAGES:
        text = handler.get(target).text
        assert absolute.strip() in text and '<a href="/legal.html">' in text


def test_a_base_in_the_header_applies_to_the_footer_and_not_to_our_links(handler):
    frame(handler, header='<html><base href="en/"><a href="a.html">', footer='<a href="b.html">')
    links = tree(handler, "/search?q=about").xpath("//@href")
    assert {"/en/", "/en/a.html", "/en/b.html", "/adaptive/search?q=about&page=2"} <= set(links)


def test_the_tab_names_the_page(handler):
    endings = {
        "<html><head>\n<TITLE lang=en>\nArt &amp; Law\n</TITLE></head><body>": " – Art & Law",
        "<html><head><title></title></head><body>": "",
        "<html><head></head><body>": "",
        "<html><body><svg><title>Logo</title></svg><!-- <title>Old</title> -->": "",
        "<!-- Goes after <body> --><![ x ]><header>Art</header>": "",
        "<title>Art</title><header>Art</header>": " – Art",
    }
    handler.browse(COOKIE, "/art/0.html")
    for header, ending in endings.items():
        frame(handler, header=header)
        for target, name in {"/": "Pages for you", "/search?q=<b>": "<b> – Search"}.items():
            titles = tree(handler, target, COOKIE).xpath("//title[not(ancestor::svg)]/text()")
            assert titles == [name + ending], header


def show(tab, handler, target):
    """In Chromium, which gets its answers from the handler and not from Apache."""

    def answer(route):
        reply = handler.get(route.request.url.partition("/adaptive")[2], COOKIE)
        route.fulfill(body=reply.text, content_type=reply.header("Content-Type"))

    tab.route("**/*", answer)
    tab.goto(f"http://{SITE}/adaptive{target}")
    tab.unroute("**/*")


def test_only_a_page_that_is_all_ours_turns_dark(handler, tab):
    def colours():
        style = tab.evaluate("({...getComputedStyle(document.documentElement)})")
        return style["color"], style["backgroundColor"]

    tab.emulate_media(color_scheme="dark")
    show(tab, handler, "/")
    assert colours() == ("rgb(228, 232, 236)", "rgb(20, 24, 28)")
    for part, target in zip(("header", "footer"), PAGES, strict=True):
        frame(handler, **{part: '<p style="background: #eee">Art and Law</p>'})
        show(tab, handler, target)
        assert colours() == ("rgb(0, 0, 0)", "rgba(0, 0, 0, 0)")


def test_long_labels_fit_a_narrow_screen(handler, tab):
    label = "Meine Besuche auf dieser Website nicht mehr aufzeichnen " + "Datenschutz" * 5
    handler.configure(appearance={"words": dict.fromkeys(["search", "forget", "opt_out"], label)})
    tab.set_viewport_size({"width": 320, "height": 600})
    for target in PAGES:
        show(tab, handler, target)
        assert tab.evaluate("document.documentElement.scrollWidth") == 320
        assert tab.get_by_role("searchbox").bounding_box()["width"] > 100


@pytest.fixture
def illustrated(crawled):
    """Of its four pages, the first two have a picture and a date."""
    pages = {f"/{name}.html": html(name) for name in ("kiln", "loom", "oars", "plough")}
    for name in ("kiln", "loom"):
        head = (
            f'<meta property="og:image" content="/{name}.jpg"><meta name=date content=2026-07-04>'
        )
        pages[f"/{name}.html"] = html(name, head=head)
    return crawled(pages)


def pictures(handler, target):
    return sorted(tree(handler, target).xpath("//a/img[@width][@height]/@src"))


def test_the_widget_has_cards_where_enough_pages_have_pictures(illustrated):
    both = ["/kiln.jpg", "/loom.jpg"]
    assert pictures(illustrated, "/") == both
    assert pictures(illustrated, "/fragment?page=/oars.html") == both
    assert pictures(illustrated, "/fragment?page=/oars.html&layout=other") == both
    assert pictures(illustrated, "/fragment?page=/oars.html&layout=list") == []
    assert pictures(illustrated, "/fragment?page=/kiln.html") == []
    assert pictures(illustrated, "/fragment?page=/kiln.html&layout=cards") == ["/loom.jpg"]
    assert illustrated.get("/fragment?limit=0&layout=cards").text.strip() == ""


def test_dates_are_in_the_sites_words(illustrated):
    german = {"date": "{day}. {month} {year}", "months": "1,2,3,4,5,6, Juli,8,9,10,11,12"}
    for appearance, expected in [
        ({}, "4 July 2026"),
        ({"language": "de"}, "2026-07-04"),
        ({"language": "de", "words": german}, "4. Juli 2026"),
        ({"words": {"months": "Jan, Feb"}}, "2026-07-04"),
    ]:
        illustrated.configure(appearance=appearance)
        for target in ("/", "/fragment?layout=cards"):
            assert tree(illustrated, target).xpath("//time/text()") == [expected] * 2


def test_templates_that_know_nothing_of_cards_still_shape_the_widget(illustrated):
    own = {"item.html": "<li>Ours</li>", "fragment.html": "<ol>{{ items }}</ol>"}
    for name, template in own.items():
        folder = illustrated.folder / name.removesuffix(".html")
        folder.mkdir()
        (folder / name).write_text(template)
        illustrated.configure(appearance={"templates": folder.name})
        text = illustrated.get("/fragment?page=/oars.html").text
        assert template[:4] in text and text.count("<li>") == 3 and "<img" not in text
