import random

import pytest

from apache_adaptive.analysis.copies import Candidate, find_copies, fingerprint_of
from apache_adaptive.pages.content import Line
from apache_adaptive.store import event_kinds
from tests.analysis.blog import page, post


def candidate(words, title="Title"):
    return Candidate(fingerprint_of(title, [Line(" ".join(words))], ""), "en")


@pytest.mark.parametrize("seed", range(20))
def test_a_few_changed_words_make_a_copy_and_a_changed_fifth_does_not(seed):
    rng = random.Random(seed)
    words = [f"w{rng.randrange(3000)}" for _ in range(600)]
    pages = {
        "/a": candidate(words),
        "/near": candidate([*words[:300], "version", "2", *words[302:]]),
        "/far": candidate([*words[:480], *(f"x{n}" for n in range(120))]),
        "/other-title": candidate(words, "Another"),
    }
    assert find_copies(pages) == {"/near": "/a"}


@pytest.mark.parametrize(
    "best_first",
    [
        ["/stable/a", "/1.10/a", "/1.9.1/a", "/1.9/a", "/dev/a"],
        ["/en/a", "/de/a"],
        ["/a", "/a?id=1", "/a/print/"],
    ],
)
def test_the_best_address_stands_for_its_copies(best_first):
    for at, best in enumerate(best_first[:-1]):
        copies = find_copies({name: candidate(["same"]) for name in reversed(best_first[at:])})
        assert set(copies.values()) == {best}


def test_a_copy_takes_the_place_of_an_original_that_goes(crawled):
    pages = {"/tram/": post("tram"), "/old/tram/": post("tram")}
    assert crawled(pages).found("tram") == ["/tram/"]
    assert crawled(pages | {"/tram/": 403}).found("tram") == ["/old/tram/"]


def test_translations_are_known_by_hreflang_or_by_language_and_url(crawled):
    def version(language, text, other=""):
        head = f"<link rel=alternate hreflang=x href={other}>" if other else ""
        return page(text, f"<p>{text}</p>", head).replace("lang=en", f"lang={language}")

    site = crawled(
        {
            "/visit.html": version("en-GB", "Visit", "/besuch.html"),
            "/besuch.html": version("de", "Besuch", "/visit.html"),
            "/fr/visit.html": version("fr", "Visite"),
            "/hours.html": version("en", "Hours", "/besuch.html"),
            "/it/hours.html": version("en", "Hours of the IT department"),
        }
    )
    assert site.explain("/besuch.html")["Translations"] == "/visit.html (en), /fr/visit.html (fr)"
    assert "Translations" not in site.explain("/hours.html")


def test_a_view_of_a_copy_counts_for_its_original(crawled):
    site = crawled({"/tram/": post("tram"), "/old/tram/": post("tram"), "/canoe/": post("canoe")})
    for visitor in range(1, 6):
        for ago in (30, 20):
            site.site.log(event_kinds.VIEW, "/old/tram/", ago=ago, visitor=visitor, address=visitor)
    assert site.mine().explain("/tram/")["Visitors"] == "5"
