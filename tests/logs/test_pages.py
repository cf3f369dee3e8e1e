import pytest
from hypothesis import given
from hypothesis import strategies as st

from apache_adaptive.config import PageSettings, Site
from apache_adaptive.logs.request_lines import RequestParser
from apache_adaptive.logs.user_agents import is_declared_robot
from apache_adaptive.pages.url_normalisation import PageRules

RULES = PageRules(
    PageSettings(keep_query=("id", "title"), exclude=("/reset/*", "/Café/")), "/adaptive"
)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("/a/index.html", "/a/"),
        ("/a/myindex.html", "/a/myindex.html"),
        ("//a///b/./c/../d", "/a/b/d"),
        ("/../../a/%2e%2e/b/..", "/"),
        ("/%7elab/caf%c3%a9%2Fx", "/~lab/caf%C3%A9%2Fx"),
        ("/a;JSESSIONID=1f/b;v=2", "/a/b;v=2"),
        ("HTTP://www.example.edu:80/a#top", "/a"),
        ("http://www.example.edu?id=7", "/?id=7"),
        ("/index.php?utm_source=x&title=Main+Page&id=7&token=1", "/?id=7&title=Main%20Page"),
        ('/<b>"\\', "/%3Cb%3E%22%5C"),
        ("*", None),
    ],
)
def test_names(target, name):
    assert RULES.name(target) == name


@given(st.text(st.sampled_from("/\\.%2eEfF5c;=?&#aid \t\xe9"), max_size=25))
def test_a_name_is_its_own_name_and_never_leaves_the_site(tail):
    name = RULES.name(f"/{tail}")
    assert RULES.name(name) == name
    assert name.isascii() and name[1:2] != "/" and not set(name) & set('\\ \t"<>#')


@pytest.mark.parametrize(
    ("request_line", "why_skipped"),
    [
        ("GET /paper.pdf HTTP/1.1", None),
        ("GET /python-3.11", None),
        ("GET /api/reference.html HTTP/1.1", None),
        ("GET /adaptive-optics/ HTTP/2.0", None),
        ("GET /logo.PNG?v=2 HTTP/1.1", "asset"),
        ("GET /sitemap.xml HTTP/1.1", "feed or API"),
        ("GET /wp-json/wp/v2/posts HTTP/1.1", "feed or API"),
        ("GET /blog/feed/ HTTP/1.1", "likely feed or API"),
        ("GET /?feed=rss2 HTTP/1.1", "likely feed or API"),
        ("GET /api/v1/users HTTP/1.1", "likely feed or API"),
        ("GET /adaptive/search?q=x HTTP/1.1", "own endpoint"),
        ("POST /form HTTP/1.1", "not a GET"),
        ("GET /reset/abc HTTP/1.1", "excluded"),
        (r"GET /Caf\xc3\xa9/menu HTTP/1.1", "excluded"),
    ],
)
def test_what_counts_as_a_page(request_line, why_skipped):
    site = Site(pages=PageSettings(exclude=("/reset/*", "/Café/")))
    assert RequestParser(site, "/adaptive").target(request_line).why_skipped == why_skipped


WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0"


@pytest.mark.parametrize(
    ("agent", "is_robot"),
    [
        (f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {WEBKIT} Safari/537.36 Edg/126.0", False),
        (f"Mozilla/5.0 (Linux; Android 9; CUBOT X19) {WEBKIT} Mobile Safari/537.36", False),
        (
            f"Mozilla/5.0 (Linux; Android 14; wv) {WEBKIT} Mobile Safari/537.36 ReceiptScanner/2",
            False,
        ),
        (
            "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 5.1; Trident/4.0; .NET CLR 2.0.50727)",
            False,
        ),
        ("Lynx/2.9.0 libwww-FM/2.14", False),
        ("Mozilla/5.0 (compatible; Unheardof/1.0)", True),
        (
            f"Mozilla/5.0 (X11; Linux x86_64) {WEBKIT} Safari/537.36 (+https://example.org/about)",
            True,
        ),
        (f"Mozilla/5.0 (X11; Linux x86_64) {WEBKIT} Safari/537.36 UptimeWatch/3", True),
        ("curl/8.1", True),
        ("apache-adaptive/0.1.0", True),
    ],
)
def test_declared_robots(agent, is_robot):
    assert is_declared_robot(agent) == is_robot
