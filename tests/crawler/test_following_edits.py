"""Feeds, sitemaps and sweeps, and the faults of a site with too few pages."""

import gzip

import pytest

from apache_adaptive.store import event_kinds
from tests.crawler.simulated_site import HOUR
from tests.rig import html

pytestmark = pytest.mark.slow

ORIGIN = "http://site.example"
LISTS = {
    "sitemap": "<urlset>{}</urlset>|<url><loc>\n {url} </loc><lastmod>{stamp}</lastmod></url>",
    "RSS": "<rss><channel>{}</channel></rss>|"
    "<item><link>{url}</link><pubDate>{stamp}</pubDate></item>",
    "Atom": "<feed xmlns='urn:a'>{}</feed>|"
    "<entry><link href='{url}'/><updated>{stamp}</updated></entry>",
}
FEED_LINK = "<link rel=alternate type=application/rss+xml href=/feed.xml>"


def listing(form, stamps):
    whole, item = LISTS[form].split("|")
    return whole.format("".join(item.format(url=ORIGIN + p, stamp=s) for p, s in stamps.items()))


def numbered(count):
    return [f"/{number}" for number in range(count)]


def fetched(site):
    return [target for _, target in site.fetches if target != "/robots.txt"]


@pytest.mark.parametrize(
    "body",
    [
        *(listing(form, {"/a": 1, "/b": 1}) for form in LISTS),
        f"\ufeff{ORIGIN}/a\r\n\r\n{ORIGIN}/b \r\n",
        gzip.compress(f"{ORIGIN}/a\n{ORIGIN}/b".encode()),
    ],
    ids=[*LISTS, "text", "gzipped text"],
)
def test_every_form_of_sitemap_is_read_through_an_index_with_whitespace(site, body):
    index = f"<sitemapindex><sitemap><loc>\n  {ORIGIN}/map\n  </loc></sitemap></sitemapindex>"
    site.link_from_home().pages |= {"/a": html("A"), "/b": html("B")}
    site.pages |= {"/sitemap.xml": index, "/map": body}
    site.by_hand()
    assert site.shown() == {"/", "/a", "/b"}


@pytest.mark.parametrize("form", LISTS)
def test_after_an_edit_what_a_list_shows_to_have_changed_is_fetched_first(site, form):
    place = "/sitemap.xml" if form == "sitemap" else "/feed.xml"
    stamps = dict.fromkeys(numbered(100), 1)
    site.pages = {path: html(path) for path in [*stamps, "/new"]}
    site.pages |= {"/": html("Home", head=FEED_LINK), place: listing(form, stamps)}
    site.serve(100).fetches.clear()
    del stamps["/70"]
    site.pages |= {"/70": 404, place: listing(form, {"/new": 1} | stamps | {"/90": 2})}
    site.log(event_kinds.EDIT, "/")
    assert "/new" in site.serve(15).shown() and "/70" not in site.shown()
    assert {"/new", "/70", "/90"} <= set(fetched(site)[:10])


def test_an_edit_that_no_list_shows_is_found(site):
    site.link_from_home(*numbered(60)).serve(100).pages["/40"] = 403
    site.log(event_kinds.EDIT, "/")
    assert "/40" not in site.serve(15).shown()


def test_form_spam_has_the_articles_fetched_only_a_few_times(site):
    site.link_from_home(*numbered(10)).serve(100).fetches.clear()
    for _ in range(100):
        site.log(event_kinds.EDIT, "/")
        site.serve(30, tick=5)
    assert fetched(site).count("/5") == 5 and fetched(site).count("/") <= 51
    site.pages["/5"] = 403
    site.log(event_kinds.SAVE, "/")
    assert "/5" not in site.serve(15).shown()


def test_a_page_that_has_lost_its_link_is_not_kept_by_an_old_feed(site):
    for paths in (["/a", "/b"], ["/a"]):
        site.link_from_home(*paths).pages["/"] = html("Home", links=paths, head=FEED_LINK)
        site.pages["/feed.xml"] = listing("RSS", dict.fromkeys(paths, 1))
        assert site.serve(1.1 * HOUR, tick=20).shown() == {"/", *paths}


def test_a_feed_adds_no_requests_while_nobody_edits(site):
    """The home page, ten others, and a look for sitemap.xml would be twelve an hour."""
    stamps = dict.fromkeys(numbered(10), 1)
    site.link_from_home(*stamps).pages["/feed.xml"] = listing("RSS", stamps)
    site.pages["/"] = html("Home", links=stamps, head=FEED_LINK)
    site.serve(100).fetches.clear()
    site.serve(25 * HOUR, tick=300)
    assert fetched(site).count("/feed.xml") == 1
    assert len(fetched(site)) <= 12 * fetched(site).count("/")


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ({}, "the home page has no link that the crawl may follow"),
        ({"/a": 403, "/b": 403}, "/a is not shown, as it is refused"),
        ({"/a": html("A", head="<meta name=robots content=noindex>")}, "it is marked noindex"),
    ],
)
def test_a_site_with_one_public_page_is_a_fault_with_a_cause(site, others, cause):
    site.link_from_home(*others).pages |= others
    site.by_hand()
    assert "only one page is public" in site.warnings() and cause in site.warnings()


def test_a_site_that_is_all_noindex_is_a_fault_too(site):
    site.pages["/"] = html("Home", head="<meta name=robots content='noindex, nofollow'>")
    site.by_hand()
    assert "no page is public: the home page is marked noindex" in site.warnings()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (dict.fromkeys(numbered(15), 403), "it is refused"),
        ({"/": html("Home", links=["/0"])}, "no link that the crawl may follow leads to it"),
        ({"/robots.txt": "User-agent: *\nDisallow: /1\nDisallow: /2"}, "robots.txt disallows it"),
        ({"/": 403}, "the home page is refused"),
    ],
)
def test_a_sudden_loss_of_most_pages_is_a_fault_until_it_is_accepted(site, change, cause):
    site.link_from_home(*numbered(20)).by_hand()
    site.pages |= change
    for _ in range(2):
        site.by_hand()
        assert "have fallen from 21 to" in site.warnings() and cause in site.warnings()
    site.by_hand(full=True)
    assert not site.warnings()


def test_what_the_operator_excludes_is_no_loss(site):
    site.link_from_home(*numbered(20)).by_hand()
    site.configure("pages", exclude=("/1*", "/2*"))
    site.by_hand()
    assert len(site.shown()) == 9 and not site.warnings()


def dokuwiki_page(name, robots):
    head = f"""<meta name=generator content=DokuWiki><meta name=robots content={robots}>
        <link rel=canonical href={name}><link rel=stylesheet href=/lib/exe/css.php>"""
    return html(name, links=["/a", "/b"], head=head)


def test_dokuwiki_shows_an_edited_page_but_not_a_hidden_one(site):
    def set_pages(robots, listed):
        links = "".join(f"<a href={name}>{name}</a>" for name in listed)
        site.pages = {name: dokuwiki_page(name, robots) for name in ("/", "/a", "/b")}
        site.pages["/doku.php?do=index"] = f"<div id=index__tree>{links}</div><a href=/b>b</a>"

    set_pages("index,follow", ["/", "/a", "/b"])
    assert site.serve(10).shown() == {"/", "/a", "/b"}
    set_pages("noindex,nofollow", ["/", "/a"])
    assert site.serve(1.1 * HOUR, tick=20).shown() == {"/", "/a"}


def test_a_protected_post_on_the_home_page_does_not_close_wordpress(site):
    form = "<form class=post-password-form><input type=password></form>"
    start = "<meta name=generator content=WordPress><title>A blog</title>"
    site.link_from_home("/open").pages["/locked"] = f"{start}<body class=single>{form}"
    site.pages["/"] = f"{start}<body class=blog>{form}<a href=/open>a</a><a href=/locked>b</a>"
    assert site.serve(10).shown() == {"/", "/open"}


def test_a_sitemap_that_redates_most_pages_at_every_fetch_costs_no_more_requests(site):
    """A CMS's archives are due only every six hours, and the sitemap every hour."""
    paths = numbered(10)
    archive = "<meta name=generator content=WordPress><body class=archive>"
    site.link_from_home(*paths).pages |= dict.fromkeys(paths, archive)
    site.others = lambda _: listing("sitemap", dict.fromkeys(paths, site.elapsed) | {"/0": 1})
    site.serve(100).fetches.clear()
    site.serve(2.5 * HOUR, tick=60)
    assert fetched(site).count("/sitemap.xml") == 2 and "/5" not in fetched(site)
