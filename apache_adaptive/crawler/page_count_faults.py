"""Noticing that a crawl has found only one page, or has suddenly lost most of them, and why."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass, field

from ..pages.url_normalisation import PageRules
from ..snapshots.public_pages import PublicPages
from ..units import DAY
from .catalogue import Catalogue, Fact
from .fetch_result import PageState
from .link_reachability import home_chain, home_is_closed
from .list_names import is_list
from .robots_txt import RobotsTxt

# A smaller site can lose most of its pages in one ordinary edit.
_FEWEST_PAGES = 10
# A loss is sudden if it takes less than this, and is reported for as long.
_SUDDEN = DAY


@dataclass
class _Losses:
    """Since the site had its most pages: how many have gone for each cause, and one example.

    last: when a page last went.
    """

    most: int = 0
    last: float = 0
    counts: dict[str, int] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, cause: str) -> None:
        self.counts[cause] = self.counts.get(cause, 0) + 1
        self.examples.setdefault(cause, name)

    def commonest(self) -> str:
        ((cause, count),) = Counter(self.counts).most_common(1)
        others = f" (and so for {count - 1:,} more)" if count > 1 else ""
        return f"{self.examples[cause]} is not shown, as {cause}{others}"


class PageCountFaults:
    """`reached` holds the ids of the entries that are in reach."""

    def __init__(self, catalogue: Catalogue, rules: PageRules, reached: Collection[int]) -> None:
        self._catalogue = catalogue
        self._rules = rules
        self._reached = reached
        self._robots = RobotsTxt(catalogue.fact(Fact.ROBOTS_TXT))

    def sudden_loss(self, before: PublicPages, pages: PublicPages, now: float) -> str | None:
        """Call it once for each snapshot. What the operator has excluded or hidden is no loss."""
        losses = _Losses(**json.loads(self._catalogue.fact(Fact.LOSSES) or "{}"))
        names = {*pages.names, *pages.originals}
        names_before = [*before.names, *before.originals]
        if len(names_before) >= losses.most or abs(now - losses.last) > _SUDDEN:
            losses = _Losses(most=len(names_before), last=now)
        for name in names_before:
            if name in names:
                continue
            if self._rules.may_show(name):
                losses.add(name, self._cause(name))
                losses.last = now
            else:
                losses.most -= 1
        self._catalogue.set_fact(Fact.LOSSES, json.dumps(asdict(losses)))
        if losses.most < _FEWEST_PAGES or 2 * len(names) >= losses.most or not losses.counts:
            return None
        return (
            f"the public pages have fallen from {losses.most:,} to {len(names):,}. "
            f"{losses.commonest()}. If that is meant, run "
            "`apache-adaptive mine --full`"
        )

    def single_page(self, pages: PublicPages) -> str | None:
        """Not while the crawl is under way."""
        entries = self._catalogue.numbered(self._reached)
        if len(pages.names) > 1 or any(entry.state is PageState.NEW for entry in entries):
            return None
        found = "only one page is public" if pages.names else "no page is public"
        return f"{found}: {self._why_no_others(pages)}"

    def _why_no_others(self, pages: PublicPages) -> str:
        if pages.originals:
            return "the other URLs give the same page; if a query names them, set pages.keep_query"
        *redirects, home = home_chain(self._catalogue)
        if home.state is PageState.NOINDEX and not pages.names:
            return f"the home page {home.state}"
        spared = {entry.name for entry in redirects}.union(pages.names)
        others = _Losses()
        for name in self._catalogue.by_name:
            if name not in spared and not is_list(name):
                others.add(name, self._cause(name))
        if others.counts:
            return others.commonest()
        return (
            "the home page has no link that the crawl may follow. Its links may be made by a "
            "script, be marked nofollow, match pages.exclude, lead to a host that is not in "
            "`aliases`, or need pages.keep_query; a sitemap.xml also leads to pages"
        )

    def _cause(self, name: str) -> str:
        entry = self._catalogue.by_name.get(name)
        if not self._catalogue.may_fetch:
            return "the site cannot be crawled as an anonymous visitor"
        if home_is_closed(self._catalogue):
            return f"the home page {home_chain(self._catalogue)[-1].state}"
        if not self._rules.may_show(name):
            return "pages.exclude or pages.hide matches it"
        if not self._robots.allows(name):
            return "robots.txt disallows it"
        if entry is None or entry.id not in self._reached:
            return "no link that the crawl may follow leads to it any more"
        if entry.state is PageState.OPEN:  # Its CMS has hidden it.
            return f"it {PageState.NOINDEX}"
        return f"it {entry.state}"
