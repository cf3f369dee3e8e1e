"""Each reason and heading is true of its link, on random sites with random visits."""

import random
import time
from collections import Counter
from itertools import combinations, pairwise

import lxml.html
import pytest

from apache_adaptive.config import Words
from apache_adaptive.logs.visitor_keys import VisitorKeys
from tests.topic_site import TOPICS, article, dated, links_to, path, topic_of

DAY = 86_400
LEAST = 3


class RandomSite:
    """It keeps its own record of the pages and visits, to check the reasons against."""

    def __init__(self, seed, crawled):
        rng = self.rng = random.Random(seed)
        folders = ["", "", "/2020/05", "/guide", "/notes"]
        names = [rng.choice(folders) + path(topic, n) for topic in TOPICS for n in range(7)]
        self.names = rng.sample(names, len(names))
        self.titles = {name: f"Title{rng.random()}".replace(".", "") for name in names}
        self.links = {name: rng.sample(names, 2) for name in names}
        self.next = dict(pairwise(self.names[:8]))
        self.age = {name: rng.choice([0, 3, 30, 400]) for name in self.names[8:]}
        self.handler = crawled({name: self._page(name) for name in names})
        self.visits = []
        for visitor in range(1, rng.choice([1, 8, 60, 150])):
            pages, ago = self.random_visit(), rng.choice([0.1, 1, 20]) * DAY + visitor
            self.visits.append((pages, ago))
            self.handler.visit(visitor, pages, round(ago))
        self.handler.mine()

    def _page(self, name):
        head = f"<link rel=next href='{self.next[name]}'>" if name in self.next else ""
        if name in self.age:
            head = dated(time.strftime("%F", time.gmtime(time.time() - self.age[name] * DAY)))
        return article(topic_of(name), name, self.titles[name], head, links_to(self.links[name]))

    def random_visit(self):
        weights = [1 / rank for rank in range(1, len(self.names) + 1)]
        pages = self.rng.choices(self.names[::-1], weights, k=self.rng.randint(1, 4))
        return list(dict.fromkeys(pages))

    def new_reader(self, number):
        """Their cookie, their current visit and their earlier ones."""
        cookie = f"{number:08x}.61f2a3b4c5d6e"
        current = self.random_visit()[: self.rng.randint(0, 2)]
        history = [self.random_visit() for _ in range(self.rng.randint(0, 4))]
        visitor = VisitorKeys(self.handler.settings).of_cookie(cookie)
        for hours_ago, pages in enumerate([current, *history]):
            self.handler.visit(visitor, pages, 3600 * hours_ago)
        return cookie, current, history

    def true_reasons(self, link, current, history, is_widget):
        visitors = Counter(page for pages, _ in self.visits for page in pages)
        lately = sum(link in pages and ago < 7 * DAY for pages, ago in self.visits)
        steps = Counter(step for pages, _ in self.visits for step in pairwise(pages))
        together = Counter(
            frozenset(pair) for pages, _ in self.visits for pair in combinations(pages, 2)
        )
        opened = {*current, *(page for pages in history for page in pages)}
        here = current[-1] if current else None
        folder = link.rpartition("/")[0]
        more_visited = sum(count > visitors[link] for count in visitors.values())
        holds = {
            "follows": steps[here, link] >= LEAST,
            "together": any(together[frozenset([page, link])] >= LEAST for page in opened),
            "together_page": is_widget and together[frozenset([here, link])] >= LEAST,
            "returning": any(link in pages for pages in history),
            "audience": bool(opened) and visitors[link] >= LEAST,
            "nearby": folder in ("/guide", "/notes") and any(p.startswith(folder) for p in opened),
            "linked": link in self.links.get(here, ()),
            "following": self.next.get(here) == link,
            "related": topic_of(link) in map(topic_of, opened),
            "related_page": is_widget and topic_of(link) == topic_of(here),
            "popular": visitors[link] >= LEAST and more_visited <= len(self.names) / 5,
            "trending": lately >= LEAST,
            "new": self.age.get(link, 99) <= 14,
            "explore": not is_widget,
        }
        return {name for name, is_true in holds.items() if is_true}


def name_of(reason, title):
    names = (name.removeprefix("reason_") for name in vars(Words()) if name.startswith("reason_"))
    return next(
        n for n in names if getattr(Words, f"reason_{n}").replace("{page}", title) == reason
    )


def check_page(site, cookie, current, history):
    """Returns the reasons that it gave."""
    page = lxml.html.fromstring(site.handler.get("/?limit=30", cookie).text)
    given = set()
    for card in page.xpath("//section/ul/li"):
        link, heading = card.find("a").get("href"), card.xpath("string(../../h2)")
        reason = name_of(
            card.xpath("string(small[last()])"), site.titles[current[-1]] if current else ""
        )
        assert reason in site.true_reasons(link, current, history, is_widget=False), link
        assert heading in (Words.section_next, getattr(Words, f"section_{reason}", None))
        if heading == Words.section_returning:
            assert sum(link in pages for pages in history) >= 2
        given.add(reason)
    return given


def check_widget(site, cookie, current, history):
    here = site.rng.choice(site.names)
    given = set()
    for page in site.handler.suggestions(f"limit=30&page={here}", cookie)["pages"]:
        reason = name_of(page["reason"], site.titles[here])
        assert reason in site.true_reasons(page["path"], [*current, here], history, is_widget=True)
        given.add(reason)
    return given


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_every_reason_is_true(crawled, seed):
    site = RandomSite(seed, crawled)
    given = set()
    for number in range(25):
        reader = site.new_reader(number)
        given |= check_page(site, *reader) | check_widget(site, *reader)
    assert len(given) >= 8


def test_nothing_is_called_popular_before_anyone_has_come(crawled):
    site = crawled({path(topic, 0): article(topic, 0) for topic in TOPICS})
    for target in ("/", f"/fragment?page={path('bees', 0)}"):
        text = site.get(target).text
        assert path("ships", 0) in text and "popular" not in text.lower()
