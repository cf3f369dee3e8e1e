"""Small sites that other tools get wrong."""

from pathlib import Path

import pytest

from tests.rig import pages_in


@pytest.fixture
def case(crawled):
    def serve(name):
        return crawled(pages_in(Path(__file__).with_name("cases") / name))

    return serve


def test_a_cookie_banner_is_neither_quoted_nor_found_whatever_it_is_called(case):
    site = case("cookie-banner")
    for pages in (site.suggestions()["pages"], site.results("hours")):
        assert len(pages) == 5
        for page in pages:
            assert page["snippet"].startswith(f"The {page['title'].split()[0].lower()}"), page
            assert " at " in page["snippet"] and "cookies" not in page["snippet"]
    assert site.found("cookies") == []


def test_text_in_asides_is_found(case):
    site = case("text-in-aside")
    assert site.found("pumpkin") == ["/story.html"]
    assert site.found("scheduler") == site.found("tapes") == ["/guide.html"]


def test_pages_that_declare_no_charset_are_read(case):
    site = case("undeclared-charset")
    (french,), (russian,) = site.results("café"), site.results("библиотека")
    assert (french["url"], french["title"]) == ("/fr.html", "Café de la gare")
    assert french["snippet"] == "Le café ouvre à sept heures et ferme après le dîner."
    assert (russian["url"], russian["title"]) == ("/ru.html", "Расписание")


def test_copies_in_versions_count_once(case):
    site = case("copies-in-versions")
    assert site.found("restore") == ["/latest/restore.html", "/latest/faq.html"]
    assert site.suggested("page=/latest/faq.html") == ["/latest/restore.html"]
    assert site.suggested("page=/1.0/restore.html") == ["/latest/faq.html"]
    assert site.explain("/1.0/restore.html")[""].endswith("a copy of /latest/restore.html.")
