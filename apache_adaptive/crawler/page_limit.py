"""Which URLs the catalogue keeps when the site has more than `crawl.max_pages`."""

from collections import Counter
from collections.abc import Mapping

from ..pages.cms import FEED
from .catalogue import Catalogue
from .fetch_result import FetchResult, PageState
from .link_reachability import UrlShape, shape_of
from .list_names import form_of

# Every post and every tag may have a feed of its own.
_MOST_FEEDS = 3


class PageLimit:
    """A full catalogue still takes a URL that is more important than one it has."""

    def __init__(self, catalogue: Catalogue, clicks: Mapping[int, int], most: int) -> None:
        self._catalogue = catalogue
        self._most = most
        # For each shape of URL: how many there are, and how many clicks away the farthest is.
        self._sizes: Counter[UrlShape] = Counter()
        self._deepest: dict[UrlShape, int] = {}
        self._largest_size = 0
        self._feeds = sum(form_of(name) == FEED for name in catalogue.by_name)
        for number, depth in clicks.items():
            self._count(shape_of(catalogue.by_id[number].name), depth)

    def admit(self, name: str, clicks: int) -> bool:
        """Whether to add this URL. If so, it is counted."""
        if form_of(name) == FEED:
            self._feeds += 1
            return self._feeds <= _MOST_FEEDS
        shape = shape_of(name)
        size = len(self._catalogue.by_id)
        if size >= 2 * self._most:  # `prune` has to make room first.
            return False
        if size >= self._most:
            is_of_rarer_shape = self._sizes[shape] + 1 < self._largest_size
            is_nearer = clicks < self._deepest.get(shape, 0)
            if not (is_of_rarer_shape or is_nearer):
                return False
        self._count(shape, clicks)
        return True

    def _count(self, shape: UrlShape, clicks: int) -> None:
        self._sizes[shape] += 1
        self._largest_size = max(self._largest_size, self._sizes[shape])
        self._deepest[shape] = max(clicks, self._deepest.get(shape, 0))


def prune(catalogue: Catalogue, clicks: Mapping[int, int], most: int) -> None:
    """Removes the URLs that are out of reach, and the least important of too many.

    `clicks` is in order of importance. One that is out of reach but still linked is only emptied,
    so that it is found again if robots.txt comes to allow it.
    """
    kept = set(list(clicks)[:most])
    linked: set[int] = set()
    for number in kept:
        linked.update(catalogue.by_id[number].links)
    room = most - len(kept)
    for number in sorted(catalogue.by_id.keys() - kept):
        entry = catalogue.by_id[number]
        if number not in linked or room == 0:
            catalogue.remove(entry)
            continue
        room -= 1
        if entry.state is not PageState.NEW:
            catalogue.record(entry, FetchResult(PageState.NEW), ())
            catalogue.update(
                entry, checked=0, confirmed=0, wanted=0, needs_recheck=False, failures=0
            )
