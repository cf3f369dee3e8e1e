"""Where the widget goes, and what it moves. In Chromium, with the handler and no Apache."""

import pytest

from tests.rig import SITE, html

TEXT = "<p>" + "A line of the article. " * 40 + "</p>"
LONG = "<h1>Title</h1>" + TEXT * 12
END = "<p id=end>The end.</p>"
COMMENTS = f"<div id=comments><h2>Comments</h2>{TEXT * 12}</div>"
FOOTER = "<footer>Imprint</footer>"
TEASER = f"<article><h2>Teaser</h2>{TEXT}<footer>By Ann</footer></article>"
AUTOMATIC = '<script src="/adaptive/widget.js" data-auto defer></script>'

# In each, the widget belongs below #end, directly in #parent, and above the comments and footer.
LAYOUTS = {
    "article": f"<main id=parent><article>{LONG}{END}</article>{COMMENTS}</main>{FOOTER}",
    "comments in the article": f"<article id=parent>{LONG}{END}{COMMENTS}</article>{FOOTER}",
    "no structure": f"<body id=parent>{LONG}{END}Bare text<hr><address>Ann</address>",
    "floats": f"""<div id=parent>{LONG}<p id=end style="float: right; height: 200px">A figure</p>
        </div><div>en | fr</div><div id=footer><p style="float: left">Imprint</p></div>""",
    "unnamed sidebar": f"""<div class=has-sidebar style="display: flex">
        <div id=parent style="flex: 3">{LONG}{END}</div>
        <div style="flex: 1">{TEXT}</div></div>{FOOTER}""",
    "article in a row": f"""<main style="display: flex"><article id=parent>{LONG}{END}</article>
        <aside>{TEASER}</aside></main>{FOOTER}""",
    "article in a grid": f"""<body style="display: grid; grid-template: 'a b' 'c c' / 3fr 1fr">
        <article id=parent style="grid-area: a">{LONG}{END}</article>
        <nav style="grid-area: b">Menu</nav><footer style="grid-area: c">Imprint</footer>""",
    "table": f"<table><tr><td>Menu<td id=parent>{LONG}{END}<tr><td class=footer>Imprint</table>",
    "teasers": f"""<main id=parent><h1>News</h1><div id=end style="display: flex; flex-wrap: wrap">
        {TEASER * 9}</div></main>{FOOTER}""",
    "sections": f"<main id=parent><section>{LONG}</section><section>{END}</section></main>{FOOTER}",
    "hidden parts": f"""<main hidden>{LONG}</main><div id=parent>{LONG}{END}<div hidden>{TEXT}</div>
        </div><div style="position: fixed; bottom: 0">We use cookies</div>{FOOTER}""",
    "fixed height": f"""<body id=parent><main id=end style="height: 900px; overflow: hidden">{LONG}
        {TEXT * 9}</main>{FOOTER}""",
    "footnotes": f"""<main id=parent>{LONG}<p>Footnotes</p>
        <aside id=end class=footnote-list><aside role=note>Note</aside></aside></main>{FOOTER}""",
    "footer in a wrapper": f"<h1>Title</h1><div id=parent>{TEXT * 12}{END}{FOOTER}</div>",
}
# Much quicker than loading a page for each.
PLACE_IN_ANOTHER_BODY = """async (widget, html) => {
  document.body = new DOMParser().parseFromString(`<!doctype html>${html}`, "text/html").body;
  (await import("/adaptive/placement.js")).placeAfterArticle(widget);
}"""
FAULTS = """() => {
  const widget = document.querySelector(".adaptive-widget");
  const box = widget.getBoundingClientRect();
  const rest = "#comments, #footer, .footer, address, footer:not(article *)";
  const checks = {
    "in its parent": widget.parentNode.id === "parent",
    "below the end": box.top >= document.querySelector("#end").getBoundingClientRect().bottom,
    "above the rest": box.bottom <= document.querySelector(rest).getBoundingClientRect().top,
    "within the window": document.documentElement.scrollWidth <= innerWidth,
  };
  return Object.keys(checks).filter((name) => !checks[name]);
}"""
WATCH_SHIFTS = """
  window.shift = 0;
  new PerformanceObserver((list) => list.getEntries().forEach((entry) => (shift += entry.value)))
    .observe({ type: "layout-shift" });
"""
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="1600"/>'


class Site:
    """Serves one page to the tab. Requests for what is in `held` wait until they are released."""

    def __init__(self, handler, tab):
        self._handler, self._tab = handler, tab
        tab.add_init_script(WATCH_SHIFTS)
        tab.route("**/*", self._route)

    def open(self, body, held=(), script=AUTOMATIC):
        self._page, self._held, self._waiting = f"<!doctype html>{body}{script}", set(held), []
        # With the same URL as before, it would count as a reload.
        self._tab.goto(
            f"http://{SITE}/0.html?utm_source={len(body)}", wait_until="domcontentloaded"
        )
        if held:
            self.shift()

    def release(self, name):
        while not any(name in route.request.url for route in self._waiting):
            self.shift()
        self._held.remove(name)
        waiting, self._waiting = self._waiting, []
        for route in waiting:
            self._route(route)

    def shift(self):
        """The Layout Instability API's total, once the page has been painted."""
        self._tab.wait_for_timeout(80)
        self._tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return self._tab.evaluate("shift")

    def _route(self, route):
        url = route.request.url
        if any(name in url for name in self._held):
            self._waiting.append(route)
        elif "/adaptive/" in url:
            reply = self._handler.get(url.partition("/adaptive")[2])
            route.fulfill(body=reply.text, content_type=reply.header("Content-Type"))
        elif url.endswith("/1.jpg"):
            route.fulfill(status=404)
        elif url.endswith(".jpg"):
            route.fulfill(body=PICTURE, content_type="image/svg+xml")
        else:
            route.fulfill(body=self._page, content_type="text/html")


@pytest.fixture
def site(crawled, tab):
    pages = {
        f"/{n}.html": html(f"Page {n}", head=f'<meta property="og:image" content="/{n}.jpg">')
        for n in range(5)
    }
    tab.set_default_timeout(5000)
    return Site(crawled(pages), tab)


def test_the_widget_follows_the_article_in_any_layout(site, tab):
    site.open(LAYOUTS["article"])
    widget = tab.wait_for_selector(".adaptive-widget")
    faults = {}
    for name, body in LAYOUTS.items():
        widget.evaluate(PLACE_IN_ANOTHER_BODY, body)
        faults[name] = tab.evaluate(FAULTS)
    assert faults == {name: [] for name in LAYOUTS}


def test_nothing_moves_when_the_style_and_the_pictures_come_late_or_never(site, tab):
    own_tag = '<script src="/adaptive/widget.js" data-layout="cards" defer></script>'
    site.open("<h1>Title</h1>", held=["style.css", ".jpg"], script=own_tag)
    assert tab.locator(".adaptive-widget").count() == 0
    site.release("style.css")
    size = tab.locator(".adaptive-widget").bounding_box()
    site.release(".jpg")
    tab.wait_for_function("[...document.images].every((each) => each.complete)")
    assert tab.locator("img").count() == 4
    assert site.shift() == 0 and tab.locator(".adaptive-widget").bounding_box() == size


def test_the_widget_does_not_push_what_is_being_read(site, tab):
    site.open(LAYOUTS["article"], held=["fragment"])
    tab.evaluate("end.scrollIntoView()")
    site.release("fragment")
    tab.wait_for_selector("#comments + .adaptive-widget")
    assert site.shift() == 0

    site.open(f"<main id=parent>{LONG}{END}</main>{FOOTER}", held=["fragment"])
    tab.evaluate("end.scrollIntoView()")
    site.release("fragment")
    tab.wait_for_function("document.querySelector('link')?.sheet")
    assert site.shift() == 0 and tab.locator(".adaptive-widget").count() == 0
    tab.evaluate("scrollTo(0, 0)")
    tab.wait_for_selector(".adaptive-widget")
    assert site.shift() == 0 and tab.evaluate(FAULTS) == []
