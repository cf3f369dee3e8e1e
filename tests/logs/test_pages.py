import pytest
from hypothesis import given
from hypothesis import strategies as st

from apache_adaptive.config import PageSettings, Site
from apache_adaptive.logs.request_lines import SAVE, RequestParser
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
        ("GET /?p=7&preview=true HTTP/1.1", "editor, login or preview"),
        ("GET /about/?preview_id=2&preview_nonce=f00 HTTP/1.1", "editor, login or preview"),
        ("GET /index.php?title=A&action=edit HTTP/1.1", "editor, login or preview"),
        ("GET /doku.php?id=a&do=revisions HTTP/1.1", "editor, login or preview"),
        ("GET /news?action=editorial&preview=0 HTTP/1.1", None),
        ("GET /wp-login.php HTTP/1.1", "editor, login or preview"),
        ("POST /form HTTP/1.1", "not a GET"),
        ("GET /reset/abc HTTP/1.1", "excluded"),
        (r"GET /Caf\xc3\xa9/menu HTTP/1.1", "excluded"),
    ],
)
def test_what_counts_as_a_page(request_line, why_skipped):
    site = Site(pages=PageSettings(exclude=("/reset/*", "/Café/")))
    parser = RequestParser(site, "/adaptive", learned={}, notes_writes=False)
    assert parser.target(request_line).why_skipped == why_skipped


@pytest.mark.parametrize(
    ("pattern", "matched", "spared"),
    [
        ("/", ["/"], ["/a", "/?p=1"]),
        ("/$", ["/"], ["/a", "/?p=1"]),
        ("/2026/07/", ["/2026/07/", "/2026/07/post/"], ["/2026/08/"]),
        ("/2026/07/$", ["/2026/07/"], ["/2026/07/post/"]),
        ("/tag/*/$", ["/tag/a/", "/tag/a/page/2/"], ["/tag/a/b.html"]),
        ("/view.php", ["/view.php", "/view.php?id=1"], ["/view.php2"]),
        ("/index.php?cat=*", ["/?cat=2"], ["/", "/?p=2"]),
    ],
)
def test_patterns_mean_the_same_in_exclude_and_hide(pattern, matched, spared):
    for key in ("exclude", "hide"):
        rules = PageRules(PageSettings(**{key: (pattern,)}), "/adaptive")
        assert [name for name in matched + spared if rules.may_show(name)] == spared


@pytest.mark.parametrize(
    ("request_line", "is_save"),
    [
        ("GET /wp-admin/post.php?post=7&action=trash&_wpnonce=1", True),
        ("GET /blog/wp-admin/edit.php?action=-1&post[]=7&action2=trash", True),
        ("GET /wp-admin/post.php?post=7&action=edit", False),
        ("POST /wp-json/wp/v2/pages/2?_locale=user", True),
        ("POST /index.php?rest_route=%2Fwp%2Fv2%2Fpages%2F2&_locale=user", True),
        ("POST /wp-json/wp/v2/pages/2/autosaves", False),
        ("POST /wp-admin/admin-ajax.php", False),
    ],
)
def test_a_save_in_wordpress_is_told_from_other_requests(request_line, is_save):
    parser = RequestParser(Site(), "/adaptive", learned={}, notes_writes=True)
    assert (parser.target(f"{request_line} HTTP/1.1") is SAVE) == is_save


@pytest.mark.parametrize(
    ("urls", "hinted"),
    [
        (["/?p=1", "/?p=2", "/?p=3", "/?page_id=9"], ["p", "page_id"]),
        ([f"/?option=com_content&view=article&id={n}" for n in range(3)], ["id", "option", "view"]),
    ],
)
def test_the_hint_names_all_of_a_cms_parameters(urls, hinted):
    parser = RequestParser(Site(), "/adaptive", learned={}, notes_writes=False)
    for url in urls:
        parser.target(f"GET {url} HTTP/1.1")
    assert parser.missed_parameters() == hinted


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
