"""Which URLs the catalogue keeps when the site has more than `fetch_loop.max_pages`."""

from collections import Counter
from collections.abc import Mapping

from .catalogue import Catalogue
from .page_checker import FetchResult, PageState
from .reachability import shape_of


class PageLimit:
    """A full catalogue still takes a URL that is more important than one it has."""

    def __init__(self, catalogue: Catalogue, clicks: Mapping[int, int], most: int) -> None:
        self._catalogue, self._most = catalogue, most
        self._sizes: Counter[object] = Counter()
        self._deepest: dict[object, int] = {}
        for number, depth in clicks.items():
            self._sizes[shape := shape_of(catalogue.by_id[number].name)] += 1
            self._deepest[shape] = max(depth, self._deepest.get(shape, 0))
        self._largest = max(self._sizes.values(), default=0)

    def admits(self, name: str, clicks: int) -> bool:
        shape = shape_of(name)
        if len(self._catalogue.by_id) >= self._most:
            is_rare = self._sizes[shape] + 1 < self._largest
            if not is_rare and clicks >= self._deepest.get(shape, 0):
                return False
            if len(self._catalogue.by_id) >= 2 * self._most:  # `prune` has to make room first.
                return False
        self._sizes[shape] += 1
        self._largest = max(self._largest, self._sizes[shape])
        self._deepest[shape] = max(clicks, self._deepest.get(shape, 0))
        return True


def prune(catalogue: Catalogue, clicks: Mapping[int, int], most: int) -> None:
    """Removes the URLs that are out of reach, and the least important of too many.

    `clicks` is in order of importance. One that is out of reach but still linked is only emptied,
    so that it is found again if robots.txt comes to allow it.
    """
    kept = set(list(clicks)[:most])
    linked = set[int]().union(*(catalogue.by_id[number].links for number in kept))
    room = most - len(kept)
    for number in sorted(catalogue.by_id.keys() - kept):
        entry = catalogue.by_id[number]
        if number not in linked or room == 0:
            catalogue.remove(entry)
            continue
        room -= 1
        if entry.state is not PageState.NEW:
            catalogue.record(entry, FetchResult(PageState.NEW), ())
            catalogue.update(entry, checked=0, confirmed=0, wanted=0, doubted=False, failures=0)
