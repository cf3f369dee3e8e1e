"""Which other URLs to check at once, when a fetch has found a change."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice

from ..pages.cms import FEED
from .catalogue import Catalogue, CatalogueEntry
from .fetch_result import PageState
from .link_reachability import home_chain
from .list_names import form_of, is_list
from .schedule import Schedule
from .sweeps import Sweeps

# How many URLs one change leads to. Those that have changed too lead further.
_MOST = 20


def roots(catalogue: Catalogue) -> list[CatalogueEntry]:
    """Where a site first shows that it has changed: the home page, feeds and sitemaps."""
    lists = (entry for entry in catalogue.by_id.values() if is_list(entry.name))
    return [*home_chain(catalogue), *islice(lists, _MOST)]


class FollowUps:
    """For one run of fetches, which begins now. `may_add` is false on a full disk."""

    def __init__(
        self,
        catalogue: Catalogue,
        schedule: Schedule,
        sweeps: Sweeps,
        now: Callable[[], float],
        may_add: bool,
    ) -> None:
        self._catalogue = catalogue
        self._schedule = schedule
        self._sweeps = sweeps
        self._now = now
        self._started = now()
        self._may_add = may_add

    def of_change(self, before: CatalogueEntry, entry: CatalogueEntry, is_priority: bool) -> None:
        """`before` is a copy of the entry from before its fetch."""
        if before.state not in (PageState.FAILED, entry.state):
            self._sweeps.note_real_edit()
        if before.state is PageState.OPEN and entry.state is not PageState.OPEN:
            self._of_withdrawal(entry)
            return
        if entry.may_be_hidden and not before.may_be_hidden:
            self._check(self._roots)  # The lists tell whether it is.
        self._of_stamps(before, entry, is_priority)
        if is_priority and self._may_add:
            self._of_added_links(before, entry)
        self._of_dropped_links(before, entry, is_priority)

    def _of_withdrawal(self, entry: CatalogueEntry) -> None:
        """Its whole folder may have been closed, and pages that link to it may quote it."""
        self._check(self._neighbours(entry))
        self._check(each for each in self._catalogue.by_id.values() if entry.id in each.links)

    def _of_stamps(self, before: CatalogueEntry, entry: CatalogueEntry, is_priority: bool) -> None:
        old, new = before.stamps_by_link(), entry.stamps_by_link()
        changed = [link for link, stamp in new.items() if stamp != old.get(link, 0)]
        # Some sitemaps give the present time as the last change of most pages, or of all.
        if 0 < len(changed) < len(new):
            self._sweeps.note_real_edit()
        if is_priority or 2 * len(changed) <= len(new):
            # Even those that this run has fetched, as that may have been just before the change.
            fetched = (each for each in self._catalogue.numbered(changed) if each.checked)
            self._queue(fetched)

    def _of_added_links(self, before: CatalogueEntry, entry: CatalogueEntry) -> None:
        old_links = set(before.links)
        added = self._catalogue.numbered(each for each in entry.links if each not in old_links)
        self._check(each for each in added if each.state is not PageState.OPEN)

    def _of_dropped_links(
        self, before: CatalogueEntry, entry: CatalogueEntry, is_priority: bool
    ) -> None:
        dropped = set(before.links).difference(entry.links)
        if not dropped:
            return
        if is_priority and (is_list(entry.name) or entry in self._roots):
            self._check(self._catalogue.numbered(dropped))
        # Feeds are seldom read, and an old copy of one must not keep a page in reach.
        feeds = (each for each in self._roots if form_of(each.name) == FEED)
        self._check(feed for feed in feeds if not dropped.isdisjoint(feed.links))

    def _check(self, entries: Iterable[CatalogueEntry]) -> None:
        """Those that this run has not fetched."""
        self._queue(each for each in entries if each.checked < self._started)

    def _queue(self, entries: Iterable[CatalogueEntry]) -> None:
        for entry in islice(entries, _MOST):
            self._schedule.check_soon(entry, self._now())

    def _neighbours(self, entry: CatalogueEntry) -> list[CatalogueEntry]:
        """In alphabetical order, the pages of a folder and of its subfolders lie together."""
        position = bisect_left(self._open_names, entry.name)
        each_side = _MOST // 2
        nearby = self._open_names[max(0, position - each_side) : position + each_side]
        return self._catalogue.named(nearby)

    @cached_property
    def _roots(self) -> list[CatalogueEntry]:
        return roots(self._catalogue)

    @cached_property
    def _open_names(self) -> list[str]:
        entries = self._catalogue.by_id.values()
        return sorted(each.name for each in entries if each.state is PageState.OPEN)
