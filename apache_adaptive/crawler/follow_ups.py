"""Which other URLs to check at once, when a fetch has found a change."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import islice

from ..pages.cms import FEED
from .catalogue import Catalogue, CatalogueEntry
from .fetch_result import PageState
from .link_reachability import home_chain
from .list_names import form_of, is_list
from .schedule import Schedule

# How many URLs one change leads to. Those that have changed too lead further.
_MOST = 20


def roots(catalogue: Catalogue) -> list[CatalogueEntry]:
    """Where a site first shows that it has changed: the home page, feeds and sitemaps."""
    lists = (entry for entry in catalogue.by_id.values() if is_list(entry.name))
    return [*home_chain(catalogue), *islice(lists, _MOST)]


class FollowUps:
    """For one run of fetches, which begins now. No URL is fetched twice in it."""

    def __init__(self, catalogue: Catalogue, schedule: Schedule, now: Callable[[], float]) -> None:
        self._catalogue = catalogue
        self._schedule = schedule
        self._now = now
        self._started = now()
        self._sorted_names: list[str] = []

    def of_withdrawal(self, entry: CatalogueEntry) -> None:
        """Its whole folder may have been closed, and pages that link to it may quote it."""
        self._check(self._neighbours(entry))
        self._check(each for each in self._catalogue.by_id.values() if entry.id in each.links)

    def of_hiding(self) -> None:
        """For a page that may have been hidden, which the lists would then show."""
        self._check(self._roots)

    def of_added_links(self, entry: CatalogueEntry, old_links: Mapping[int, int]) -> None:
        added = self._catalogue.numbered(each for each in entry.links if each not in old_links)
        self._check(each for each in added if each.state is not PageState.OPEN)

    def of_dropped_links(self, entry: CatalogueEntry, old_links: Mapping[int, int]) -> None:
        dropped = old_links.keys() - entry.links
        if dropped and (is_list(entry.name) or entry in home_chain(self._catalogue)):
            self._check(self._catalogue.numbered(dropped))

    def of_links_still_in_feeds(self, entry: CatalogueEntry, old_links: Mapping[int, int]) -> None:
        """Feeds are seldom read, and an old copy of one must not keep a page in reach."""
        if lost := old_links.keys() - entry.links:
            feeds = (each for each in self._roots if form_of(each.name) == FEED)
            self._check(feed for feed in feeds if not lost.isdisjoint(feed.links))

    def of_changed_stamps(self, changed: Iterable[int]) -> None:
        """These may have been fetched just before the change, so this run does not spare them."""
        known = (each for each in self._catalogue.numbered(changed) if each.checked)
        for entry in islice(known, _MOST):
            self._schedule.check_soon(entry, self._now())

    @cached_property
    def _roots(self) -> list[CatalogueEntry]:
        return roots(self._catalogue)

    def _check(self, entries: Iterable[CatalogueEntry]) -> None:
        unchecked = (each for each in entries if each.checked < self._started)
        for entry in islice(unchecked, _MOST):
            self._schedule.check_soon(entry, self._now())

    def _neighbours(self, entry: CatalogueEntry) -> list[CatalogueEntry]:
        """In alphabetical order, the pages of a folder and of its subfolders lie together."""
        if not self._sorted_names:
            entries = self._catalogue.by_id.values()
            self._sorted_names = sorted(
                each.name for each in entries if each.state is PageState.OPEN
            )
        position = bisect_left(self._sorted_names, entry.name)
        each_side = _MOST // 2
        nearby = self._sorted_names[max(0, position - each_side) : position + each_side]
        return self._catalogue.named(nearby)
