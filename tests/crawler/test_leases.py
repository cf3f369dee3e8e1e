"""Being public is a lease. The site and the clock are simulated; the crawler is the service's."""

import random
from contextlib import closing, suppress
from itertools import pairwise

import pytest

from apache_adaptive.backend import open_store
from apache_adaptive.crawler.crawler import CrawlOutcome
from apache_adaptive.errors import AdaptiveError
from apache_adaptive.pages.url_normalisation import abbreviated
from apache_adaptive.store import event_kinds
from tests.crawler.simulated_site import HOUR
from tests.rig import html

pytestmark = pytest.mark.slow

YEAR = 365 * 24 * HOUR


def numbered(folder, count):
    return [f"/{folder}/{number:03}.html" for number in range(count)]


def damage(rng, folder):
    files = sorted(file for file in folder.rglob("*") if file.is_file() and file.stat().st_size)
    with rng.choice(files).open("r+b") as stream:
        stream.truncate(rng.randrange(stream.seek(0, 2)))


@pytest.mark.parametrize("seed", range(12))
def test_no_page_is_shown_36_hours_after_its_last_successful_fetch(site, monkeypatch, seed):
    rng, paths = random.Random(seed), numbered("a", 12)
    site.link_from_home(*paths).serve(10)
    assert site.shown() == {"/", *paths}
    robots = [404, 429, 503, (302, {"Location": "//elsewhere/"}), "User-agent: *\nCrawl-delay: 10"]

    def set_free_space(free):
        monkeypatch.setattr("shutil.disk_usage", lambda _: (10**11, 0, free))

    faults = [
        lambda: site.pages.update({rng.choice(["/", *paths]): rng.choice([500, 503, 429, 404])}),
        lambda: site.pages.update(dict.fromkeys(rng.sample(paths, 8), 500)),
        lambda: site.pages.update({"/robots.txt": rng.choice(robots)}),
        lambda: setattr(site, "is_down", rng.random() < 0.5),
        lambda: setattr(site, "latency", rng.choice([0.01, 9])),
        lambda: setattr(site, "skew", rng.choice([0, 0, 10 * HOUR, -10 * HOUR, YEAR, -YEAR])),
        lambda: set_free_space(rng.choice([10**6, 10**10])),
        lambda: (site.restart(), damage(rng, site.folder)),
        lambda: site.link_from_home(*paths),
        site.restart,
    ]
    for _ in range(40):
        rng.choice(faults)()
        is_running = rng.random() < 0.7
        for _ in range(rng.randrange(1, 8)):
            with suppress(AdaptiveError):  # The service logs these, and tries again.
                site.serve(3 * is_running)
            site.wait(rng.uniform(0, 5 * HOUR))
            ages = {name: site.elapsed - site.last_opened[name] for name in site.shown()}
            assert max(ages.values(), default=0) < 36 * HOUR, ages

    site.link_from_home(*paths).pages["/robots.txt"] = 404
    site.is_down, site.latency = False, 0.01
    set_free_space(10**10)
    site.wait(2 * HOUR)
    assert site.serve(120).shown() == {"/", *paths} and not site.warnings()


def test_a_page_that_keeps_failing_lapses_and_status_says_so(site):
    site.link_from_home("/a", "/b").serve(10).pages["/a"] = 500
    assert site.serve(35 * HOUR, tick=600).shown() == {"/", "/a", "/b"} and not site.warnings()
    assert site.serve(2 * HOUR, tick=600).shown() == {"/", "/b"}
    assert "lapsed on 1 of 3 pages" in site.warnings() and "/a answered 500" in site.warnings()
    site.link_from_home("/a", "/b")
    assert "/a" in site.serve(2 * HOUR, tick=600).shown() and not site.warnings()


@pytest.mark.parametrize("by_hand", [True, False])
@pytest.mark.parametrize("fault", ["robots.txt", "other pages", "crawl delay", "clock"])
def test_a_deleted_page_goes_whatever_else_is_wrong(site, fault, by_hand):
    paths = numbered("a", 31)
    site.skew = YEAR if fault == "clock" else 0
    site.link_from_home(*paths).serve(10)
    site.skew = 0
    site.pages |= {
        "robots.txt": {"/robots.txt": 503},
        "other pages": dict.fromkeys(paths[:-1], 500),
        "crawl delay": {"/robots.txt": "User-agent: *\nCrawl-delay: 10"},
        "clock": {},
    }[fault]
    del site.pages[paths[-1]]
    if by_hand:
        site.by_hand(seconds=600)
    else:
        site.serve(1.2 * HOUR, tick=5)
    assert site.shown() == {"/", *paths[:-1]}
    assert ("/robots.txt answered 503" in site.warnings()) == (fault == "robots.txt")


def test_endless_facets_keep_out_neither_rechecks_nor_new_pages(site):
    def facet(path):
        is_facet = path.startswith("/shop/")
        return html(path, links=[f"{path}{n}-{len(path)}/" for n in range(20)]) if is_facet else 404

    site.others = facet
    site.configure("crawl", max_pages=300)
    site.pages = {"/": html("Home", links=["/shop/", "/blog/"]), "/blog/old": html("Old")}
    site.pages["/blog/"] = html("Blog", links=["/blog/old"])
    assert 250 < len(site.serve(300).shown()) <= 300

    site.pages |= {"/blog/": html("Blog", links=["/blog/old", "/blog/new"]), "/blog/old": 404}
    site.pages["/blog/new"] = html("New")
    shown = site.serve(1.1 * HOUR, tick=20).shown()
    assert "/blog/new" in shown and "/blog/old" not in shown and len(shown) <= 300


def test_leases_are_renewed_beyond_the_budget_but_within_the_share(site):
    paths = numbered("a", 200)
    site.link_from_home(*paths).by_hand()
    site.configure("crawl", budget=1)
    site.latency = 2
    site.wait(24.1 * HOUR)
    site.fetches.clear()
    site.serve(HOUR / 2)
    fetching = 2 * sum(path in paths for _, path in site.fetches)
    assert 0.08 * HOUR / 2 < fetching < 0.1 * HOUR / 2 + 65
    site.serve(HOUR).wait(13 * HOUR)
    assert len(site.shown()) == 201


def test_status_counts_the_pages_that_the_crawl_cannot_keep_up_with(site):
    site.link_from_home(*numbered("a", 50)).by_hand()
    site.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 10"
    site.wait(37 * HOUR)
    site.fetches.clear()
    assert site.by_hand() is CrawlOutcome.OUT_OF_TIME
    times = [at for at, path in site.fetches if path in site.pages and path != "/robots.txt"]
    assert min(later - earlier for earlier, later in pairwise(times)) >= 10
    assert f"lapsed on {51 - len(times)} of 51 pages" in site.warnings()
    assert "raise crawl.budget, lower any Crawl-delay" in site.warnings()


@pytest.mark.parametrize("checked_ago", [0, 30, 600])
def test_a_page_that_is_shown_is_checked_within_two_minutes(site, checked_ago):
    paths = numbered("a", 40)
    site.link_from_home(*paths).serve(5 + checked_ago).pages[paths[7]] = 404
    site.show(*paths[:10])
    assert paths[7] not in site.serve(75).shown()


def test_a_page_that_is_shown_all_the_time_is_fetched_once_a_minute(site):
    site.link_from_home("/a").serve(5).fetches.clear()
    for _ in range(300):
        site.show("/a")
        site.serve(1)
    assert [path for _, path in site.fetches].count("/a") in (4, 5)


def test_status_says_when_shown_pages_wait_too_long(site):
    paths = numbered("a", 30)
    site.link_from_home(*paths).serve(70).pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 10"
    site.show(*paths)
    assert "wait over a minute" in site.serve(100).warnings()
    assert not site.serve(300).warnings()


def test_one_refusal_takes_the_whole_closed_folder_but_no_other(site):
    closed = [*numbered("staff", 60), *numbered("staff/old", 30)]
    public = [*numbered("art", 100), *numbered("zoo", 100)]
    site.link_from_home(*closed, *public).serve(20).pages |= dict.fromkeys(closed, 403)
    site.fetches.clear()
    site.log(event_kinds.REFUSAL, closed[20])
    assert site.serve(10).shown() == {"/", *public} and len(site.fetches) < len(closed) + 40


def test_an_edit_finds_what_is_new_and_what_has_gone(site):
    site.link_from_home("/old", "/kept").serve(100).link_from_home("/new", "/kept")
    site.pages["/old"] = 404
    assert "/new" not in site.serve(60).shown()
    site.log(event_kinds.EDIT, "/")
    assert site.serve(15).shown() == {"/", "/new", "/kept"}


@pytest.mark.parametrize("change", ["erasure", "expiry", "import"])
def test_old_redirects_are_no_news(site, change):
    paths = numbered("a", 400)
    site.log(event_kinds.VIEW, "/", ago=90 * 24 * HOUR, visitor=7)
    site.log(event_kinds.VIEW, "/", ago=HOUR, visitor=7)
    site.log(event_kinds.REDIRECT, *paths, ago=HOUR)
    site.link_from_home(*paths).serve(30).fetches.clear()
    site.is_down = change == "import"
    with closing(open_store(site.settings)) as store:
        {
            "erasure": lambda: store.forget([7]),
            "expiry": lambda: store.expire(max(store.revisions()["site"])),
            "import": lambda: site.log(event_kinds.REDIRECT, *paths, ago=2 * HOUR),
        }[change]()
    for _ in range(5):
        assert len(site.serve(2).shown()) == 401
    assert site.fetches == []


def redirects(count):
    hops = ["/robots.txt", *(f"/hop{number}" for number in range(count))]
    return {here: (301, {"Location": there}) for here, there in pairwise(hops)}, hops[-1]


RULES = "User-agent: apache-adaptive/1.0\nDisallow: /private"
UNREADABLE = {
    "429": {"/robots.txt": 429},
    "503": {"/robots.txt": 503},
    "off the host": {"/robots.txt": (301, {"Location": "https://elsewhere.example/robots.txt"})},
    "endless redirects": redirects(9)[0],
}


def test_robots_txt_is_followed_through_five_redirects(site):
    hops, last = redirects(5)
    site.link_from_home("/private", "/open").pages |= hops | {last: RULES}
    assert site.serve(5).shown() == {"/", "/open"}


@pytest.mark.parametrize("answer", [*UNREADABLE.values(), {"/robots.txt": 403}])
def test_the_last_good_rules_hold_while_robots_txt_cannot_be_read(site, answer):
    site.link_from_home("/private", "/open").pages["/robots.txt"] = RULES
    site.by_hand()
    site.pages |= answer
    site.by_hand()
    assert site.shown() == {"/", "/open"} and "keeps to the rules" in site.warnings()
    site.pages["/robots.txt"] = 404
    site.by_hand()
    assert "/private" in site.shown() and not site.warnings()


@pytest.mark.parametrize("fault", UNREADABLE)
def test_nothing_is_fetched_until_robots_txt_has_been_read(site, fault):
    site.link_from_home("/private").pages |= UNREADABLE[fault]
    assert site.by_hand() is CrawlOutcome.BLOCKED and "nothing may be fetched" in site.warnings()
    assert not site.last_opened


def test_on_a_full_disk_the_crawl_only_withdraws(site, monkeypatch):
    site.link_from_home("/a", "/b").by_hand()
    monkeypatch.setattr("shutil.disk_usage", lambda _: (10**11, 0, 10**7))
    site.link_from_home("/a", "/b", "/new").pages["/a"] = 403
    site.show("/a", "/")
    assert site.serve(120).shown() == {"/", "/b"} and "/new" not in site.last_opened
    assert "the disk is nearly full" in site.warnings()
    assert len({file.stat().st_ino for file in site.folder.glob("public/*/index.sqlite")}) == 1


def test_a_refusal_of_a_long_url_still_finds_its_page(site):
    long = "/" + "word-" * 80
    site.link_from_home(long).serve(5).pages[long] = 403
    site.log(event_kinds.REFUSAL, abbreviated(long))
    assert abbreviated(long) != long and site.serve(5).shown() == {"/"}


@pytest.mark.parametrize("seed", range(3))
def test_flipped_bits_in_the_crawlers_files_heal(site, seed):
    rng, paths = random.Random(seed), numbered("a", 5)
    site.link_from_home(*paths).by_hand()
    for _ in range(40):
        file = max(site.folder.glob("public/*/pages.npz"))
        content = bytearray(file.read_bytes())
        content[-rng.randrange(1, 600)] ^= 1 << rng.randrange(8)  # In the archive's directory.
        file.write_bytes(content)
        site.warnings()
        site.by_hand()
        assert site.shown() == {"/", *paths}
    catalogue = site.folder / "catalogue.sqlite"
    catalogue.write_bytes(catalogue.read_bytes().replace(b"All about", b"\xffll about"))
    assert site.by_hand() is CrawlOutcome.DONE and site.shown() == {"/", *paths}


def test_a_site_that_is_away_for_a_moment_is_back_within_minutes(site):
    paths = numbered("a", 100)
    pages = site.link_from_home(*paths).serve(100).pages
    site.pages = {}
    site.log(event_kinds.REFUSAL, "/", paths[0])
    assert site.serve(5).shown() == set()
    site.pages = pages
    assert site.serve(180).shown() == {"/", *paths}


def test_a_half_written_sitemap_takes_no_page_away(site):
    whole = "<urlset><url><loc>/a</loc></url></urlset>"
    site.link_from_home().pages |= {"/a": html("A"), "/sitemap.xml": whole}
    site.by_hand()
    site.pages["/sitemap.xml"] = whole[:20]
    site.by_hand()
    assert site.shown() == {"/", "/a"}


def test_broken_pages_that_are_shown_are_tried_ever_less_often(site):
    site.link_from_home("/a", "/b").serve(100).pages["/a"] = 500
    site.fetches.clear()
    for _ in range(200):
        site.show("/a", "/b")
        site.serve(6)
    fetched = [path for _, path in site.fetches]
    assert fetched.count("/a") <= 6 and fetched.count("/b") >= 17


def test_status_says_when_robots_txt_shuts_the_crawl_out(site):
    site.link_from_home("/a").pages["/robots.txt"] = "User-agent: *\nDisallow: /"
    assert not site.serve(10).shown() and "disallows the home page" in site.warnings()


def test_refresh_finds_its_page_among_many_new_ones(site):
    paths = numbered("a", 60)
    site.link_from_home().by_hand()
    site.link_from_home(*paths).by_hand(names=paths[-1:])
    assert paths[-1] in site.shown()
