"""Learning which query parameters name a page."""

from urllib.parse import parse_qsl

import pytest

from apache_adaptive.logs.formats import usual_format
from apache_adaptive.logs.parser import LogParser
from apache_adaptive.snapshots.site_manifest import learned_parameters
from tests.logs_by_hand import line
from tests.rig import html


def serve(site, links, *naming, head=""):
    """/view shows another page for each value of the `naming` parameters."""

    def answer(target):
        path, _, query = target.partition("?")
        values = dict(parse_qsl(query))
        shown = " ".join(values.get(name, "nothing") for name in naming)
        return html(f"View of {shown}") if path == "/view" else 404

    site.others, site.pages = answer, {"/": html("Home", links=links, head=head)}
    return site


def logged(site, url):
    parser = LogParser(site.settings, usual_format(), learned_parameters, "site")
    ((_, _, page, _, _),) = parser.read(line(url)).events["site"]
    return page


def test_only_the_parameters_that_change_the_page_are_kept(site):
    links = [f"/view?doc={n}&colour={n}&utm_source=x" for n in range(9)]
    serve(site, links, "doc").by_hand()
    assert site.shown() == {"/", *(f"/view?doc={n}" for n in range(9))} and not site.warnings()
    site.fetches.clear()
    site.by_hand()
    assert not [target for _, target in site.fetches if "colour" in target]


def test_a_parameter_that_only_the_log_shows_is_never_kept(site):
    serve(site, ["/view?doc=1", "/view?doc=2"], "doc", "invite").by_hand()
    assert logged(site, "/view?doc=7&invite=secret") == "/view?doc=7"
    assert logged(site, "/reset?doc=secret") == "/reset"


@pytest.mark.parametrize("name", ["q", "search", "token", "PHPSESSID", "email", "reset_key"])
def test_what_may_be_personal_is_not_learned_even_from_a_sitemap(site, name):
    serve(site, [f"/view?{name}=a"], name).pages["/sitemap.xml"] = (
        f"http://site.example/view?{name}=b"
    )
    site.by_hand()
    assert logged(site, f"/view?{name}=secret") == "/view"


def test_a_sitemap_or_a_canonical_link_needs_no_trial(site):
    serve(site, [], "a", "b", head="<link rel=canonical href=/view?a=1>")
    site.pages["/sitemap.xml"] = "<urlset><url><loc>/view?b=2</loc></url></urlset>"
    site.by_hand()
    views = [target for _, target in site.fetches if "view" in target]
    assert sorted(views) == ["/view?a=1", "/view?b=2"]


@pytest.mark.parametrize("head", ["", "<meta name=generator content='Joomla! - Open Source'>"])
def test_joomla_keeps_option_and_drops_what_only_picks_a_menu(site, head):
    links = [f"/view?option=com_content&view=article&id={n}&Itemid={n % 2}" for n in range(5)]
    serve(site, links, "option", "view", "id", head=head).by_hand()
    assert site.shown() == {
        "/",
        *(f"/view?id={n}&option=com_content&view=article" for n in range(5)),
    }


def test_no_trial_fetches_a_tool_or_what_robots_txt_forbids(site):
    links = ["/view?doc=1&action=delete", "/view?add-to-cart=3", "/view?draft=1"]
    serve(site, links, "doc", "draft").pages["/robots.txt"] = "User-agent: *\nDisallow: /*draft="
    site.by_hand()
    assert not [target for _, target in site.fetches if "?" in target]


def test_endless_parameters_cost_a_bounded_number_of_trials(site):
    serve(site, [f"/view?n{n}={value}" for n in range(300) for value in "abcde"]).by_hand()
    assert len(site.fetches) < 250


def test_a_parameter_is_not_judged_by_one_path_or_one_value(site):
    useless = [*(f"/out?doc={n}" for n in range(10, 20)), *(f"/{n}?doc=1" for n in range(20))]
    serve(site, [*useless, "/view?doc=2"], "doc").by_hand()
    assert "/view?doc=2" in site.shown()


def test_a_trial_waits_for_a_site_that_goes_down(site):
    pages = serve(site, ["/view?doc=1"], "doc").pages
    answer = site.others

    def go_down(target):
        if "doc=" in target:
            site.pages = {"/": 503}
        return 503 if "view" in target else 404

    site.others = go_down
    site.by_hand()
    site.pages, site.others = pages, answer
    site.by_hand()
    assert site.shown() == {"/", "/view?doc=1"}


def test_robots_txt_applies_to_a_link_as_the_site_spells_it(site):
    links = ["/index.php?title=Open", "/index.php?title=Staff"]
    site.others = lambda target: html(target) if "title=" in target else 404
    site.pages["/"] = html("Home", links=links, head="<meta name=generator content=MediaWiki>")
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /index.php?title=Staff"
    site.by_hand()
    assert site.shown() == {"/", "/?title=Open"}
