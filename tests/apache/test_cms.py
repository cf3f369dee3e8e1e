"""Real WordPress, MediaWiki and DokuWiki, with nothing set but where the site is."""

import json
import re
import time
from dataclasses import replace
from functools import partial
from urllib.parse import quote

import pytest

from apache_adaptive.store import event_kinds
from tests.cms.articles import Article, articles
from tests.cms.dokuwiki import DokuWiki
from tests.cms.mediawiki import MediaWiki
from tests.cms.wordpress import (
    BLOCK_THEME,
    CLASSIC_THEME,
    DATED_PERMALINKS,
    PLAIN_PERMALINKS,
    WordPress,
)
from tests.logs_by_hand import clock_moved, eventually

CMSS = {
    "WordPress, plain": partial(WordPress, permalinks=PLAIN_PERMALINKS, theme=CLASSIC_THEME),
    "WordPress, dated": partial(WordPress, permalinks=DATED_PERMALINKS, theme=BLOCK_THEME),
    "MediaWiki": MediaWiki,
    "DokuWiki": DokuWiki,
}
ORDINARY_WORDS = "python file function string module error number data program example object"
TOOLS = re.compile(r"action=|do=(?!index|recent)|oldid=|login|Talk:|Special:(?!AllPages|RecentCh)")
# WordPress comes with these.
SAMPLES = {"Hello world!", "Sample Page"}


def ask(rig, target):
    return json.loads(rig.visitor(DNT="1").get(f"/adaptive/{target}").text)


def found(rig, query):
    """Without the handler, which would have each result checked at once."""
    return [each["title"] for each in rig.cli.json("search", query)["results"]]


def secret(word, category="Guides"):
    return Article(f"About the {word}", (f"Only some may know of the {word}. " * 5,) * 3, category)


@pytest.mark.parametrize("name", CMSS)
def test_a_cms_works_with_no_settings(rig, name):
    """One test, as making and crawling the site takes most of the time."""
    cms = CMSS[name](rig)
    withdrawn, protected = secret("quokka"), secret("axolotl")
    cms.fill([*articles(), withdrawn, protected])
    rig.vhost += "Include @CONF@/widget.conf\n"
    rig.start()
    cms.log_in()
    cms.keep_from_the_public(secret("narwhal", "Staff"))
    clock_moved(rig.cli, -600)("refresh")

    assert f"Recognised: {name.split(',')[0]}; " in rig.cli.run("status").stdout
    crawled = [line for line in rig.access_log.read_text().splitlines() if "adaptive/0" in line]
    assert crawled and not list(filter(TOOLS.search, crawled))
    assert "Kind: utility" in rig.cli("explain", cms.editor_url(articles()[0]))
    check_what_visitors_get(rig, cms)
    check_that_only_readers_are_counted(rig, cms)
    check_that_edits_show(rig, cms, withdrawn, protected)


def check_what_visitors_get(rig, cms):
    titles = {*cms.urls, *SAMPLES}
    assert len(articles()) >= 40
    categories = {article.title: article.category for article in articles()}
    slots, in_own_category = [], 0
    for article in articles():
        results = ask(rig, f"search.json?q={quote(article.title)}")["results"]
        assert article.title in [each["title"] for each in results]
        url = quote(cms.urls[article.title])
        pages = ask(rig, f"suggestions.json?limit=5&page={url}")["pages"]
        in_own_category += sum(categories.get(page["title"]) == article.category for page in pages)
        slots += pages
    if not isinstance(cms, DokuWiki):  # It has no categories.
        assert len(slots) == 5 * len(articles()) and in_own_category >= 0.7 * len(slots)
    results = []
    for word in ORDINARY_WORDS.split():
        results += ask(rig, f"search.json?q={word}")["results"][:10]
    assert len(slots) >= 4 * len(articles()) and len(results) > 100
    for pages in (slots, results):
        assert sum(page["title"] in titles for page in pages) >= 0.95 * len(pages)
    assert not found(rig, '"required fields are marked"') and not found(rig, '"last modified"')


def check_that_only_readers_are_counted(rig, cms):
    url = cms.urls[articles()[0].title]
    assert "widget.js" not in cms.editor.get(cms.editor_url(articles()[0])).text
    for tool in ("preview=true", "action=history"):
        cms.editor.get(cms.urls[articles()[1].title] + ("&" if "?" in url else "?") + tool)
    before = len(rig.events())
    assert "widget.js" in rig.visitor(cms.editor.headers["Host"]).get(url).text
    eventually(lambda: len(rig.events()) > before)
    viewed = {event[2] for event in rig.events() if event[3] == event_kinds.VIEW}
    name, previewed = (cms.urls[each.title].replace("index.php", "") for each in articles()[:2])
    assert name in viewed and previewed not in viewed


def check_that_edits_show(rig, cms, withdrawn, protected):
    assert (
        found(rig, "quokka")[0] == withdrawn.title and found(rig, "axolotl")[0] == protected.title
    )
    rig.watch()
    old = articles()[30]
    cms.publish(secret("pangolin"))
    cms.publish(replace(old, paragraphs=(*old.paragraphs, "Wombats dig burrows.")))
    cms.withdraw(withdrawn)
    cms.protect(protected)
    cms.edit_home_page()

    expected = {
        "pangolin": ["About the pangolin"],
        "wombats": [old.title],
        '"some may know"': ["About the pangolin"],
    }
    deadline = time.monotonic() + 120
    while (seen := {query: found(rig, query) for query in expected}) != expected:
        assert time.monotonic() < deadline, seen
        time.sleep(2)
    # A tag may outlive its post, and is public.
    for word in ("quokka", "axolotl", "narwhal"):
        assert set(found(rig, word)) <= {f"Tag: {word}"}
        assert word not in str(ask(rig, "suggestions.json?limit=50"))
    (status,) = json.loads(rig.cli.run("status", "--json").stdout)["sites"]
    assert status["recognised"]["articles"] >= len(articles()) + 1
