"""What the widget offers on a crawled site, with few visits or none."""

import random
import re
from pathlib import Path

from apache_adaptive.evaluation.replay import OURS, evaluate_site
from apache_adaptive.snapshots.usage import UsageSnapshots
from tests.rig import html, pages_in
from tests.topic_site import TOPICS, article, articles, dated, links_to, path, topic_of
from tests.web.handler import COOKIE


def widget(site, page, cookie=None):
    return site.suggested(f"limit=5&page={page}", cookie)


def topics(names):
    return [topic_of(name) for name in names]


def test_with_no_log_the_text_decides(crawled):
    site = crawled(articles())
    for topic in TOPICS:
        assert topics(widget(site, path(topic, 0))) == [topic] * 5
    site.browse(COOKIE, path("kilns", 1), path("kilns", 2))
    assert topics(site.suggested("limit=4", COOKIE)) == ["kilns"] * 4


def test_a_shared_number_does_not_relate_pages(crawled):
    site = crawled({path(t, n): html(f"{t} {n}") for t in TOPICS for n in range(6)})
    assert topics(site.suggested(f"page={path('bees', 1)}")) == ["bees"] * 5


def test_fewer_links_beat_filler(crawled):
    pair = {path("owls", number): article("owls", number) for number in range(2)}
    site = crawled(articles() | pair | {"/alone.html": article("alone", 0)})
    assert widget(site, path("owls", 0)) == [path("owls", 1)]
    assert site.get("/fragment?page=/alone.html").text.strip() == ""
    assert len(site.suggested("limit=12")) == 12


def test_a_site_that_fits_in_the_widget_is_listed_whole(crawled):
    site = crawled({path(topic, 0): article(topic, 0) for topic in TOPICS})
    assert len(widget(site, path("bees", 0))) == 3


def test_a_new_page_on_a_busy_site_gets_related_links_and_then_what_visitors_choose(crawled):
    site = crawled(articles())
    rng = random.Random(0)
    for visitor in range(1, 100):
        site.visit(
            visitor, [path("ships", n) for n in rng.sample(range(6), 2)], 9000 - 10 * visitor
        )
    site.site.pages |= {
        "/new.html": article("bees", 9),
        "/": html("Home", links=[*articles(), "/new.html"]),
    }
    site.site.wait(60)
    site.mine()
    assert topics(widget(site, "/new.html")) == ["bees"] * 5
    assert "/new.html" in site.suggested(f"page={path('bees', 0)}")

    for visitor in range(300, 303):
        site.visit(visitor, ["/new.html", path("looms", 2)], 3600)
    chosen, *others = widget(site.mine(), "/new.html")
    assert chosen == path("looms", 2) and topics(others) == ["bees"] * 4


def test_a_category_counts_where_the_text_says_little(crawled):
    def post(number):
        section = f"<meta property='article:section' content='Group {number % 3}'>"
        return article(f"only {number}", 0, head=section)

    site = crawled({f"/{number}.html": post(number) for number in range(18)})
    assert sorted(widget(site, "/0.html")) == sorted(f"/{n}.html" for n in range(3, 18, 3))


def test_the_menu_is_not_offered_but_recent_posts_are(crawled):
    about, latest = path("bees", 1), path("bees", 2)
    sidebar = links_to([about, latest])
    pages = articles(more=sidebar) | {
        latest: article("bees", 2, head=dated("2020-01-01"), more=sidebar)
    }
    site = crawled(pages)
    for visitor in range(1, 9):
        site.visit(visitor, [path("bees", 0), about], 3600)
    for offered in (widget(site.mine(), path("bees", 0)), site.suggested("limit=50")):
        assert latest in offered and about not in offered and "/" not in offered
    assert "menu" in site.explain(about)["Suggested"] and "Suggested" not in site.explain(latest)


def test_a_menu_of_one_manual_among_several_is_a_menu(crawled):
    def manual(folder, size, more=""):
        return {
            f"/{folder}{path(t, n)}": article(t, f"{folder}{n}", more=more)
            for t in TOPICS
            for n in range(size)
        }

    glossary = f"/one{path('bees', 1)}"
    site = crawled(manual("one", 8, links_to([glossary])) | manual("two", 10))
    offered = site.suggested(f"limit=50&page=/one{path('bees', 0)}")
    assert f"/one{path('bees', 2)}" in offered and glossary not in offered


def test_a_table_of_contents_on_every_page_is_no_menu(crawled):
    site = crawled(articles(more=links_to(articles())))
    assert topics(widget(site, path("looms", 0))) == ["looms"] * 5


def chained(head=""):
    """In the order bees 0 to 5, a table of contents, and ships 0 to 5."""
    names = [
        *(path("bees", n) for n in range(6)),
        "/toc.html",
        *(path("ships", n) for n in range(6)),
    ]
    pages = articles(head=head)
    pages["/toc.html"] = html("Ships", "Ships.", names[7:])
    for before, name, after in zip([names[0], *names], names, names[1:], strict=False):
        both = f"<a rel=prev href='{before}'>Back</a> <a rel=next href='{after}'>On</a>"
        pages[name] = pages[name].replace("</body>", f"<nav>{both}</nav></body>")
    return pages


def test_in_a_manual_the_next_page_comes_first(crawled):
    site = crawled(chained())
    for number in range(5):
        assert widget(site, path("bees", number))[0] == path("bees", number + 1)
    assert widget(site, path("bees", 5))[0] == path("ships", 0)


def test_the_next_page_beats_a_previous_one_that_is_far_more_alike(crawled):
    pages = chained()
    twin = article("bees", 4, "Another title").replace(
        "</body>", "<nav><a rel=next href='/toc.html'>On</a></nav>"
    )
    site = crawled(pages | {path("bees", 5): twin})
    assert widget(site, path("bees", 5))[:2] == [path("ships", 0), path("bees", 4)]


def test_on_a_blog_the_next_post_is_nothing_special(crawled):
    site = crawled(chained(dated("2020-01-01")))
    assert topics(widget(site, path("bees", 5))) == ["bees"] * 5


def test_five_links_are_not_five_of_a_series(crawled):
    def release(number):
        notes = article("bees", "notes", f"Release 2.{number}")
        return notes.replace("<p>", f"<p>Version {number} has {number} fixes and more. ")

    releases = {f"/release-{number}.html": release(number) for number in range(8)}
    site = crawled(articles() | releases)
    assert topics(widget(site, "/release-0.html")) == ["release"] * 2 + ["bees"] * 3


def test_a_reader_gets_no_page_in_another_language(crawled):
    case = Path(__file__).with_name("cases") / "other-language"
    site = crawled(pages_in(case))
    clients = {}
    for client, page in re.findall(r"\.(\d+) - .*GET (\S+)", case.with_suffix(".log").read_text()):
        clients.setdefault(int(client), []).append(page)
    for client, pages in clients.items():
        site.visit(client, pages, 3600)
    site.mine().browse(COOKIE, "/fr/tarifs.html")

    def languages(query="", cookie=None):
        return [name[1:3] for name in site.suggested(query, cookie)]

    assert languages("page=/fr/visite.html") == languages(cookie=COOKIE) == ["fr"] * 3
    assert languages("page=/en/visit.html") == ["en"] * 3 and languages() == ["en"] * 4
    site.configure(suggestions={"holdout": 0.5})
    for cookie in (f"{number:08x}.61f2a3b4c5d6e" for number in range(8)):
        assert languages("page=/fr/visite.html", cookie) == ["fr"] * 3


def test_a_blogs_profiles_are_its_topics_and_not_its_years(crawled):
    def name(topic, number):
        return f"/{2020 + number % 3}/05{path(topic, number)}"

    site = crawled({name(t, n): article(t, n) for t in TOPICS for n in range(9)})
    rng = random.Random(0)
    for visitor in range(1, 200):
        site.visit(visitor, [name(rng.choice(TOPICS), rng.randrange(9))], 9000 - visitor)
    site.mine()
    profiles = UsageSnapshots(site.site.folder).latest_manifest().profiles.profiles
    assert sorted(topic_of(profile.medoid[0]) for profile in profiles) == sorted(TOPICS)


def test_evaluate_measures_what_the_crawl_adds(crawled):
    """No pair of pages is read twice, so only the text can tell what comes next."""
    site = crawled(articles(size=8))
    pairs = [(t, n, (n + step) % 8) for step in (1, 2, 3) for n in range(8) for t in TOPICS]
    for visitor, (topic, first, second) in enumerate(pairs, 1):
        site.visit(visitor, [path(topic, first), path(topic, second), "/"], 9000 - 60 * visitor)
    result = evaluate_site(site.settings, site.settings.site("site"))
    scores = {row.method: row.rest.mean for row in result.rows}
    assert min(scores[OURS], scores["Similar text"]) > 0.35 > scores["Trending"]
